# A future owns the library's until that finishes. It then copies the outcome and frees it.

# To be woken by the pool's task would double the time of a short call.
const SHORT_WAIT_SECONDS = 200e-6

"""
A job that has been submitted. `fetch` gives its result or throws its error, `wait` only waits, and
`isready` only looks. Ctrl-C ends the waiting and not the job; [`cancel`](@ref) does that.
"""
mutable struct Future <: CallerObject
    handle::Handle  # NULL once it has finished
    const finished::Threads.Condition  # with its pool's lock
    const pending::Dict{Handle,Future}  # its pool's
    const console::Console
    const interpret::Function  # turns the output and the error into what fetch gives or throws
    output::Any
    error::Union{Error,Nothing}
    result::Union{Some{Any},Nothing}

    function Future(handle, finished, pending, console, interpret)
        return new(handle, finished, pending, console, interpret, nothing, nothing, nothing)
    end
end

"The caller holds the pool's lock, and the library's future has finished."
function settle!(future::Future)::Nothing
    handle = future.handle
    handle == C_NULL && return
    error = Ref{Handle}(C_NULL)
    @ccall libfarcall.farcall_future_result(handle::Handle, error::Ref{Handle})::Handle
    future.output = read_value(@ccall libfarcall.farcall_future_output(handle::Handle)::Handle)
    disable_sigint() do
        future.error = error[] == C_NULL ? nothing : take_error(error[], future.output)
        future.handle = C_NULL
        delete!(future.pending, handle)
        @ccall libfarcall.farcall_future_free(handle::Handle)::Cvoid
        notify(future.finished)
    end
    return
end

function finishes_within(future::Future, seconds::Float64)::Bool
    future.handle == C_NULL && return true
    return @ccall libfarcall.farcall_future_wait(future.handle::Handle, seconds::Cdouble)::Bool
end

Base.isready(future::Future) = @lock future.finished finishes_within(future, 0.0)

function Base.wait(future::Future)::Future
    is_alone = @lock future.finished future.handle != C_NULL && length(future.pending) == 1
    is_alone && yield()  # or a loop of short calls would keep other tasks from running
    @lock future.finished begin
        if is_alone && finishes_within(future, SHORT_WAIT_SECONDS)
            settle!(future)
        end
        while future.handle != C_NULL
            wait(future.finished)
        end
    end
    show_waiting(future.console)
    return future
end

function Base.fetch(future::Future)
    wait(future)
    @lock future.finished begin
        if future.result === nothing
            future.result = Some{Any}(future.interpret(future.output, future.error))
            future.output = nothing
        end
        return something(future.result)
    end
end

"""
    cancel(future)
    cancel(pool)

Ends a job, or all of a pool's, whether it waits or runs. To fetch it then throws a
`Farcall.Error` with the code `:cancelled`. A worker that was running it starts a new Julia.
"""
function cancel(future::Future)::Nothing
    @lock future.finished if future.handle != C_NULL
        @ccall libfarcall.farcall_future_cancel(future.handle::Handle)::Cvoid
    end
    return
end

function Base.show(io::IO, future::Future)
    state = "pending"
    if isready(future)
        error = wait(future).error
        state = error === nothing ? "done" : String(error.code)
    end
    print(io, "Farcall.Future(", state, ")")
end
