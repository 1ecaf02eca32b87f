# Runs Julia functions on a pool's workers.

# How many calls of a pmap are submitted ahead, and after how many it lets other tasks run.
const MOST_AHEAD = 65_536
const CALLS_BETWEEN_YIELDS = 256

"A function as it was at one moment, with all else that its calls have in common."
struct Callee
    title::String
    packed::Packed
    blob::Union{Blob,Nothing}
    setups::Setups
    options::Owned
    has_journal::Bool
    batch::UInt64
end

@nospecializeinfer function Callee(f, pool::Pool, options::Owned, batch::UInt64)
    @nospecialize f
    packed = Base.invokelatest(pack, f, "the function")::Packed
    blob = length(packed.bytes) > LARGEST_INLINE_FUNCTION ? Blob(packed.bytes) : nothing
    title = String(f isa Function ? nameof(f) : nameof(typeof(f)))
    return Callee(title, packed, blob, pool.setups, options, has_option(options, "journal"), batch)
end

"farcall_request"
struct Request
    title::Ptr{UInt8}
    bytes::Handle
    blobs::Ptr{Handle}
    blob_count::Csize_t
    identity::Handle
end

"Adds a blob to those of a request, and gives its key."
function list_blob!(listed::Vector{Handle}, blob::Union{Blob,Nothing})::Key
    blob === nothing && return NO_BLOB
    blob.owned.handle in listed || push!(listed, blob.owned.handle)
    return blob.key
end

list_blob!(listed::Vector{Handle}, code::Code) = list_blob!(listed, @lock OUTBOX.lock blob_of(code))

function new_identity(callee::Callee, arguments::Packed)::Handle
    identity = IOBuffer()
    write(identity, callee.setups.identity)
    contents = callee.blob === nothing ? callee.packed.bytes : callee.blob.key
    write_identity(identity, contents, callee.packed.code)
    write_identity(identity, arguments.bytes, arguments.code)
    return new_bytes(take!(identity))
end

function join_request(head::Head, inline::Vector{UInt8}, arguments::Vector{UInt8})::Handle
    heads = [head]
    GC.@preserve heads inline arguments begin
        parts = Handle[pointer(heads), pointer(inline), pointer(arguments)]
        sizes = Csize_t[sizeof(Head), head.inline_size, length(arguments)]
        return @checked farcall_bytes_join(
            3::Csize_t, parts::Ptr{Handle}, sizes::Ptr{Csize_t}
        )::Handle
    end
end

"A journal knows the arguments by their `essence`, if that is given."
@nospecializeinfer function new_call_job(
    pool::Pool, callee::Callee, arguments::Tuple, essence::Union{Packed,Nothing}=nothing
)::Handle
    @nospecialize arguments
    code = callee.packed.code
    sent = code === nothing ? Variable[] : code.variables
    packed = Base.invokelatest(pack, arguments, "arguments", sent)::Packed
    blobs = Handle[]
    head = Head(
        list_blob!(blobs, callee.setups.blob),
        list_blob!(blobs, code),
        list_blob!(blobs, callee.blob),
        list_blob!(blobs, packed.code),
        callee.blob === nothing ? length(callee.packed.bytes) : 0,
        callee.batch,
    )
    bytes = join_request(head, callee.packed.bytes, packed.bytes)
    identity = callee.has_journal ? new_identity(callee, something(essence, packed)) : C_NULL
    request = Request(pointer(callee.title), bytes, pointer(blobs), length(blobs), identity)
    try
        return GC.@preserve callee packed blobs @checked farcall_job_interpret(
            pool.interpreter::Handle, request::Ref{Request}, callee.options::Handle
        )::Handle
    finally
        free_value(bytes)
        free_value(identity)
    end
end

function remote_exception(error::Error)::Exception
    output = error.output
    (output isa Vector{UInt8} && !isempty(output)) || return error
    failure = decode(NoLinks(), output)::Failure
    exception = try
        unpack_result(failure.exception)
    catch unreadable
        unreadable isa InterruptException && rethrow()
        nothing
    end
    failure.is_refusal && return exception
    return RemoteError(error.message, exception, failure.backtrace)
end

function read_answer(@nospecialize(output), error::Union{Error,Nothing})
    error === nothing || throw(remote_exception(error))
    return output isa Vector{Any} ? map(unpack_result, output) : unpack_result(output)
end

read_setup_answers(_, error) = error === nothing || throw(remote_exception(error))

function function_options(pool::Pool, @nospecialize(keywords))::Owned
    options = job_options(pool, keywords)
    isempty(keywords) && return options
    reason = "is not for a function. These keywords are the job's: give `f` its own in a closure"
    refuse_keywords(keywords, REDUCTION_GROUPS, reason)
    return options
end

"""
    submit(f, pool, arguments...; options...) -> Future

Runs `f(arguments...)` on a worker. The functions, types and globals of `Main` that it uses travel
with it, as they are now. The keywords are the job's options, such as `timeout`, `retries` and
`needs`. With `ranks`, the result is a vector with each rank's.
"""
function submit(@nospecialize(f), pool::Pool, @nospecialize(arguments...); keywords...)::Future
    callee = Callee(f, pool, function_options(pool, keywords), UInt64(0))
    return submit_job(read_answer, pool, new_call_job(pool, callee, arguments))
end

# Not from rand(), whose sequence the caller may have seeded.
new_batch() = hash((gethostname(), getpid(), time_ns())) | 1

"""
    pmap(f, pool, collections...; options...)

As `map`, with a job for each call. The result is an array of the collections' shape. An error or
Ctrl-C cancels the calls that are left.
"""
function pmap(@nospecialize(f), pool::Pool, collection, others...; keywords...)
    calls = collect(zip(collection, others...))
    results = Array{Any}(undef, size(calls))
    callee = Callee(f, pool, function_options(pool, keywords), new_batch())
    call_each!(vec(results), pool, callee, calls)
    return map(identity, results)
end

@nospecializeinfer function call_each!(results::Vector{Any}, pool::Pool, callee::Callee, calls)
    @nospecialize calls
    ahead = Future[]
    fetched = 0
    try
        for index in eachindex(results)
            push!(ahead, submit_job(read_answer, pool, new_call_job(pool, callee, calls[index])))
            index % CALLS_BETWEEN_YIELDS == 0 && yield()
            while !isempty(ahead) && (length(ahead) >= MOST_AHEAD || index == length(results))
                results[fetched += 1] = fetch(first(ahead))
                popfirst!(ahead)
            end
        end
    finally
        # From the back, or each cancel would let the next call start.
        foreach(cancel, Iterators.reverse(ahead))
    end
    return
end

"""
    everywhere(pool, expression)

Evaluates the expression in `Main` of each worker, and waits for that. Workers that join or restart
later evaluate it before their first call. It is not evaluated in this process.

    Farcall.everywhere(pool, :(using CUDA))
"""
function everywhere(pool::Pool, expression::Expr)::Nothing
    @lock pool.setup_lock begin
        packed = Base.invokelatest(pack, expression, "the expression")::Packed
        essence = Base.invokelatest(pack, without_lines(expression), "the expression")::Packed
        callee = Callee(add_setup, pool, job_options(pool, ()), UInt64(0))
        job = new_call_job(pool, callee, (Setup(packed),), essence)
        future = submit_job(read_setup_answers, pool, job; on_all=true)
        try
            fetch(future)
        finally
            cancel(future)
        end
        # Only now, so that a mistake does not fail every later call.
        pool.setups = with_setup(pool.setups, packed, essence)
    end
    return
end
