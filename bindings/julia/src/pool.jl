# A pool owns the library's, and the tasks that settle its futures and show its notices.

"""
    Pool(; options...)
    Pool(f; options...)

Workers on this machine, or from Slurm or Open MPI. Opening does not wait for them. The keywords are
the command's long flags with `_` for `-`, such as `partition`, `device`, `workers` and `journal`.
Those for jobs, such as `timeout`, become every job's. `julia` is the workers' command, such as
`` `julia --threads=4` ``, if that is not this process's.

`close` cancels what is unfinished and gives the workers back. With `f`, the pool is closed when
`f(pool)` returns.
"""
mutable struct Pool <: CallerObject
    handle::Handle  # NULL once it is closing
    const options::Owned
    const interpreter::Owned
    const console::Console
    const lock::ReentrantLock  # for the handle, and for the futures
    const pending::Dict{Handle,Future}
    const watchers::Vector{FDWatcher}  # the first is of finished futures
    const setup_lock::ReentrantLock
    setups::Setups

    function Pool(handle::Handle, options::Owned, interpreter::Owned, console::Console)
        lock, setup_lock = ReentrantLock(), ReentrantLock()
        return new(handle, options, interpreter, console, lock, Dict(), [], setup_lock, Setups())
    end
end

const OPEN_POOLS = Base.IdSet{Pool}()
const OPEN_POOLS_LOCK = ReentrantLock()

"It is the same for each run of a script, so that a named pool's interpreters serve them all."
function interpreter_command(julia::Cmd)::Vector{String}
    project = Base.active_project()
    command = [julia.exec; "--startup-file=no"]
    project === nothing || push!(command, "--project=$project")
    start = joinpath(@__DIR__, "start.jl")
    return push!(command, start, string(VERSION), join(DEPOT_PATH, ':'), join(LOAD_PATH, ':'))
end

function new_interpreter(julia::Cmd)::Owned
    command = interpreter_command(julia)
    interpreter = @checked farcall_interpreter_new(
        length(command)::Csize_t, command::Ptr{Cstring}
    )::Handle
    return Owned(free_interpreter, interpreter)
end

function Pool(; julia::Cmd=Base.julia_cmd(), keywords...)
    if julia.env !== nothing || !isempty(julia.dir)
        advice = "Use the option `env`, or open the pool in that directory"
        throw(Error(:bad_input, "`julia` cannot have its own environment or directory. $advice"))
    end
    load_library()
    return open_pool(new_options(nothing, keywords), new_interpreter(julia))
end

function Pool(f::Function; keywords...)
    pool = Pool(; keywords...)
    try
        return f(pool)
    finally
        close(pool)
    end
end

"""
    attach(name="default"; options...)
    attach(f, name="default"; options...)

A [`Pool`](@ref) on the workers that `farcall up` has started. They keep their Julia, with its
packages and compiled code, when this process has gone.
"""
attach(name::AbstractString="default"; keywords...) = Pool(; pool=name, keywords...)
attach(f::Function, name::AbstractString="default"; keywords...) = Pool(f; pool=name, keywords...)

function open_pool(settings::Owned, interpreter::Owned)::Pool
    console = Console(settings)
    copied = @ccall libfarcall.farcall_options_copy(settings::Handle)::Handle
    options = Owned(free_options, copied, console)
    handle = try
        call_slowly(:farcall_pool_open, [options])
    catch failure
        failure isa Error && release(console)
        rethrow()
    finally
        show_waiting(console)
    end
    pool = Pool(handle, options, interpreter, console)
    @lock OPEN_POOLS_LOCK push!(OPEN_POOLS, pool)
    start_watching(pool)
    return pool
end

function start_watching(pool::Pool)::Nothing
    console = pool.console
    output = @checked farcall_output_open(pool.handle::Handle, false::Bool)::Handle
    console.output = Owned(free_output, output)
    finished = @ccall libfarcall.farcall_pool_descriptor(pool.handle::Handle)::Cint
    notices = @ccall libfarcall.farcall_notices_descriptor(console.notices::Handle)::Cint
    pieces = @ccall libfarcall.farcall_output_descriptor(output::Handle)::Cint
    for descriptor in (finished, notices, pieces)
        watcher = FDWatcher(RawFD(descriptor), true, false)
        push!(pool.watchers, watcher)
        errormonitor(@async watch(pool, watcher))
    end
