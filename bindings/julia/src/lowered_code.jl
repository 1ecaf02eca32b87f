# Rewrites a method's lowered code so that it no longer names anything in the caller's Main.
#
# | a name that is                   | becomes                                    |
# | imported from a package          | the package's own name                     |
# | a constant that cannot change    | its value, which may be a function or type |
# | any other global                 | a link to a variable                       |
# | undefined                        | that name in the worker's Main             |

"The definitions that some bytes link to, numbered by their first appearance."
struct Uses <: Links
    targets::Vector{Union{Core.TypeName,Variable}}
end

Uses() = Uses(Union{Core.TypeName,Variable}[])

function use!(uses::Uses, target::Union{Core.TypeName,Variable})::Key
    index = findfirst(other -> other === target, uses.targets)
    return index === nothing ? length(push!(uses.targets, target)) : index
end

function stand_in(uses::Uses, name::Core.TypeName)
    return travels(name.module) ? Link(use!(uses, name), :type) : nothing
end

struct Rewriter
    uses::Uses
    assumed::Dict{Variable,Any}  # the constants that were read, and the names that were UNDEFINED
    assigned::Vector{Symbol}     # the globals that the worker's Main must declare
    owner::GlobalRef             # the function or type whose methods these are
    captured::IdDict{Any,Variable}
end

struct Undefined end
const UNDEFINED = Undefined()

function value_of(variable::Variable)
    variable.captured === nothing || return variable.captured
    isdefined(variable.owner, variable.name) || return UNDEFINED
    return getglobal(variable.owner, variable.name)
end

function is_unchanging(@nospecialize(value))::Bool
    value isa Union{Type,Module,String,Symbol} && return true
    ismutable(value) && return false
    isbits(value) && return is_plain(typeof(value))
    return all(1:nfields(value)) do index
        isdefined(value, index) && is_unchanging(getfield(value, index))
    end
end

function rewrite_global(rewriter::Rewriter, mod::Module, name::Symbol)
    travels(mod) || return GlobalRef(mod, name)
    value = value_of(Variable(mod, name))
    if value === UNDEFINED
        rewriter.assumed[Variable(mod, name)] = UNDEFINED
        return GlobalRef(Main, name)
    end
    owner = Base.binding_module(mod, name)
    is_renamed = value_of(Variable(owner, name)) !== value
    if !travels(owner) && !is_renamed && value !== ARGS  # a worker's own ARGS is empty
        return GlobalRef(owner, name)
    end
    variable = Variable(is_renamed ? mod : owner, name)
    if isconst(mod, name) && is_unchanging(value)
        rewriter.assumed[variable] = value
        return QuoteNode(value)
    end
    return Link(use!(rewriter.uses, variable), :global)
end

"The constant that an argument has been rewritten to, or `nothing`."
function constant_of(@nospecialize(argument), code::Vector{Any})
    if argument isa Core.SSAValue
        argument = code[argument.id]
    end
    argument isa QuoteNode && return argument.value
    argument isa Module && return argument
    if argument isa GlobalRef && isconst(argument.mod, argument.name)
        return getglobal(argument.mod, argument.name)
    end
    return nothing
end

"Handles the calls that take a module and a name, as `Model.train` and `global count += 1` make."
function rewrite_call(rewriter::Rewriter, call::Expr, code::Vector{Any})
    length(call.args) >= 3 || return call
    callee, mod, name = Any[constant_of(argument, code) for argument in call.args[1:3]]
    (mod isa Module && travels(mod) && name isa Symbol) || return call
    is_read = callee === getproperty || callee === getglobal
    is_read || callee isa Core.Builtin || callee === setproperty! || return call
    target = rewrite_global(rewriter, mod, name)
    is_read && return target
    if target isa QuoteNode
        # A constant has no global on the worker, and one can only ask whether it is defined.
        return startswith(String(nameof(callee)), "isdefined") ? true : call
    elseif target isa Link
        call.args[2] = Link(target.number, :module)
    else
        call.args[2] = target.mod
        callee === Core.get_binding_type && push!(rewriter.assigned, name)
    end
    return call
end

"A global method in a `let` has the block's variables in its code, and they can change."
function rewrite_captured(rewriter::Rewriter, @nospecialize(value))::Link
    (; owner, captured) = rewriter
    name = Symbol("captured by $(owner.name) ($(length(captured) + 1))")
    variable = get!(captured, value, Variable(owner.mod, name, value))
    return Link(use!(rewriter.uses, variable), :global)
end

is_syntax(@nospecialize(value)) = value isa Union{Expr,GlobalRef,QuoteNode}

function rewrite(rewriter::Rewriter, @nospecialize(node), code::Vector{Any})
    if node isa GlobalRef
        return rewrite_global(rewriter, node.mod, node.name)
    elseif node isa Core.Box
        return rewrite_captured(rewriter, node)
    elseif node isa QuoteNode && !is_syntax(node.value) && !is_unchanging(node.value)
        return rewrite_captured(rewriter, node.value)
    elseif node isa Core.ReturnNode && isdefined(node, :val)
        return Core.ReturnNode(rewrite(rewriter, node.val, code))
    elseif node isa Core.GotoIfNot
        return Core.GotoIfNot(rewrite(rewriter, node.cond, code), node.dest)
    elseif node isa Expr
        expression = Expr(node.head)
        expression.args = Any[rewrite(rewriter, argument, code) for argument in node.args]
        node.head === :call && return rewrite_call(rewriter, expression, code)
        node.head === :isdefined && expression.args[1] isa QuoteNode && return true
        return expression
    end
    return node
end

function rewrite_code(rewriter::Rewriter, statements::Vector{Any})::Vector{Any}
    code = copy(statements)
    for index in eachindex(code)
        code[index] = rewrite(rewriter, code[index], code)
    end
    return code
end

# A module of Main that is used as a value stands for the worker's Main.
function Serialization.serialize(coder::Coder, mod::Module)
    written = coder.links isa Uses && travels(mod) ? Main : mod
    return @invoke serialize(coder::AbstractSerializer, written::Module)
end
