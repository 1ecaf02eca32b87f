# Finds the methods that Main has defined, and the types that each must travel with.

@static if isdefined(Core, :methodtable)
    method_tables() = Core.MethodTable[Core.methodtable]
else
    # Before Julia 1.12 each function has a table of its own.
    function method_tables()::Vector{Core.MethodTable}
        tables = Base.IdSet{Core.MethodTable}()
        for mod in Base.loaded_modules_array()
            add_method_tables!(tables, mod)
        end
        return collect(tables)
    end

    function add_method_tables!(tables::Base.IdSet{Core.MethodTable}, mod::Module)::Nothing
        for name in Base.unsorted_names(mod; all=true)
            is_readable = isdefined(mod, name) && !Base.isdeprecated(mod, name)
            is_readable || continue
            value = Base.unwrap_unionall(getglobal(mod, name))
            if value isa DataType && isdefined(value.name, :mt)
                push!(tables, value.name.mt)
            elseif value isa Module && value !== mod && parentmodule(value) === mod
                nameof(value) === name && add_method_tables!(tables, value)
            end
        end
    end
end

"The tables also hold the methods that have been replaced."
function is_in_force(method::Method)::Bool
    matches = Base._methods_by_ftype(method.sig, -1, Base.get_world_counter())
    return any(match -> match.method === method, matches)
end

function add_main_types!(found::Vector{Core.TypeName}, @nospecialize(type))::Nothing
    if type isa DataType
        travels(type.name.module) && !(type.name in found) && push!(found, type.name)
        foreach(parameter -> add_main_types!(found, parameter), type.parameters)
    elseif type isa Union
        add_main_types!(found, type.a)
        add_main_types!(found, type.b)
    elseif type isa UnionAll
        add_main_types!(found, type.body)
    elseif type isa TypeVar
        add_main_types!(found, type.ub)
    elseif type isa Core.TypeofVararg && isdefined(type, :T)
        add_main_types!(found, type.T)
    end
    return
end

"""
A method belongs to the function or type that it is called by. One that extends a package's
function, such as `+` or `show`, belongs to each type of Main in its signature.
"""
function owners_of(method::Method)::Vector{Core.TypeName}
    types = Base.unwrap_unionall(method.sig).parameters
    has_keywords = types[1] === typeof(Core.kwcall) && length(types) >= 3
    owners = Core.TypeName[]
    add_main_types!(owners, has_keywords ? types[3] : types[1])
    isempty(owners) || return owners[1:1]
    add_main_types!(owners, method.sig)
    return owners
end

"Each list is in the order of definition."
function find_main_methods()::IdDict{Core.TypeName,Vector{Method}}
    found = Method[]
    for table in method_tables()
        Base.visit(method -> travels(method.module) && push!(found, method), table)
    end
    by_owner = IdDict{Core.TypeName,Vector{Method}}()
    for method in sort!(found; by=method -> method.primary_world), owner in owners_of(method)
        push!(get!(Vector{Method}, by_owner, owner), method)
    end
    return by_owner
end
