# The jobs that need no Julia on the workers: reductions, samples, plug-ins and commands.

"""
A reduction's answers by name, such as `r["price"]["mean"]`. The other keys that the command prints
with `--json` are properties: `r.count`, `r.seed`, `r.params` and so on.
"""
struct Reduction <: AbstractDict{String,Any}
    reply::Dict{String,Any}
end

answers_of(reduction::Reduction) = getfield(reduction, :reply)["result"]::Dict{String,Any}

Base.length(reduction::Reduction) = length(answers_of(reduction))
Base.iterate(reduction::Reduction, state...) = iterate(answers_of(reduction), state...)
Base.get(reduction::Reduction, key, default) = get(answers_of(reduction), key, default)
Base.getproperty(reduction::Reduction, name::Symbol) = getfield(reduction, :reply)[String(name)]
Base.propertynames(reduction::Reduction) = Symbol.(keys(getfield(reduction, :reply)))

read_reply(@nospecialize(output), error) = error === nothing ? output : throw(error)
read_reduction(output, error) = Reduction(read_reply(output, error))
read_samples(output, error) = read_reply(output, error)["result"]
read_devices(output, error) = Vector{Dict{String,Any}}(read_reply(output, error)["workers"])

function read_any_exit(output, error)
    has_exited = error !== nothing && error.code === :task_failed && output isa Dict
    return has_exited ? output : read_reply(output, error)
end

"Submits what a line of a task file would describe."
function submit_task(interpret::Function, pool::Pool, task::Dict{String,Any}, options::Owned)
    job = call_slowly(:farcall_job_from_task, [to_value(task), options])
    return submit_job(interpret, pool, job)
end

"""
    reduce(pool, operations; options...) -> Future

Reduces samples to a [`Reduction`](@ref). The operations are text such as `"mean,stderr"`. The
samples are a distribution's, or those of a `kernel` file, a kernel's `source` or an `expr`.

    Farcall.reduce(pool, "mean"; kernel="basket.c", count=1e9, param=(k=100,), data=(x=x,))

Arrays keep their indices both ways: Julia's `x[i, j]` is the kernel's row `i - 1`, column `j - 1`.
"""
function reduce(pool::Pool, operations::AbstractString; keywords...)::Future
    task = Dict{String,Any}("reduce" => operations)
    return submit_task(read_reduction, pool, task, job_options(pool, keywords))
end

"""
    sweep(pool, operations; param, options...) -> Vector{Future}

A [`reduce`](@ref) for each combination of the vectors and ranges in `param`. The last varies
fastest, and each result has its `params`.
"""
function sweep(pool::Pool, operations::AbstractString; keywords...)::Vector{Future}
    options = job_options(pool, keywords)
    has_option(options, "output") && throw(Error(:bad_input, "a sweep has no `output` in Julia"))
    task = to_value(Dict{String,Any}("reduce" => operations))
    points = Owned(free_sweep, call_slowly(:farcall_sweep_from_task, [task, options]))
    count = @ccall libfarcall.farcall_sweep_size(points::Handle)::Csize_t
    return map(1:count) do point
        job = @checked farcall_sweep_job(points::Handle, (point - 1)::Csize_t)::Handle
        submit_job(read_reduction, pool, job)
    end
end

"""
    sample(pool; options...) -> Future

The samples that [`reduce`](@ref) would see, as an array with a row for each.
"""
function sample(pool::Pool; keywords...)::Future
    job = call_slowly(:farcall_job_sample_array, [job_options(pool, keywords)])
    return submit_job(read_samples, pool, job)
end

"""
    call(pool, "./libfit.so:fit", arguments...; options...) -> Future

Calls a plug-in's function. An `Array` of numbers arrives as an array, and a tuple as a list.
"""
function call(pool::Pool, name::AbstractString, arguments...; keywords...)::Future
    task = Dict{String,Any}("call" => name, "args" => map(as_dense, arguments))
    return submit_task(read_reply, pool, task, job_options(pool, keywords))
end

"""
    exec(pool, command::Cmd; options...) -> Future

Runs a command, and gives a dictionary with its `"exit"`, `"stdout"` and `"stderr"`. Any other exit
status than 0 is a `Farcall.Error`, with that as its `output`, unless the command has
`ignorestatus`. With `stream=true` the lines are printed as they come.
"""
function exec(pool::Pool, command::Cmd; keywords...)::Future
    require_open(pool)
    options = new_job_options(pool, keywords)
    # The command gets this process's variables anyway, less those that are the node's business.
    for setting in something(command.env, String[])
        name, value = split(setting, '='; limit=2)
        get(ENV, name, nothing) == value || set_option!(options, "env", setting)
    end
    task = Dict{String,Any}("exec" => command.exec)
    isempty(command.dir) || (task["cwd"] = command.dir)
    return submit_task(command.ignorestatus ? read_any_exit : read_reply, pool, task, options)
end

"""
    devices(pool) -> Future

Describes each worker and its GPU in host values, as `farcall devices --json` does.
"""
function devices(pool::Pool)::Future
    job = @checked farcall_job_devices()::Handle
    return submit_job(read_devices, pool, job)
end
