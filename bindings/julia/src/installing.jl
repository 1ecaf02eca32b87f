# On a worker: makes the caller's definitions again, with the builtins that Julia itself uses.
#
# Each gets a module of its own, so that any number of versions of one name can exist at once.

"All that this process has made. It numbers the types in results."
struct Installed <: Links
    targets::Dict{Key,Union{Core.TypeName,GlobalRef}}
    essences::IdDict{Core.TypeName,Key}
end

Installed() = Installed(Dict(), IdDict())

function stand_in(installed::Installed, name::Core.TypeName)
    haskey(installed.essences, name) && return Link(installed.essences[name], :type)
    (travels(name.module) && !is_made_up(name.name)) || return nothing
    return WorkerType(name.module, name.name, layout_of(name))
end

"Follows the links of one definition or packed value, and declares what they lead to."
struct Resolver <: Links
    installed::Installed
    uses::Vector{Definition}
end

follow_link(resolver::Resolver, number::Key) = declare!(resolver.installed, resolver.uses[number])

"The caller's `Point` prints as `Main.Caller.Point`, and its `Model.Point` as `Main.Model.Point`."
new_module(name::Symbol) = Module(name === :Main ? :Caller : name, false, false)

function new_type(mod::Module, definition::Definition, coder::Coder)
    name, kind = definition.name, definition.kind
    parameters = deserialize(coder)::Core.SimpleVector
    kind === :abstract && return Core._abstracttype(mod, name, parameters)
    kind === :primitive && return Core._primitivetype(mod, name, parameters, deserialize(coder))
    return Core._structtype(mod, name, parameters, deserialize(coder)...)
end

function complete_type!(@nospecialize(type), kind::Symbol, coder::Coder)::Nothing
    Core._setsuper!(type, deserialize(coder))
    fields = kind === :struct ? Any[deserialize(coder)] : Any[]
    @static if VERSION >= v"1.12-"
        Core._typebody!(false, type, fields...)
    else
        Core._typebody!(type, fields...)
    end
    return
end

function add_type!(installed::Installed, definition::Definition, @nospecialize(type))::Core.TypeName
    name = Base.unwrap_unionall(type).name
    installed.essences[name] = definition.essence
    return installed.targets[definition.key] = name
end

"Makes a global, or a type or function that has no methods yet."
function declare!(installed::Installed, definition::Definition)::Union{Core.TypeName,GlobalRef}
    haskey(installed.targets, definition.key) && return installed.targets[definition.key]
    mod, name = new_module(last(definition.module_path)), definition.name
    coder = Coder(Resolver(installed, definition.uses), IOBuffer(definition.declaration))
    if definition.kind === :variable
        Core.eval(mod, Expr(:global, Expr(:(::), name, deserialize(coder))))
        return installed.targets[definition.key] = GlobalRef(mod, name)
    elseif definition.kind === :function
        return add_type!(installed, definition, typeof(Core.eval(mod, Expr(:function, name))))
    end
    type = new_type(mod, definition, coder)
    type_name = add_type!(installed, definition, type)  # first, since its fields may refer to it
    complete_type!(type, definition.kind, coder)
    Core.eval(mod, Expr(:const, Expr(:(=), name, type)))
    return type_name
end

function define_method(body::Vector{Any}, labels::MethodLabels)::Nothing
    types, variables, code = body
    source = labels.source
    source.code = code
    labels.lines === nothing || (source.debuginfo = labels.lines)
    signature = Core.svec(Core.svec(types...), Core.svec(variables...), labels.place)
    method = @ccall jl_method_def(
        signature::Any, C_NULL::Ptr{Cvoid}, source::Any, Main::Any
    )::Ref{Method}
    method.name = labels.name
    method.nospecialize = labels.nospecialize
    method.nkw = labels.keyword_count
    return
end

function define_methods(installed::Installed, definition::Definition)::Nothing
    definition.kind === :variable && return
    for name in definition.assigned
        isdefined(Main, name) || Core.eval(Main, Expr(:global, name))
    end
    resolver = Resolver(installed, definition.uses)
    bodies = decode(resolver, definition.methods)::Vector{Any}
    labels = decode(resolver, definition.labels)::Vector{MethodLabels}
    foreach(define_method, bodies, labels)
    return
end

"Makes the definitions that are new here, and gives the links of the value that they came with."
function install!(installed::Installed, code::Vector{UInt8})::Resolver
    roots = isempty(code) ? Definition[] : decode(NoLinks(), code)::Vector{Definition}
    missing_ones = filter(one -> !haskey(installed.targets, one.key), reachable(roots))
    try
        for definition in missing_ones
            declare!(installed, definition)
        end
        for definition in missing_ones
            define_methods(installed, definition)
        end
    catch
        # The next try makes all of them anew, so that none refers to a type that lacks methods.
        foreach(definition -> delete!(installed.targets, definition.key), missing_ones)
        rethrow()
    end
    return Resolver(installed, roots)
end