end

"False once the watcher is closed."
function await_readable(watcher::FDWatcher)::Bool
    # Julia's wait leaves Ctrl-C held back, until a `try` around it ends.
    try
        wait(watcher)
    catch failure
        failure isa EOFError ? (return false) : rethrow()
    end
    return true
end

function watch(pool::Pool, watcher::FDWatcher)::Nothing
    while true
        try
            while await_readable(watcher)
                @lock pool.lock disable_sigint(() -> settle_finished(pool))
                show_waiting(pool.console)
            end
            return
        catch failure
            failure isa InterruptException || rethrow()
            # Julia throws Ctrl-C into the task that ran last, and it was not meant for this one.
            schedule(Base.roottask, failure; error=true)
        end
    end
end

function settle_finished(pool::Pool)::Nothing
    while pool.handle != C_NULL
        handle = @ccall libfarcall.farcall_pool_next_finished(
            pool.handle::Handle, 0.0::Cdouble
        )::Handle
        handle == C_NULL && break
        settle!(pool.pending[handle])
    end
end

Base.isopen(pool::Pool) = pool.handle != C_NULL

function require_open(pool::Pool)::Nothing
    isopen(pool) || throw(Error(:bad_input, "the pool is closed"))
    return
end

function job_options(pool::Pool, @nospecialize(keywords))::Owned
    require_open(pool)
    return isempty(keywords) ? pool.options : new_job_options(pool, keywords)
end

function new_job_options(pool::Pool, @nospecialize(keywords))::Owned
    refuse_keywords(keywords, POOL_GROUPS, "is for the whole pool. Give it to Farcall.Pool")
    return new_options(pool.options, keywords)
end

function add_future(interpret::Function, pool::Pool, job::Handle, on_all::Bool)::Future
    require_open(pool)
    handle = if on_all
        @checked farcall_submit_on_all(pool.handle::Handle, job::Handle)::Handle
    else
        @checked farcall_submit(pool.handle::Handle, job::Handle)::Handle
    end
    finished = Threads.Condition(pool.lock)
    return pool.pending[handle] = Future(handle, finished, pool.pending, pool.console, interpret)
end

"Frees the job."
function submit_job(interpret::Function, pool::Pool, job::Handle; on_all::Bool=false)::Future
    try
        return @lock pool.lock disable_sigint(() -> add_future(interpret, pool, job, on_all))
    finally
        free_job(job)
    end
end

cancel(pool::Pool) = @lock pool.lock foreach(cancel, values(pool.pending))

function shut_down(pool::Pool)::Nothing
    handle = @lock pool.lock swapfield!(pool, :handle, C_NULL)
    handle == C_NULL && return
    close(pool.watchers[1])
    call_on_thread(:farcall_pool_close, [handle], pool)
    foreach(close, pool.watchers)
    @lock pool.lock foreach(settle!, collect(values(pool.pending)))
    show_waiting(pool.console)
    release(pool.console)
    @lock OPEN_POOLS_LOCK delete!(OPEN_POOLS, pool)
    return
end

# In a task of its own, which goes on if Ctrl-C ends this one's wait.
Base.close(pool::Pool)::Nothing = fetch(@async shut_down(pool))

# A signal may have stopped Julia inside the library. The janitor then gives the workers back.
function close_open_pools(exit_code::Integer)::Nothing
    exit_code < 128 && foreach(close, @lock OPEN_POOLS_LOCK collect(OPEN_POOLS))
    return
end

__init__() = atexit(close_open_pools)

function Base.show(io::IO, pool::Pool)
    print(io, "Farcall.Pool(", isopen(pool) ? "$(length(pool.pending)) pending" : "closed", ")")
end
