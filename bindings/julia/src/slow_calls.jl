# Calls the functions of the library that may wait, for a compiler or the network, on a thread of
# libuv's. Julia's other tasks go on meanwhile. Base's @threadcall works only from the first thread.

mutable struct SlowCall
    const callee::Handle
    const arguments::Vector{Handle}  # three, of which the callee may take fewer
    const owners::Any                # of the arguments
    const done::Base.Event
    result::Handle
end

function run_slow_call(request::Handle)::Nothing
    call = unsafe_pointer_to_objref(Base.uv_req_data(request))::SlowCall
    callee = call.callee
    first, second, third = call.arguments
    # Without the safe state, a garbage collection on any thread would wait for the call to end.
    state = @ccall jl_gc_safe_enter()::Int8
    result = @ccall $callee(first::Handle, second::Handle, third::Handle)::Handle
    @ccall jl_gc_safe_leave(state::Int8)::Cvoid
    call.result = result
    notify(call.done)
    Base.unpreserve_handle(call)
    return
end

"Keeps `owners` until the call has ended, even if Ctrl-C ends the wait for it."
function call_on_thread(name::Symbol, arguments::Vector{Handle}, @nospecialize(owners))::Handle
    callee = Libdl.dlsym(Libdl.dlopen(libfarcall), name)
    padded = push!(copy(arguments), C_NULL, C_NULL)
    call = SlowCall(callee, padded, owners, Base.Event(), C_NULL)
    request = Libc.malloc(Base._sizeof_uv_work)
    request == C_NULL && throw(OutOfMemoryError())
    Base.preserve_handle(call)
    Base.uv_req_set_data(request, call)
    work, afterwards = @cfunction(run_slow_call, Cvoid, (Handle,)), cglobal(:free)
    Base.iolock_begin()
    @ccall uv_queue_work(
        Base.eventloop()::Handle, request::Handle, work::Handle, afterwards::Handle
    )::Cint
    Base.iolock_end()
    wait(call.done)
    return call.result
end

"For a function that takes one or two handles and then an error, and returns a handle."
function call_slowly(name::Symbol, owners::Vector{Owned})::Handle
    return checked() do error
        arguments = Handle[owner.handle for owner in owners]
        push!(arguments, Base.unsafe_convert(Ptr{Handle}, error))
        call_on_thread(name, arguments, (owners, error))
    end
end
