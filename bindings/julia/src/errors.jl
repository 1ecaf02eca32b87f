# The exceptions that the package throws.

"""
What the library reports. `code` is a status such as `:bad_input`, `:timed_out` or `:cancelled`.
For a command that failed, `output` has its `"exit"`, `"stdout"` and `"stderr"`.
"""
struct Error <: Exception
    code::Symbol
    message::String
    output::Any
end

Error(code::Symbol, message::String) = Error(code, message, nothing)

Base.showerror(io::IO, error::Error) = print(io, "Farcall.Error: ", error.message)

"""
A function threw on a worker. `exception` is what it threw, or `nothing` if that cannot be loaded
here. `backtrace` is text.
"""
struct RemoteError <: Exception
    message::String
    exception::Any
    backtrace::String
end

# The worker has written the text, since showing a CUDA error would call the driver.
function Base.showerror(io::IO, error::RemoteError)
    print(io, "Farcall.RemoteError: ", error.message, error.backtrace)
end

"""
A value holds something that has a meaning only in its own process, such as a pointer or a device.
`place` says where, as in `result.layers[2].stream`.
"""
struct DeviceHandleError <: Exception
    place::String
    type::String
    advice::String
end

function Base.showerror(io::IO, error::DeviceHandleError)
    print(io, "Farcall.DeviceHandleError: ", error.place, " is a ", error.type, ", ", error.advice)
end
