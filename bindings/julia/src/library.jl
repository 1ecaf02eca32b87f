# Finds libfarcall at its first use, and has the conventions for calling it.

const Handle = Ptr{Cvoid}
const LIBRARY_FILE = "libfarcall.so.0"
const HOW_TO_INSTALL =
    "Run `make install` or `pip install .` in Farcall's source, and put `farcall` on PATH. " *
    "Or set FARCALL_LIBRARY to the path of $LIBRARY_FILE"

libfarcall::String = ""

entries_of(folder::String) = isdir(folder) ? readdir(folder; join=true) : String[]

"The folders that may hold the library of the `farcall` in `prefix/bin`."
function library_folders(prefix::String)::Vector{String}
    roots = [joinpath(prefix, "lib"), joinpath(prefix, "lib64")]
    folders = copy(roots)
    # From pip, `farcall` is a script, and the real installation is inside the Python package.
    for root in roots, python in entries_of(root), site in ("site-packages", "dist-packages")
        if startswith(basename(python), "python3")
            push!(folders, joinpath(python, site, "farcall", "native", "lib"))
        end
    end
    return folders
end

function find_library()::String
    named = get(ENV, "FARCALL_LIBRARY", "")
    if !isempty(named)
        isfile(named) || throw(Error(:bad_input, "FARCALL_LIBRARY='$named' is not a file"))
        return abspath(named)
    end
    command = Sys.which("farcall")
    if command === nothing
        throw(Error(:launch_failed, "there is no `farcall` on PATH. $HOW_TO_INSTALL"))
    end
    for folder in library_folders(dirname(dirname(realpath(command))))
        path = joinpath(folder, LIBRARY_FILE)
        isfile(path) && return path
    end
    throw(Error(:launch_failed, "$command has no $LIBRARY_FILE beside it. $HOW_TO_INSTALL"))
end

function load_library()::Nothing
    isempty(libfarcall) || return
    path = find_library()
    # DEEPBIND, or the library would call Julia's own libuv, whose structures differ.
    library = Libdl.dlopen(path, Libdl.RTLD_NOW | Libdl.RTLD_DEEPBIND)
    if Libdl.dlsym(library, :farcall_job_interpret; throw_error=false) === nothing
        throw(Error(:launch_failed, "$path is too old for this package. $HOW_TO_INSTALL"))
    end
    global libfarcall = path
    return
end

"Frees the library's error."
function take_error(error::Handle, @nospecialize(output=nothing))::Error
    error == C_NULL && return Error(:no_memory, "out of memory")
    status = @ccall libfarcall.farcall_error_status(error::Handle)::Cint
    code = unsafe_string(@ccall libfarcall.farcall_status_name(status::Cint)::Cstring)
    message = unsafe_string(@ccall libfarcall.farcall_error_message(error::Handle)::Cstring)
    @ccall libfarcall.farcall_error_free(error::Handle)::Cvoid
    return Error(Symbol(code), message, output)
end

"Gives `call` a place for an error, and throws that if it returns NULL or false."
function checked(call::F) where {F}
    error = Ref{Handle}(C_NULL)
    result = call(error)
    (result === C_NULL || result === false) && throw(take_error(error[]))
    return result
end

"As `@ccall`, for a function of the library whose last argument, which is left out, is an error."
macro checked(typed_call::Expr)
    call, returned = typed_call.args
    name, arguments... = call.args
    whole = :(libfarcall.$name($(arguments...), error::Ref{Handle})::$returned)
    return esc(:(checked(error -> @ccall $whole)))
end

"A handle that the garbage collector frees. `parent` is what must outlive it."
mutable struct Owned
    const handle::Handle
    const parent::Any

    function Owned(free::Function, handle::Handle, @nospecialize(parent=nothing))
        handle == C_NULL && throw(OutOfMemoryError())
        return finalizer(owned -> free(owned.handle), new(handle, parent))
    end
end

Base.unsafe_convert(::Type{Handle}, owned::Owned) = owned.handle

free_blob(blob::Handle) = @ccall libfarcall.farcall_blob_free(blob::Handle)::Cvoid
free_job(job::Handle) = @ccall libfarcall.farcall_job_free(job::Handle)::Cvoid
free_notices(notices::Handle) = @ccall libfarcall.farcall_notices_free(notices::Handle)::Cvoid
free_options(options::Handle) = @ccall libfarcall.farcall_options_free(options::Handle)::Cvoid
free_output(output::Handle) = @ccall libfarcall.farcall_output_free(output::Handle)::Cvoid
free_sweep(sweep::Handle) = @ccall libfarcall.farcall_sweep_free(sweep::Handle)::Cvoid
free_value(value::Handle) = @ccall libfarcall.farcall_value_free(value::Handle)::Cvoid

function free_interpreter(interpreter::Handle)
    @ccall libfarcall.farcall_interpreter_free(interpreter::Handle)::Cvoid
end
