# Packs a value of the caller's with the code and the globals that it needs, and unpacks results.

"Bytes that the library sends to each worker once."
struct Blob
    owned::Owned
    key::Key
end

function Blob(bytes::Vector{UInt8})
    value = Owned(free_value, new_bytes(bytes))
    blob = @checked farcall_blob_new(value::Handle)::Handle
    finalize(value)
    key = @ccall libfarcall.farcall_blob_key(blob::Handle)::Ptr{Key}
    return Blob(Owned(free_blob, blob), unsafe_load(key))
end

"The definitions that a packed value links to, with all that those use."
mutable struct Code
    const bytes::Vector{UInt8}
    const essences::Vector{Key}
    const variables::Vector{Variable}
    blob::Union{Blob,Nothing}  # made when it is first sent
end

blob_of(code::Code)::Blob = code.blob === nothing ? (code.blob = Blob(code.bytes)) : code.blob

"A value, then the globals that it needs, each as a link and a value, then `nothing`."
struct Packed
    bytes::Vector{UInt8}
    code::Union{Code,Nothing}
end

"What this process has sent of its Main. All pools share it."
mutable struct Outbox <: Links
    const lock::ReentrantLock
    catalog::Union{Catalog,Nothing}
    const codes::IdDict{Core.SimpleVector,Code}  # of that catalog, by their roots
    const types::Dict{Key,Core.TypeName}  # of all catalogs, by their essences
end

const OUTBOX = Outbox(ReentrantLock(), nothing, IdDict(), Dict())

function current_catalog(outbox::Outbox)::Catalog
    if outbox.catalog === nothing || !is_current(outbox.catalog)
        empty!(outbox.codes)
        outbox.catalog = Catalog()
    end
    return outbox.catalog
end

function make_code(outbox::Outbox, catalog::Catalog, uses::Uses)::Code
    outbox.catalog = nothing  # a refusal or Ctrl-C would leave it half filled
    roots = Definition[add_definition!(catalog, target) for target in uses.targets]
    definitions = reachable(roots)
    assign_keys!(definitions)
    outbox.catalog = catalog
    variables = Variable[]
    for definition in definitions
        target = catalog.targets[definition]
        if target isa Variable
            push!(variables, target)
        else
            # A module that is loaded again has new types with the old essences. To send the old
            # ones must then come through here too.
            is_taken = get(outbox.types, definition.essence, target) !== target
            is_taken && !is_made_up(definition.name) && empty!(outbox.codes)
            outbox.types[definition.essence] = target
        end
    end
    return Code(encode(NoLinks(), roots), Key[root.essence for root in roots], variables, nothing)
end

function code_for(outbox::Outbox, uses::Uses)::Code
    @lock outbox.lock begin
        catalog = current_catalog(outbox)
        roots = Core.svec(uses.targets...)
        return get!(() -> make_code(outbox, catalog, uses), outbox.codes, roots)
    end
end

function write_variable(coder::Coder, copier::HostCopier, variable::Variable)::Nothing
    serialize(coder, Link(use!(coder.links, variable), :global))
    value = to_host(copier, value_of(variable), "the global $(variable.name)")
    try
        serialize(coder, value)
    catch failure
        failure isa ErrorException || rethrow()
        throw(ArgumentError("the global $(variable.name) cannot travel: $(failure.msg)"))
    end
    return
end

"`name` is what an error calls the value. The globals in `sent` are left out."
function pack(@nospecialize(value), name::String, sent::Vector{Variable}=Variable[])::Packed
    uses, copier = Uses(), HostCopier()
    coder = Coder(uses)
    serialize(coder, to_host(copier, value, name))
    code = nothing
    covered = 0
    # A global's value may have types of Main, whose methods use further globals.
    while covered < length(uses.targets)
        covered = length(uses.targets)
        code = code_for(OUTBOX, uses)
        for variable in code.variables
            variable in sent || variable in uses.targets || write_variable(coder, copier, variable)
        end
    end
    serialize(coder, nothing)
    return Packed(take!(coder.io), code)
end

function follow_link(outbox::Outbox, essence::Key)::Core.TypeName
    name = @lock outbox.lock get(outbox.types, essence, nothing)
    name === nothing && throw(ArgumentError("the result has a type that only another program sent"))
    return name
end

"A type that `everywhere` has defined. The caller's type of that name may be quite another."
struct WorkerType
    owner::Module
    name::Symbol
    layout::Key
end

"A hash of the type's fields, and of those of Main's types among them."
function layout_of(name::Core.TypeName)::Key
    names, layouts = Core.TypeName[name], Any[]
    for one in names
        type = Base.unwrap_unionall(one.wrapper)::DataType
        fields = isstructtype(type) ? Base.datatype_fieldtypes(type) : Core.svec()
        foreach(field -> add_main_types!(names, field), fields)
        push!(layouts, one.names, fields, ismutabletype(type))
    end
    return digest(encode(NoLinks(), layouts))
end

function Serialization.deserialize(coder::Coder, ::Type{WorkerType})
    owner, name, layout = deserialize(coder), deserialize(coder), deserialize(coder)
    type = Base.unwrap_unionall(getglobal(owner, name))
    type isa DataType && layout_of(type.name) == layout && return type.name
    throw(ArgumentError("the result's $name has other fields on the workers than it has here"))
end

function unpack_result(bytes::Vector{UInt8})
    try
        return Base.invokelatest(decode, OUTBOX, bytes)
    catch failure
        # To load it unasked could start CUDA on this host.
        if failure isa KeyError && failure.key isa Base.PkgId
            name = failure.key.name
            throw(ArgumentError("the result has a type of $name. Load that here, and fetch again"))
        elseif failure isa UndefVarError
            throw(ArgumentError("the result has a $(failure.var), which only the workers define"))
        end
        rethrow()
    end
end

"Adds what a journal knows a packed value by, given its bytes or a hash of them."
function write_identity(io::IO, contents::Union{Vector{UInt8},Key}, code::Union{Code,Nothing})
    essences = code === nothing ? Key[] : code.essences
    write(io, sizeof(contents), contents, length(essences), essences)
    return
end
