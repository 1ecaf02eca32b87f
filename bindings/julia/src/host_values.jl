# Turns a value into one that holds host data only, before it is serialized.
#
# A hook in the serializer would not do. That writes an array of plain-bits structs whole, and names
# the GPU's types in those of the containers. CUDA.jl is known by its names, and is never loaded.

# Most others, such as events and modules, are found by the Ptr that they hold.
const CUDA_HANDLES = Set([
    :CuDevice, :DeviceIterator, :CuContext, :CuPrimaryContext, :CuStream,
    :CuPtr, :PtrOrCuPtr, :CuArrayPtr, :CuRef, :RefOrCuRef,
])
const HANDLE_ADVICE =
    "which has a meaning only in the process that made it. Use host data in its place; " *
    "Farcall.devices(pool) describes the workers' GPUs"
const FIELD_ADVICE =
    "whose type has no room for an Array in place of its GPU array. " *
    "Make the array's type a parameter of the struct, or use a named tuple"

"A pool or a future."
abstract type CallerObject end

Base.broadcastable(object::CallerObject) = Ref(object)

function is_handle(type::DataType)::Bool
    type <: Union{Ptr,Core.LLVMPtr} && return true
    nameof(type) in CUDA_HANDLES || return false
    return startswith(String(nameof(Base.moduleroot(parentmodule(type)))), "CUDA")
end

"The `AbstractGPUArray{T,N}` above the type, or `nothing`."
function gpu_supertype(type::DataType)::Union{DataType,Nothing}
    while type !== Any
        nameof(type) === :AbstractGPUArray && return type
        type = supertype(type)
    end
    return nothing
end

"The type with `Array` for each GPU array among its parameters."
function host_type(@nospecialize(type))
    type isa Union && return Union{host_type(type.a),host_type(type.b)}
    if type isa UnionAll
        body = host_type(type.body)
        return body === type.body ? type : UnionAll(type.var, body)
    end
    type isa DataType || return type
    gpu_array = gpu_supertype(type)
    gpu_array === nothing || return Array{gpu_array.parameters...}
    parameters = Any[host_type(parameter) for parameter in type.parameters]
    is_same = all(index -> parameters[index] === type.parameters[index], eachindex(parameters))
    return is_same ? type : type.name.wrapper{parameters...}
end

is_dense(type::DataType) = type <: Array || (type <: DenseVector && nameof(type) === :GenericMemory)

"Such as Regex and BigInt, which hold pointers and know how to travel without them."
function serializes_itself(type::DataType)::Bool
    type <: Union{Type,BigFloat} && return true
    type <: Union{Tuple,Dict,IdDict,SubArray,Expr,Task} && return false
    nameof(type) === :GenericMemoryRef && return false
    general = which(serialize, Tuple{Coder,Any})
    return which(serialize, Tuple{Coder,type}) !== general
end

const PLAIN_TYPES = IdDict{Any,Bool}()
const PLAIN_TYPES_LOCK = ReentrantLock()

"Whether no value of this type can hold a handle or a GPU array."
function is_plain(@nospecialize(type))::Bool
    @lock PLAIN_TYPES_LOCK begin
        known = get(PLAIN_TYPES, type, nothing)
        known === nothing || return known
        PLAIN_TYPES[type] = false  # what a recursive type finds
        return PLAIN_TYPES[type] = has_plain_parts(type)
    end
end

function has_plain_parts(@nospecialize(type))::Bool
    type isa Union && return is_plain(type.a) && is_plain(type.b)
    type isa DataType && isconcretetype(type) || return false
    if is_handle(type) || type <: CallerObject || gpu_supertype(type) !== nothing
        return false
    end
    is_dense(type) && return is_plain(eltype(type))
    return all(index -> is_plain(fieldtype(type, index)), 1:fieldcount(type)) ||
           (serializes_itself(type) && names_no_gpu_array(type))
end

function names_no_gpu_array(type::DataType)::Bool
    try
        return host_type(type) === type
    catch failure
        failure isa TypeError ? (return false) : rethrow()
    end
end

"One walk over values. What they share, their copies share."
struct HostCopier
    copies::IdDict{Any,Any}
    path::Vector{Pair{Any,Any}}  # a container and a position in it, for each level
end

HostCopier() = HostCopier(IdDict{Any,Any}(), Pair{Any,Any}[])

