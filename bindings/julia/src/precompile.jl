# Compiles the usual paths with the package, so that neither side does at its first call.
# The library is not loaded here, so what would call it is only named.

"Travels as Main does, which is closed while a package is precompiled."
module Sample

struct Point{T<:Real}
    x::T
end

Base.:+(one::Point, other::Point) = Point(one.x + other.x)

const LIMIT = 10
scale = 2.0

function grow(point::Point, steps...; times::Int=1)
    global scale += 1
    times > LIMIT && throw(ArgumentError("$times is too many"))
    return sum(step -> Point(point.x * scale * step), steps)
end

end

"Leads the links of a Sample's definition back to the sample itself."
struct SampleLinks <: Links
    uses::Vector{Definition}
end

function follow_link(links::SampleLinks, number::Key)
    target = OUTBOX.catalog.targets[links.uses[number]]
    return target isa Variable ? GlobalRef(target.owner, target.name) : target
end

function exercise_packing()::Nothing
    packed = pack(Sample.grow, "the function")
    decode(NoLinks(), packed.code.bytes)
    for definition in values(OUTBOX.catalog.definitions)
        links = SampleLinks(definition.uses)
        for bytes in (definition.declaration, definition.methods, definition.labels)
            isempty(bytes) || decode(links, bytes)
        end
    end
    decode(NoLinks(), encode(NoLinks(), [Setup(pack(:(using CUDA), "the expression"))]))
    decode(NoLinks(), pack((Setup(UInt8[1], UInt8[]),), "arguments").bytes)
    OUTBOX.catalog = nothing
    empty!(OUTBOX.codes)
    empty!(OUTBOX.types)
    return
end

function exercise_running()::Nothing
    runner = Runner()
    values = (nothing, 1, 1.0f0, "text", [1.0], [1], (a=Any[:b], c=Dict("d" => 2.0)))
    calls = Any[(identity, (value,)) for value in values]
    push!(calls, (sqrt, (-1.0,)), (Ptr{Cvoid}, (0,)))
    for (f, arguments) in calls
        callee = pack(f, "the function").bytes
        head = Head(NO_BLOB, NO_BLOB, NO_BLOB, NO_BLOB, length(callee), 0)
        request = IOBuffer()
        write(request, Ref(head), callee, pack(arguments, "arguments").bytes)
        reply = answer(runner, take!(request))
        if reply.type == RESULT
            read_answer(reply.body, nothing)
        else
            sprint(showerror, remote_exception(Error(:task_failed, reply.label, reply.body)))
        end
    end
end

function name_entry_points()::Nothing
    precompile(serve, ())
    precompile(__init__, ())
    precompile(add_setup, (Setup,))
    precompile(define_method, (Vector{Any}, MethodLabels))
    precompile(open_pool, (Owned, Owned))
    precompile(new_interpreter, (Cmd,))
    precompile(load_library, ())
    precompile(set_option!, (Owned, String, Any))
    precompile(watch, (Pool, FDWatcher))
    precompile(submit, (Any, Pool))
    precompile(call_each!, (Vector{Any}, Pool, Callee, Any))
    precompile(everywhere, (Pool, Expr))
    precompile(reduce, (Pool, String))
    precompile(devices, (Pool,))
    precompile(fetch, (Future,))
    precompile(read_answer, (Any, Nothing))
    precompile(call_slowly, (Symbol, Vector{Owned}))
    precompile(run_slow_call, (Handle,))
    precompile(new_options, (Nothing, Any))
    precompile(shut_down, (Pool,))
    precompile(close, (Pool,))
    precompile(close_open_pools, (Cint,))
    return
end

if ccall(:jl_generating_output, Cint, ()) == 1
    exercise_packing()
    exercise_running()
    name_entry_points()
    empty!(PLAIN_TYPES)
end
