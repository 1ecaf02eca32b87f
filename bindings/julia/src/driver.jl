# On a GPU worker: finds the sticky CUDA error that a function has left behind.
#
# A bad index in a kernel throws nothing in the call that launched it, and then makes every later
# one fail. Waiting for the GPU after each call puts the blame where it belongs.

"The driver if a function has loaded it. CUDA.jl may choose a newer one, so this never loads any."
function loaded_driver()::Union{Handle,Nothing}
    return Libdl.dlopen("libcuda.so.1", Libdl.RTLD_LAZY | Libdl.RTLD_NOLOAD; throw_error=false)
end

function synchronize_context(driver::Handle, context::Handle)::Cint
    push = Libdl.dlsym(driver, :cuCtxPushCurrent_v2)
    synchronize = Libdl.dlsym(driver, :cuCtxSynchronize)
    pop = Libdl.dlsym(driver, :cuCtxPopCurrent_v2)
    status = @ccall $push(context::Handle)::Cint
    status == 0 || return status
    status = @ccall $synchronize()::Cint
    # An error that is gone at the second try is not sticky.
    status == 0 || (status = @ccall $synchronize()::Cint)
    @ccall $pop(Ref{Handle}()::Ref{Handle})::Cint
    return status
end

"CUDA.jl works in each device's primary context."
function check_device(driver::Handle, ordinal::Int)::Cint
    get_device = Libdl.dlsym(driver, :cuDeviceGet)
    get_state = Libdl.dlsym(driver, :cuDevicePrimaryCtxGetState)
    retain = Libdl.dlsym(driver, :cuDevicePrimaryCtxRetain)
    release = Libdl.dlsym(driver, :cuDevicePrimaryCtxRelease_v2)
    device, is_active, context = Ref{Cint}(0), Ref{Cint}(0), Ref{Handle}(C_NULL)
    @ccall $get_device(device::Ref{Cint}, ordinal::Cint)::Cint
    @ccall $get_state(device[]::Cint, Ref{Cuint}()::Ref{Cuint}, is_active::Ref{Cint})::Cint
    is_active[] == 0 && return 0
    status = @ccall $retain(context::Ref{Handle}, device[]::Cint)::Cint
    status == 0 || return status
    status = synchronize_context(driver, context[])
    @ccall $release(device[]::Cint)::Cint
    return status
end

function describe_status(driver::Handle, status::Cint)::String
    get_text = Libdl.dlsym(driver, :cuGetErrorString)
    text = Ref{Ptr{UInt8}}(C_NULL)
    @ccall $get_text(status::Cint, text::Ref{Ptr{UInt8}})::Cint
    return "CUDA error $status ($(text[] == C_NULL ? "unknown" : unsafe_string(text[])))"
end

function find_gpu_fault(driver::Handle)::Union{String,Nothing}
    get_count = Libdl.dlsym(driver, :cuDeviceGetCount)
    count = Ref{Cint}(0)
    is_initialized = 0 == @ccall $get_count(count::Ref{Cint})::Cint
    is_initialized || return nothing
    for ordinal in 0:count[] - 1
        status = check_device(driver, ordinal)
        status == 0 || return describe_status(driver, status)
    end
    return nothing
end