function describe_step(@nospecialize(container), @nospecialize(position))::String
    if container === nothing
        return string(position)
    elseif container isa Union{Dict,IdDict}
        position === nothing && return ".keys"
        return "[$(repr(something(position); context=:limit => true))]"
    elseif is_dense(typeof(container))
        return "[$(join(Tuple(CartesianIndices(container)[position]), ", "))]"
    elseif container isa Tuple
        return "[$position]"
    end
    return ".$(fieldname(typeof(container), position))"
end

function refuse(copier::HostCopier, @nospecialize(value), advice::String)
    place = join(String[describe_step(step.first, step.second) for step in copier.path])
    throw(DeviceHandleError(place, string(typeof(value)), advice))
end

"`name` is what an error calls the value."
function to_host(copier::HostCopier, @nospecialize(value), name::Union{String,Symbol})
    return copy_part(copier, nothing, name, value)
end

function copy_part(copier::HostCopier, container, position, part)
    @nospecialize container position part
    is_plain(typeof(part)) && return part
    haskey(copier.copies, part) && return copier.copies[part]
    push!(copier.path, Pair{Any,Any}(container, position))
    copied = copy_value(copier, part)
    pop!(copier.path)
    return copied
end

function copy_value(copier::HostCopier, @nospecialize(value))
    type = typeof(value)
    is_handle(type) && refuse(copier, value, HANDLE_ADVICE)
    value isa CallerObject && refuse(copier, value, "which cannot travel to a worker")
    value isa Task && return copy_task(copier, value)
    if gpu_supertype(type) !== nothing
        array = Array(value)
        return copier.copies[value] = is_plain(typeof(array)) ? array : copy_value(copier, array)
    end
    target = try
        host_type(type)
    catch failure
        failure isa TypeError ? refuse(copier, value, FIELD_ADVICE) : rethrow()
    end
    is_dense(type) && return copy_array(copier, value, target)
    value isa Union{Dict,IdDict} && return copy_dictionary(copier, value, target)
    return copy_struct(copier, value, target)
end

function copy_array(copier::HostCopier, @nospecialize(array), type::DataType)
    copied = copier.copies[array] = type(undef, size(array))
    for index in 1:length(array)::Int
        isassigned(array, index) || continue
        item = copy_part(copier, array, index, array[index])
        item isa eltype(type) || refuse(copier, array, FIELD_ADVICE)
        copied[index] = item
    end
    return copied
end

function copy_dictionary(copier::HostCopier, @nospecialize(dictionary), type::DataType)
    copied = copier.copies[dictionary] = type()
    for (key, item) in dictionary
        copied_key = copy_part(copier, dictionary, nothing, key)
        copied[copied_key] = copy_part(copier, dictionary, Some{Any}(key), item)
    end
    return copied
end

function copy_field(copier::HostCopier, @nospecialize(value), type::DataType, index::Int)
    field = copy_part(copier, value, index, getfield(value, index))
    field isa fieldtype(type, index) || refuse(copier, value, FIELD_ADVICE)
    return field
end

# As Serialization does, this goes round the constructors.
function copy_struct(copier::HostCopier, @nospecialize(value), type::DataType)
    defined = Int[index for index in 1:nfields(value) if isdefined(value, index)]
    if !ismutable(value)
        fields = Any[copy_field(copier, value, type, index) for index in defined]
        return @ccall jl_new_structv(type::Any, fields::Ptr{Any}, length(fields)::UInt32)::Any
    end
    copied = copier.copies[value] = @ccall jl_new_struct_uninit(type::Any)::Any
    for index in defined
        field = copy_field(copier, value, type, index)
        @ccall jl_set_nth_field(copied::Any, (index - 1)::Csize_t, field::Any)::Cvoid
    end
    return copied
end

"Keeps the outcome alone. CUDA.jl has its context and stream in a task's storage."
function copy_task(copier::HostCopier, task::Task)::Task
    istaskdone(task) || return task
    copied = copier.copies[task] = Task(nothing)
    for name in (:result, :_isexception, :_state)
        index = Base.fieldindex(Task, name)
        field = copy_field(copier, task, Task, index)
        @ccall jl_set_nth_field(copied::Any, (index - 1)::Csize_t, field::Any)::Cvoid
    end
    return copied
end
