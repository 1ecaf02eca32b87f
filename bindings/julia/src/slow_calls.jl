# Calls the functions of the library that may wait, for a compiler or the network, on a thread of
# libuv's. Julia's other tasks go on meanwhile.

# Without the safe state, a garbage collection on any thread would wait for the call to end.
function call_gc_safe(callee::Handle, first::Handle, second::Handle, third::Handle)::Handle
    state = @ccall jl_gc_safe_enter()::Int8
    result = @ccall $callee(first::Handle, second::Handle, third::Handle)::Handle
    @ccall jl_gc_safe_leave(state::Int8)::Cvoid
    return result
end

function call_on_thread(name::Symbol, arguments::Vector{Handle})::Handle
    callee = Libdl.dlsym(Libdl.dlopen(libfarcall), name)
    first, second, third = push!(copy(arguments), C_NULL, C_NULL)
    caller = @cfunction(call_gc_safe, Handle, (Handle, Handle, Handle, Handle))
    return @threadcall(
        caller, Handle, (Handle, Handle, Handle, Handle), callee, first, second, third
    )
end

"Runs `f(arguments...)` to its end even if Ctrl-C ends the wait for it."
function uninterrupted(@nospecialize(f), @nospecialize(arguments...))
    task = Threads.@spawn disable_sigint(() -> Base.invokelatest(f, arguments...))
    try
        return fetch(task)
    catch failure
        failure isa TaskFailedException ? throw(task.result) : rethrow()
    end
end

function call_checked_on_thread(name::Symbol, owners::Vector{Owned})::Handle
    return checked() do error
        arguments = Handle[owner.handle for owner in owners]
        push!(arguments, Base.unsafe_convert(Ptr{Handle}, error))
        GC.@preserve owners error call_on_thread(name, arguments)
    end
end

"For a function that takes one or two handles and then an error, and returns a handle."
function call_slowly(name::Symbol, owners::Owned...)::Handle
    return uninterrupted(call_checked_on_thread, name, Owned[owners...])
end
