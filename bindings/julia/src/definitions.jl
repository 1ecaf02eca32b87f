# Describes Main's functions, types and globals so that a worker can make them again.
#
# A definition is known by a hash of itself and of all that it uses. An edit therefore gives new
# keys to just those that it affects, and a worker keeps its compiled code for the others.

"What a worker is sent. Links in these bytes count through `uses`."
mutable struct Definition
    const name::Symbol
    const module_path::Vector{Symbol}
    kind::Symbol  # :function, :struct, :abstract, :primitive or :variable
    declaration::Vector{UInt8}
    methods::Vector{UInt8}  # signatures and statements
    labels::Vector{UInt8}   # the rest of each method, such as its lines and the names of its locals
    assigned::Vector{Symbol}
    uses::Vector{Definition}
    key::Key
    # Leaves out the labels and the names of closures, which change when a script's lines move.
    # Journals know tasks by it, and the results in them name their types by it.
    essence::Key

    function Definition(name::Symbol, owner::Module)
        path = Symbol[fullname(owner)...]
        return new(name, path, :variable, UInt8[], UInt8[], UInt8[], Symbol[], [], 0, 0)
    end
end

struct MethodLabels
    name::Symbol
    place::LineNumberNode
    nospecialize::Int32
    keyword_count::Int32
    source::Core.CodeInfo  # with `nothing` for each statement
    lines::Any             # from Julia 1.12, whose Serialization drops them from the source
end

function MethodLabels(method::Method, source::Core.CodeInfo)
    source.code = Any[nothing for _ in source.code]
    place = LineNumberNode(Int(method.line), method.file)
    lines = hasproperty(source, :debuginfo) ? source.debuginfo : nothing
    return MethodLabels(method.name, place, method.nospecialize, method.nkw, source, lines)
end

"The definitions of one state of Main."
struct Catalog
    world::UInt
    methods::IdDict{Core.TypeName,Vector{Method}}
    assumed::Dict{Variable,Any}
    definitions::IdDict{Any,Definition}
    targets::IdDict{Definition,Any}
end

function Catalog()
    world = Base.get_world_counter()
    return Catalog(world, find_main_methods(), Dict{Variable,Any}(), IdDict(), IdDict())
end

# Before Julia 1.12, a new global or a changed constant does not begin a new world.
function is_current(catalog::Catalog)::Bool
    catalog.world == Base.get_world_counter() || return false
    for (variable, value) in catalog.assumed
        value_of(variable) === value || return false
    end
    return true
end

"A method's argument types and type variables, as its definition spelt them."
function split_signature(method::Method)::Tuple{Vector{Any},Vector{Any}}
    signature, variables = method.sig, Any[]
    while signature isa UnionAll
        variable = copy_of(signature.var)  # for the reason that coder.jl gives
        push!(variables, variable)
        signature = signature{variable}
    end
    types = collect(Any, signature.parameters)
    if method.isva && !Base.isvarargtype(types[end])  # Vararg{T,2} has become T, T
        rest = splice!(types, method.nargs:length(types))
        push!(types, Vararg{isempty(rest) ? Any : rest[1],length(rest)})
    end
    return types, variables
end

function describe_methods!(definition::Definition, methods::Vector{Method}, rewriter::Rewriter)
    bodies, labels = Any[], MethodLabels[]
    for method in methods
        is_in_force(method) || continue
        if !isdefined(method, :source) || method.source === nothing
            place = "`$(method.name)` at $(method.file):$(method.line)"
            throw(ArgumentError("$place is @generated, and cannot travel. Move it to a package"))
        end
        source = copy(Base.uncompressed_ast(method))
        code = rewrite_code(rewriter, source.code)
        push!(bodies, Any[split_signature(method)..., code])
        push!(labels, MethodLabels(method, source))
    end
    definition.methods = encode(rewriter.uses, bodies)
    definition.labels = encode(rewriter.uses, labels)
    definition.assigned = rewriter.assigned
    return
end

function field_attributes(type::DataType)::Vector{Any}
    attributes = Any[]
    for index in 1:length(type.name.names)
        ismutabletype(type) && isconst(type, index) && push!(attributes, index, :const)
        Base.isfieldatomic(type, index) && push!(attributes, index, :atomic)
    end
    return attributes
