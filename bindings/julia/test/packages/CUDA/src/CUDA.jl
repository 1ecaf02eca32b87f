"""
Not CUDA.jl. Its types have the names and shapes of that package's, and its calls need a driver as
that one's do: the tests give it the stand-in. Nothing here is computed on a GPU.
"""
module CUDA

using GPUArraysCore: AbstractGPUArray

export CuArray, CuContext, CuDevice, CuPtr, CuStream

const DRIVER = "libcuda.so.1"

struct CuError <: Exception
    code::Cint
end

check(code::Cint) = code == 0 || throw(CuError(code))

primitive type CuPtr{T} 64 end

struct CuDevice
    handle::Cint
end

struct DeviceIterator end

struct CuContext
    handle::Ptr{Cvoid}
    id::UInt64
end

mutable struct CuStream
    const handle::Ptr{Cvoid}
    @atomic valid::Bool
    const ctx::Union{Nothing,CuContext}
end

struct DeviceMemory
    ctx::CuContext
    ptr::CuPtr{Cvoid}
end

mutable struct CuArray{T,N,M} <: AbstractGPUArray{T,N}
    data::M
    dims::Dims{N}
end

function context()::CuContext
    handle = Ref{Ptr{Cvoid}}()
    check(@ccall DRIVER.cuInit(0::Cuint)::Cint)
    check(@ccall DRIVER.cuDevicePrimaryCtxRetain(handle::Ref{Ptr{Cvoid}}, 0::Cint)::Cint)
    check(@ccall DRIVER.cuCtxSetCurrent(handle[]::Ptr{Cvoid})::Cint)
    return CuContext(handle[], 1)
end

stream() = CuStream(C_NULL, true, context())
device() = (context(); CuDevice(0))
devices() = DeviceIterator()

function Base.length(::DeviceIterator)
    count = Ref{Cint}()
    context()
    check(@ccall DRIVER.cuDeviceGetCount(count::Ref{Cint})::Cint)
    return Int(count[])
end

Base.eltype(::Type{DeviceIterator}) = CuDevice

function Base.iterate(all::DeviceIterator, index::Int=0)
    return index < length(all) ? (CuDevice(index), index + 1) : nothing
end

function CuArray(host::Array{T,N}) where {T,N}
    ctx, address, bytes = context(), Ref{CuPtr{Cvoid}}(), sizeof(host)
    check(@ccall DRIVER.cuMemAlloc_v2(address::Ref{CuPtr{Cvoid}}, bytes::Csize_t)::Cint)
    start = address[]
    check(@ccall DRIVER.cuMemcpyHtoD_v2(start::CuPtr{Cvoid}, host::Ptr{T}, bytes::Csize_t)::Cint)
    return CuArray{T,N,DeviceMemory}(DeviceMemory(ctx, address[]), size(host))
end

function Base.Array(array::CuArray{T,N}) where {T,N}
    host = Array{T,N}(undef, size(array))
    start, bytes = pointer(array), sizeof(host)
    check(@ccall DRIVER.cuMemcpyDtoH_v2(host::Ptr{T}, start::CuPtr{Cvoid}, bytes::Csize_t)::Cint)
    return host
end

Base.size(array::CuArray) = array.dims
Base.pointer(array::CuArray) = array.data.ptr
Base.getindex(::CuArray, ::Int...) = error("a GPU array cannot be read an element at a time")
Base.sum(array::CuArray) = sum(Array(array))

rand(extents::Int...) = CuArray(Base.rand(Float32, extents...))

const STORE_AT_NULL = """
    .version 7.0
    .target sm_52
    .address_size 64
    .visible .entry stray() {
        .reg .b64 %rd<2>;
        .reg .b32 %r<2>;
        mov.u64 %rd1, 0;
        mov.u32 %r1, 1;
        st.global.u32 [%rd1], %r1;
        ret;
    }
    """

"Launches a kernel with a bad address, and does not wait for it."
function launch_stray_kernel()::Nothing
    context()
    code, kernel = Ref{Ptr{Cvoid}}(), Ref{Ptr{Cvoid}}()
    check(@ccall DRIVER.cuModuleLoadData(code::Ref{Ptr{Cvoid}}, STORE_AT_NULL::Cstring)::Cint)
    check(@ccall DRIVER.cuModuleGetFunction(
        kernel::Ref{Ptr{Cvoid}}, code[]::Ptr{Cvoid}, "stray"::Cstring
    )::Cint)
    check(@ccall DRIVER.cuLaunchKernel(
        kernel[]::Ptr{Cvoid}, 1::Cuint, 1::Cuint, 1::Cuint, 1::Cuint, 1::Cuint, 1::Cuint,
        0::Cuint, C_NULL::Ptr{Cvoid}, C_NULL::Ptr{Cvoid}, C_NULL::Ptr{Cvoid},
    )::Cint)
    return
end

end
