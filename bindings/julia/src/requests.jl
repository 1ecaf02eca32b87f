# The format of a request to a Julia worker and of a failure, which both sides know.
#
# A request is a Head, the packed function unless that is a blob, and the packed arguments.

const NO_BLOB = Key(0)
const LARGEST_INLINE_FUNCTION = 4096

struct Head
    setups::Key  # these four are keys of blobs
    function_code::Key
    function_bytes::Key
    argument_code::Key
    inline_size::Int
    batch::UInt64  # the calls of one pmap have the same, and share a loaded function; or else 0
end

"An expression that `everywhere` was given, with all that it needs."
struct Setup
    bytes::Vector{UInt8}
    code::Vector{UInt8}  # empty for none
end

Base.:(==)(one::Setup, other::Setup) = one.bytes == other.bytes && one.code == other.code

"The expressions that `everywhere` has been given."
struct Setups
    list::Vector{Setup}
    blob::Union{Blob,Nothing}
    identity::Key
end

Setups() = Setups(Setup[], nothing, 0)

Setup(packed::Packed) = Setup(packed.bytes, packed.code === nothing ? UInt8[] : packed.code.bytes)

"What a journal knows an expression by. A `quote` and a macro's call both hold their lines."
function without_lines(@nospecialize(node))
    node isa LineNumberNode && return LineNumberNode(0)
    node isa Expr || return node
    expression = Expr(node.head)
    expression.args = Any[without_lines(argument) for argument in node.args]
    return expression
end

function with_setup(setups::Setups, packed::Packed, essence::Packed)::Setups
    list = push!(copy(setups.list), Setup(packed))
    identity = IOBuffer()
    write(identity, setups.identity)
    write_identity(identity, essence.bytes, essence.code)
    return Setups(list, Blob(encode(NoLinks(), list)), digest(take!(identity)))
end

struct Failure
    exception::Vector{UInt8}  # apart, because the caller may be unable to load it
    backtrace::String
    is_refusal::Bool  # of the result, by Farcall itself
end
