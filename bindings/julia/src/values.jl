# Julia's objects to and from the library's values, which options, reductions and commands use.

@enum ValueType::Cint NIL BOOL INT UINT FLOAT STRING BYTES LIST MAP ARRAY

# In the order of farcall_dtype.
const DTYPES = [Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Float32, Float64]
const DEEPEST = 24

"Converts between row-major and column-major order, so that an element keeps its indices."
reverse_axes(array::Array) = ndims(array) < 2 ? array : permutedims(array, ndims(array):-1:1)

"Marks numbers that are to be an array. A vector is otherwise a list."
struct DenseNumbers
    array::AbstractArray
end

function new_array(@nospecialize(array::AbstractArray))::Handle
    element = eltype(array)
    element <: Real || throw(ArgumentError("an array must hold real numbers, and not $element"))
    if !(element in DTYPES)
        element = element <: Integer ? Int64 : Float64
    end
    dtype = findfirst(==(element), DTYPES) - 1
    shape = UInt64[size(array)...]
    data = reverse_axes(convert(Array{element}, array))
    return @ccall libfarcall.farcall_value_array(
        dtype::Cint, length(shape)::Csize_t, shape::Ptr{UInt64}, data::Ptr{Cvoid}
    )::Handle
end

function new_bytes(bytes::Vector{UInt8})::Handle
    return @ccall libfarcall.farcall_value_bytes(bytes::Ptr{UInt8}, length(bytes)::Csize_t)::Handle
end

function new_container(@nospecialize(items), is_map::Bool, depth::Int)::Handle
    depth < DEEPEST || throw(ArgumentError("values can be nested only $DEEPEST deep"))
    container = if is_map
        @ccall libfarcall.farcall_value_map()::Handle
    else
        @ccall libfarcall.farcall_value_list()::Handle
    end
    try
        for (key, item) in pairs(items)
            value = new_value(item, depth + 1)
            if is_map
                name = string(key)::String
                @ccall libfarcall.farcall_value_put(
                    container::Handle, name::Cstring, value::Handle
                )::Bool
            else
                @ccall libfarcall.farcall_value_append(container::Handle, value::Handle)::Bool
            end
        end
    catch
        free_value(container)
        rethrow()
    end
    return container
end

function new_value(@nospecialize(value), depth::Int=0)::Handle
    if value === nothing
        return @ccall libfarcall.farcall_value_nil()::Handle
    elseif value isa Bool
        return @ccall libfarcall.farcall_value_bool(value::Bool)::Handle
    elseif value isa Integer && value > typemax(Int64)
        return @ccall libfarcall.farcall_value_uint(value::UInt64)::Handle
    elseif value isa Integer
        return @ccall libfarcall.farcall_value_int(value::Int64)::Handle
    elseif value isa Real
        return @ccall libfarcall.farcall_value_float(value::Float64)::Handle
    elseif value isa Union{AbstractString,Symbol}
        return @ccall libfarcall.farcall_value_string(String(value)::Cstring)::Handle
    elseif value isa DenseNumbers
        return new_array(value.array)
    elseif value isa Union{AbstractVector,Tuple}
        return new_container(value, false, depth)
    elseif value isa Union{AbstractDict,NamedTuple}
        return new_container(value, true, depth)
    elseif value isa AbstractArray
        return new_array(value)
    end
    wanted = "numbers, text, arrays, tuples and dictionaries"
    throw(ArgumentError("Farcall takes $wanted here, and not a $(typeof(value))"))
end

to_value(@nospecialize(value)) = Owned(free_value, new_value(value))

type_of(value::Handle) = @ccall libfarcall.farcall_value_type(value::Handle)::ValueType
length_of(value::Handle) = Int(@ccall libfarcall.farcall_value_length(value::Handle)::Csize_t)
data_of(value::Handle) = @ccall libfarcall.farcall_value_data(value::Handle)::Ptr{UInt8}

function item_at(value::Handle, index::Int)::Handle
    return @ccall libfarcall.farcall_value_at(value::Handle, (index - 1)::Csize_t)::Handle
end

function key_at(map::Handle, index::Int)::String
    key = @ccall libfarcall.farcall_value_key(map::Handle, (index - 1)::Csize_t)::Cstring
    return unsafe_string(key)
end

function copy_data!(array::Array, value::Handle)
    GC.@preserve array unsafe_copyto!(Ptr{UInt8}(pointer(array)), data_of(value), sizeof(array))
    return array
end

function read_array(value::Handle)::Array
    dtype = @ccall libfarcall.farcall_value_dtype(value::Handle)::Cint
    rank = @ccall libfarcall.farcall_value_rank(value::Handle)::Csize_t
    shape = @ccall libfarcall.farcall_value_shape(value::Handle)::Ptr{UInt64}
    extents = Int[unsafe_load(shape, axis) for axis in rank:-1:1]
    return reverse_axes(copy_data!(Array{DTYPES[dtype + 1]}(undef, extents...), value))
end

function read_value(value::Handle)::Any
    type = type_of(value)
    if type == BYTES
        return copy_data!(Vector{UInt8}(undef, length_of(value)), value)
    elseif type == BOOL
        return @ccall libfarcall.farcall_value_as_bool(value::Handle)::Bool
    elseif type == INT
        return @ccall libfarcall.farcall_value_as_int(value::Handle)::Int64
    elseif type == UINT
        return @ccall libfarcall.farcall_value_as_uint(value::Handle)::UInt64
    elseif type == FLOAT
        return @ccall libfarcall.farcall_value_as_float(value::Handle)::Float64
    elseif type == STRING
        return unsafe_string(data_of(value), length_of(value))
    elseif type == LIST
        return Any[read_value(item_at(value, index)) for index in 1:length_of(value)]
    elseif type == MAP
        map = Dict{String,Any}()
        for index in 1:length_of(value)
            map[key_at(value, index)] = read_value(item_at(value, index))
        end
        return map
    elseif type == ARRAY
        return read_array(value)
    end
    return nothing
end

"Reads a value that the caller owns, and frees it. NULL gives `nothing`."
function take_value(value::Handle)::Any
    value == C_NULL && return nothing
    result = read_value(value)
    free_value(value)
    return result
end
