# Julia's Serialization, with links in place of the types and globals of the caller's Main.
#
# Such a name means nothing on a worker, which may hold several versions of one definition. Each
# direction has its own kind of `Links`, which numbers them or finds them by their numbers.

"A hash of contents."
const Key = UInt128

digest(bytes::Vector{UInt8})::Key = read(IOBuffer(sha256(bytes)), Key)

abstract type Links end

"Whether the module is `Main` or within it, so that no worker can load it by name."
function travels(mod::Module)::Bool
    (mod === Main || mod === Sample) && return true
    # As Base.moduleroot, which takes a lock at each step. Base's parent is Main.
    return mod !== Base && parentmodule(mod) !== mod && travels(parentmodule(mod))
end

"A global of such a module, or a value that a method has captured, which travels as one."
struct Variable
    owner::Module
    name::Symbol
    captured::Any
end

Variable(owner::Module, name::Symbol) = Variable(owner, name, nothing)

"Stands for a `:type`'s name, for a `:global`, or for the `:module` that has a global."
struct Link
    number::Key
    role::Symbol
end

"What is written in place of a type's name, or `nothing` for a type that goes by its name."
stand_in(::Links, ::Core.TypeName) = nothing

"The `Core.TypeName` or `GlobalRef` that a number stands for."
function follow_link end

mutable struct Coder <: AbstractSerializer
    const links::Links
    # Serialization asks for these.
    const io::IOBuffer
    counter::Int
    const table::IdDict{Any,Any}
    const pending_refs::Vector{Int}
end

Coder(links::Links, io::IOBuffer=IOBuffer()) = Coder(links, io, 0, IdDict{Any,Any}(), Int[])

function encode(links::Links, @nospecialize(value))::Vector{UInt8}
    coder = Coder(links)
    serialize(coder, value)
    return take!(coder.io)
end

decode(links::Links, bytes::Vector{UInt8}) = deserialize(Coder(links, IOBuffer(bytes)))

"For values that have nothing of Main."
struct NoLinks <: Links end

function Serialization.should_send_whole_type(coder::Coder, type::DataType)
    stand_in(coder.links, type.name) === nothing || return true
    return @invoke Serialization.should_send_whole_type(coder::Any, type::DataType)
end

function Serialization.serialize(coder::Coder, name::Core.TypeName)
    written = stand_in(coder.links, name)
    written === nothing || return serialize(coder, written)
    return @invoke serialize(coder::AbstractSerializer, name::Core.TypeName)
end

function Serialization.deserialize(coder::Coder, ::Type{Link})
    target = follow_link(coder.links, deserialize(coder)::Key)
    role = deserialize(coder)::Symbol
    return role === :module ? (target::GlobalRef).mod : target
end

# The name that Julia makes up for `<:Real` depends on what was defined before.
function Serialization.serialize(coder::Coder, variable::TypeVar)
    Serialization.serialize_cycle_header(coder, variable) && return
    serialize(coder, is_made_up(variable.name) ? :_ : variable.name)
    serialize(coder, variable.lb)
    serialize(coder, variable.ub)
    return
end

# Serialization writes `Point{T}` as a bare name if T is the very variable of Point's definition, as
# it is in a constructor's signature. The `where T` would then be read as another variable.
function Serialization.serialize(coder::Coder, type::UnionAll)
    body = Base.unwrap_unionall(type)
    if !(body isa DataType && body === Base.unwrap_unionall(body.name.wrapper))
        variable = copy_of(type.var)
        type = UnionAll(variable, type{variable})
    end
    return @invoke serialize(coder::AbstractSerializer, type::UnionAll)
end

"Serialization reads an enum by its constructor, which cannot be called before it is installed."
struct EnumBits
    type::DataType
    bits::Integer
end

function Serialization.serialize(coder::Coder, value::Enum)
    return serialize(coder, EnumBits(typeof(value), Integer(value)))
end

function Serialization.deserialize(coder::Coder, ::Type{EnumBits})
    type = deserialize(coder)
    return Core.bitcast(type, deserialize(coder))
end

copy_of(variable::TypeVar) = TypeVar(variable.name, variable.lb, variable.ub)

is_made_up(name::Symbol) = '#' in String(name)

"A byte for each of the type's: zero where it has padding, and all ones elsewhere."
function padding_mask(type::DataType)::Vector{UInt8}
    isprimitivetype(type) && return fill(0xff, sizeof(type))
    mask = zeros(UInt8, sizeof(type))
    for index in 1:fieldcount(type)
        field = padding_mask(fieldtype(type, index))
        copyto!(mask, fieldoffset(type, index) + 1, field)
    end
    return mask
end

# Such an array is written whole. What happens to be in its padding would make each run of a script
# look new to a journal.
function Serialization.serialize(coder::Coder, array::Array)
    element = eltype(array)
    has_padding = isbitstype(element) && isstructtype(element) && 0x00 in padding_mask(element)
    is_new = has_padding && !haskey(coder.table, array)
    @invoke serialize(coder::AbstractSerializer, array::Array)
    is_new && clear_padding!(coder.io, padding_mask(element), length(array))
    return
end

function clear_padding!(io::IOBuffer, mask::Vector{UInt8}, count::Int)::Nothing
    data, start = io.data, position(io) - count * length(mask)
    for item in 0:count - 1, index in eachindex(mask)
        data[start + item * length(mask) + index] &= mask[index]
    end
end