end

function kind_of(type::DataType)::Symbol
    isabstracttype(type) && return :abstract
    isprimitivetype(type) && return :primitive
    is_function = supertype(type) === Function && Base.issingletontype(type)
    return is_function && is_made_up(nameof(type)) ? :function : :struct
end

"The layout comes first, since the type must exist before what refers to it can be read."
function encode_type(uses::Uses, type::DataType, kind::Symbol)::Vector{UInt8}
    coder = Coder(uses)
    serialize(coder, type.parameters)
    if kind === :struct
        names = type.name.names
        initialized = length(names) - type.name.n_uninitialized
        attributes = Core.svec(field_attributes(type)...)
        serialize(coder, Any[names, attributes, ismutabletype(type), initialized])
    elseif kind === :primitive
        serialize(coder, 8 * sizeof(type))
    end
    serialize(coder, supertype(type))
    kind === :struct && serialize(coder, Base.datatype_fieldtypes(type))
    return take!(coder.io)
end

function describe(catalog::Catalog, name::Core.TypeName, uses::Uses)::Definition
    type = Base.unwrap_unionall(name.wrapper)::DataType
    kind = kind_of(type)
    definition = Definition(kind === :function ? nameof(type.instance) : name.name, name.module)
    definition.kind = kind
    if kind !== :function
        definition.declaration = encode_type(uses, type, kind)
    end
    methods = get(Vector{Method}, catalog.methods, name)
    owner = GlobalRef(name.module, definition.name)
    rewriter = Rewriter(uses, catalog.assumed, Symbol[], owner, IdDict())
    describe_methods!(definition, methods, rewriter)
    return definition
end

"Its value travels with each request. A constant's type is declared, so that its uses stay fast."
function describe(catalog::Catalog, variable::Variable, uses::Uses)::Definition
    definition = Definition(variable.name, variable.owner)
    if variable.captured !== nothing
        type = typeof(variable.captured)
    elseif isconst(variable.owner, variable.name)
        type = typeof(get!(catalog.assumed, variable, value_of(variable)))
    else
        type = Core.get_binding_type(variable.owner, variable.name)
    end
    definition.declaration = encode(uses, host_type(something(type, Any)))
    return definition
end

function add_definition!(catalog::Catalog, @nospecialize(target))::Definition
    haskey(catalog.definitions, target) && return catalog.definitions[target]
    uses = Uses()
    definition = catalog.definitions[target] = describe(catalog, target, uses)
    catalog.targets[definition] = target
    definition.uses = Definition[add_definition!(catalog, used) for used in uses.targets]
    return definition
end

"The roots and all that they use, in an order that depends only on their contents."
function reachable(roots::Vector{Definition})::Vector{Definition}
    found = copy(roots)
    seen = Base.IdSet{Definition}(roots)
    for definition in found, used in definition.uses
        used in seen && continue
        push!(seen, used)
        push!(found, used)
    end
    return found
end

function own_digests(definition::Definition)::Tuple{Key,Key}
    name = is_made_up(definition.name) ? Symbol() : definition.name
    (; module_path, kind, declaration, methods) = definition
    essence = digest(encode(NoLinks(), Any[name, module_path, kind, declaration, methods]))
    return digest(encode(NoLinks(), Any[essence, definition.name, definition.labels])), essence
end

"Definitions may use each other, so each is hashed as the whole graph that it reaches."
function assign_keys!(definitions::Vector{Definition})::Nothing
    digests = IdDict{Definition,Tuple{Key,Key}}(one => own_digests(one) for one in definitions)
    for definition in definitions
        definition.key == 0 || continue
        graph = reachable([definition])
        positions = IdDict{Definition,Int}(one => index for (index, one) in enumerate(graph))
        whole, essence = IOBuffer(), IOBuffer()
        for one in graph
            edges = Int[positions[used] for used in one.uses]
            write(whole, digests[one][1], edges)
            write(essence, digests[one][2], edges)
        end
        definition.key, definition.essence = digest(take!(whole)), digest(take!(essence))
    end
end
