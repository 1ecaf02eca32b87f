# Keywords as the library's options. The library knows the names and checks the values.

"A trailing _ spells the flags that are Julia's keywords, as in `for_=\"10m\"`."
flag_of(keyword::Symbol) = replace(rstrip(String(keyword), '_'), '_' => '-')

as_dense(@nospecialize(value)) = value isa AbstractArray{<:Real} ? DenseNumbers(value) : value

function setting_of(flag::String, @nospecialize(value))
    if flag == "data" && value isa Union{AbstractDict,NamedTuple}
        return Dict{String,Any}(string(name) => as_dense(item) for (name, item) in pairs(value))
    elseif value isa Cmd
        return Base.shell_escape_posixly(value)
    end
    return value
end

"A copy of `base`, or of the defaults, with these keywords set."
@nospecializeinfer function new_options(base::Union{Owned,Nothing}, keywords)::Owned
    @nospecialize keywords
    copied = @ccall libfarcall.farcall_options_copy(something(base, C_NULL)::Handle)::Handle
    options = Owned(free_options, copied, base)
    for (keyword, setting) in keywords
        set_option!(options, flag_of(keyword), setting)
    end
    return options
end

function set_option!(options::Owned, flag::String, @nospecialize(setting))::Nothing
    value = to_value(setting_of(flag, setting))
    @checked farcall_options_set_value(options::Handle, flag::Cstring, value::Handle)::Bool
    finalize(value)
    return
end

function has_option(options::Owned, flag::String)::Bool
    return C_NULL != @ccall libfarcall.farcall_options_get(options::Handle, flag::Cstring)::Handle
end

# By the headings of the command's help. The library passes over what does not concern a job.
const POOL_GROUPS = r"^(Pool|Workers|Slurm|Your site)"
const REDUCTION_GROUPS = r"^(Samples|Compiling|Reduction)"
const FLAG_GROUPS = Dict{String,String}()
const FLAG_GROUPS_LOCK = ReentrantLock()

function group_of(flag::String)::String
    @lock FLAG_GROUPS_LOCK begin
        if isempty(FLAG_GROUPS)
            described = @ccall libfarcall.farcall_options_describe(C_NULL::Cstring)::Handle
            for option in take_value(described)
                FLAG_GROUPS[option["name"]] = option["group"]
            end
        end
        return get(FLAG_GROUPS, flag, "")
    end
end

function refuse_keywords(@nospecialize(keywords), groups::Regex, reason::String)::Nothing
    for (keyword, _) in keywords
        is_misplaced = contains(group_of(flag_of(keyword)), groups)
        is_misplaced && throw(Error(:bad_input, "`$keyword` $reason"))
    end
end
