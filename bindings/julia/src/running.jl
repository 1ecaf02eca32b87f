# On a worker: loads and runs requests, and keeps what stays warm between them.

const LONGEST_MESSAGE = 8000

mutable struct Runner
    const installed::Installed
    const blobs::Dict{Key,Vector{UInt8}}
    const resolvers::Dict{Key,Resolver}  # for the blobs of code that have been installed
    evaluated::Vector{Setup}  # in Main, in their order
    wanted::Vector{Setup}     # by the latest request
    wanted_key::Key
    batch::UInt64  # the pmap whose function and globals are loaded, or 0
    callee::Any
    const seeds::Xoshiro
end

Runner() = Runner(Installed(), Dict(), Dict(), Setup[], Setup[], NO_BLOB, 0, nothing, Xoshiro(0))

const RUNNER = Runner()

function forget_blob!(runner::Runner, key::Key)::Nothing
    delete!(runner.blobs, key)
    delete!(runner.resolvers, key)
    return
end

"Calls `read` in the latest world, and again after loading each package that it finds missing."
function with_packages(read::Function, @nospecialize(arguments...))
    while true
        try
            return Base.invokelatest(read, arguments...)
        catch failure
            is_missing = failure isa KeyError && failure.key isa Base.PkgId
            (is_missing && !Base.root_module_exists(failure.key)) || rethrow()
            Base.require(failure.key)
        end
    end
end

function resolver_for(runner::Runner, key::Key)::Resolver
    return get!(runner.resolvers, key) do
        with_packages(install!, runner.installed, key == NO_BLOB ? UInt8[] : runner.blobs[key])
    end
end

"Gives a packed value, and sets the globals that follow it."
function unpack(resolver::Resolver, bytes::Vector{UInt8}, offset::Int)
    coder = Coder(resolver, seek(IOBuffer(bytes), offset))
    value = deserialize(coder)
    while (variable = deserialize(coder)) isa GlobalRef
        setglobal!(variable.mod, variable.name, deserialize(coder))
    end
    return value
end

function evaluate!(runner::Runner, setup::Setup)::Nothing
    runner.batch = 0
    resolver = with_packages(install!, runner.installed, setup.code)
    expression = with_packages(unpack, resolver, setup.bytes, 0)::Expr
    # As statements of their own, so that a macro can follow the `using` that brings it.
    statements = expression.head === :block ? expression.args : Any[expression]
    call_user(Core.eval, (Main, Expr(:toplevel, statements...)))
    push!(runner.evaluated, setup)
    return
end

"Evaluates the setups that this process has missed. After another client's, that is all of them."
function catch_up!(runner::Runner, key::Key)::Nothing
    key == runner.wanted_key && return
    wanted = key == NO_BLOB ? Setup[] : decode(NoLinks(), runner.blobs[key])::Vector{Setup}
    runner.wanted, runner.wanted_key = Setup[], NO_BLOB
    all(pair -> pair[1] == pair[2], zip(wanted, runner.evaluated)) || empty!(runner.evaluated)
    for setup in wanted[length(runner.evaluated) + 1:end]
        evaluate!(runner, setup)
    end
    runner.wanted, runner.wanted_key = wanted, key
    return
end

"What `everywhere` calls on each worker."
function add_setup(setup::Setup)::Nothing
    RUNNER.evaluated = copy(RUNNER.wanted)
    evaluate!(RUNNER, setup)
end

function load_callee!(runner::Runner, head::Head, request::Vector{UInt8})::Nothing
    head.batch != 0 && head.batch == runner.batch && return
    runner.batch = 0
    resolver = resolver_for(runner, head.function_code)
    if head.function_bytes == NO_BLOB
        runner.callee = with_packages(unpack, resolver, request, sizeof(Head))
    else
        runner.callee = with_packages(unpack, resolver, runner.blobs[head.function_bytes], 0)
    end
    runner.batch = head.batch
    return
end

# A backtrace ends at this frame.
@noinline function call_user(@nospecialize(f), @nospecialize(arguments::Tuple))
    return Base.invokelatest(f, arguments...)
end

"After a `seed!` in one call, the workers would otherwise all draw the same in their next ones."
function reseed!(seeds::Xoshiro)::Nothing
    state = ntuple(_ -> rand(seeds, UInt64), Val(4))
    copy!(Random.default_rng(), Xoshiro(state...))
    return
end

function run_request(runner::Runner, request::Vector{UInt8})
    head = GC.@preserve request unsafe_load(Ptr{Head}(pointer(request)))
    catch_up!(runner, head.setups)
    load_callee!(runner, head, request)
    resolver = resolver_for(runner, head.argument_code)
    arguments = with_packages(unpack, resolver, request, sizeof(Head) + head.inline_size)
    reseed!(runner.seeds)
    return call_user(runner.callee, arguments)
end

function pack_result(runner::Runner, @nospecialize(result))::Vector{UInt8}
    return encode(runner.installed, to_host(HostCopier(), result, "result"))
end

function user_frames(backtrace::Vector)::Vector{Base.StackFrame}
    frames = stacktrace(backtrace)
    own = findfirst(frame -> frame.func === :call_user, frames)
    own === nothing || resize!(frames, own - 1)
    return filter!(frame -> !contains(String(frame.func), "invokelatest"), frames)
end

"The message and the body of a failure. Neither `showerror` nor the exception need be sound."
function pack_failure(runner::Runner, @nospecialize(exception), backtrace::Vector, is_refusal::Bool)
    message = try
        sprint(showerror, exception; context=:limit => true)
    catch
        string(typeof(exception))
    end
    packed = try
        pack_result(runner, exception)
    catch
        pack_result(runner, nothing)
    end
    frames = is_refusal ? "" : sprint(Base.show_backtrace, user_frames(backtrace))
    return first(message, LONGEST_MESSAGE), encode(NoLinks(), Failure(packed, frames, is_refusal))
end
