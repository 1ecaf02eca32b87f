# On a worker: the loop that speaks the protocol of docs/interpreters.md with the executor.

const CHANNEL = Cint(3)
const F_SETFD, FD_CLOEXEC = Cint(2), Cint(1)

@enum FrameType::UInt32 KEEP = 1 FORGET REQUEST CALL READY = 16 RESULT FAILURE GPU_FAULT

struct FrameHeader
    type::FrameType
    label_size::UInt32
    body_size::UInt64
end

struct Frame
    type::FrameType
    label::String
    body::Vector{UInt8}
end

# The channel is read and written directly: a turn of Julia's event loop costs more than a short call.

function receive!(buffer::Vector)::Vector
    done = 0
    GC.@preserve buffer while done < sizeof(buffer)
        at = Ptr{UInt8}(pointer(buffer)) + done
        count = @ccall read(CHANNEL::Cint, at::Ptr{UInt8}, (sizeof(buffer) - done)::Csize_t)::Cssize_t
        count < 0 && Libc.errno() == Libc.EINTR && continue
        count > 0 || exit()
        done += count
    end
    return buffer
end

function receive_frame()::Frame
    header = receive!(Vector{FrameHeader}(undef, 1))[1]
    label = receive!(Vector{UInt8}(undef, header.label_size))
    return Frame(header.type, String(label), receive!(Vector{UInt8}(undef, header.body_size)))
end

function send(bytes::Vector{UInt8})::Nothing
    done = 0
    GC.@preserve bytes while done < length(bytes)
        at = pointer(bytes) + done
        count = @ccall write(CHANNEL::Cint, at::Ptr{UInt8}, (length(bytes) - done)::Csize_t)::Cssize_t
        count < 0 && Libc.errno() == Libc.EINTR && continue
        count > 0 || exit()
        done += count
    end
end

const LARGEST_JOINED_BODY = 65_536

function send_frame(frame::Frame)::Nothing
    start = IOBuffer()
    write(start, UInt32(frame.type), UInt32(sizeof(frame.label)), UInt64(length(frame.body)), frame.label)
    is_small = length(frame.body) <= LARGEST_JOINED_BODY
    is_small && write(start, frame.body)
    send(take!(start))
    is_small || send(frame.body)
    return
end

function answer(runner::Runner, request::Vector{UInt8})::Frame
    has_returned = false
    try
        result = run_request(runner, request)
        has_returned = true
        return Frame(RESULT, "", Base.invokelatest(pack_result, runner, result))
    catch exception
        is_refusal = has_returned && exception isa DeviceHandleError
        message, body = Base.invokelatest(pack_failure, runner, exception, catch_backtrace(), is_refusal)
        return Frame(FAILURE, message, body)
    end
end

function blame_gpu_fault(reply::Frame, driver::Handle)::Frame
    fault = find_gpu_fault(driver)
    fault === nothing && return reply
    after = isempty(reply.label) ? "" : ", after $(reply.label)"
    return Frame(GPU_FAULT, "the function left $fault$after", UInt8[])
end

key_of(frame::Frame) = read(IOBuffer(frame.label), Key)

function serve(runner::Runner=RUNNER)::Nothing
    @ccall fcntl(CHANNEL::Cint, F_SETFD::Cint; FD_CLOEXEC::Cint)::Cint
    has_gpu = !isempty(ENV["FARCALL_WORKER_GPU"])
    driver = nothing
    send_frame(Frame(READY, "", UInt8[]))
    while true
        frame = receive_frame()
        if frame.type == KEEP
            runner.blobs[key_of(frame)] = frame.body
        elseif frame.type == FORGET
            forget_blob!(runner, key_of(frame))
        else
            reply = answer(runner, frame.body)
            if has_gpu && driver === nothing
                driver = loaded_driver()
            end
            Libc.flush_cstdio()  # Julia's own streams have no buffers on a pipe
            send_frame(driver === nothing ? reply : blame_gpu_fault(reply, driver))
        end
    end
end
