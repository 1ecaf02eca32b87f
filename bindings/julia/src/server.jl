# On a worker: the loop that speaks the protocol of docs/reference/interpreters.md with the executor.

const CHANNEL = Cint(3)
const F_SETFD, FD_CLOEXEC = Cint(2), Cint(1)

@enum FrameType::UInt32 begin
    KEEP = 1
    FORGET = 2
    REQUEST = 3
    REQUEST_AHEAD = 5
    READY = 16
    RESULT = 17
    FAILURE = 18
    GPU_FAULT = 19
    TOO_LATE = 20
end

struct Frame
    type::FrameType
    label::String
    body::Vector{UInt8}
end

function receive_frame(input::IOStream)::Frame
    type = FrameType(read(input, UInt32))
    label = Vector{UInt8}(undef, read(input, UInt32))
    body = Vector{UInt8}(undef, read(input, UInt64))
    return Frame(type, String(read!(input, label)), read!(input, body))
end

function send_frame(output::IOStream, frame::Frame)::Nothing
    write(output, UInt32(frame.type), UInt32(sizeof(frame.label)), UInt64(length(frame.body)))
    write(output, frame.label, frame.body)
    flush(output)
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
        backtrace = catch_backtrace()
        message, body = Base.invokelatest(pack_failure, runner, exception, backtrace, is_refusal)
        return Frame(FAILURE, message, body)
    end
end

function exit_on_gpu_fault(output::IOStream, driver::Handle, reply::Frame)::Nothing
    fault = find_gpu_fault(driver)
    fault === nothing && return
    after = isempty(reply.label) ? "" : ", after $(reply.label)"
    send_frame(output, Frame(GPU_FAULT, "the function left $fault$after", UInt8[]))
    @ccall _exit(1::Cint)::Cvoid  # CUDA's finalizers can hang now
end

key_of(frame::Frame) = read(IOBuffer(frame.label), Key)

function is_too_late(frame::Frame)::Bool
    return frame.type == REQUEST_AHEAD && time_ns() > read(IOBuffer(frame.label), UInt64)
end

function serve(runner::Runner=RUNNER)::Nothing
    @ccall fcntl(CHANNEL::Cint, F_SETFD::Cint; FD_CLOEXEC::Cint)::Cint
    # As files, because a turn of Julia's event loop costs more than a short call.
    input, output = fdio(CHANNEL), fdio(CHANNEL)
    has_gpu = !isempty(ENV["FARCALL_WORKER_GPU"])
    driver = nothing
    Random.seed!(runner.seeds)
    send_frame(output, Frame(READY, "ahead", UInt8[]))
    while !eof(input)
        frame = receive_frame(input)
        if frame.type == KEEP
            runner.blobs[key_of(frame)] = frame.body
        elseif frame.type == FORGET
            forget_blob!(runner, key_of(frame))
        elseif is_too_late(frame)
            send_frame(output, Frame(TOO_LATE, "", UInt8[]))
        else
            reply = answer(runner, frame.body)
            Libc.flush_cstdio()  # Julia's own streams have no buffers on a pipe
            if has_gpu && driver === nothing
                driver = loaded_driver()
            end
            driver === nothing || exit_on_gpu_fault(output, driver, reply)
            send_frame(output, reply)
        end
    end
end
