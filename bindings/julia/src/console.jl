# Shows what workers print, what commands stream, and the pool's notices.

const WARNING_LEVEL = 1
const PRINTED_LEVEL = 2

"Whichever task comes first shows what is waiting, so that a task's prints precede its result."
mutable struct Console
    const lock::ReentrantLock
    const notices::Handle
    output::Union{Owned,Nothing}  # once the pool is open
end

function Console(options::Owned)
    notices = @checked farcall_notices_new(options::Handle)::Handle
    return Console(ReentrantLock(), notices, nothing)
end

"Not before the pool has closed: finalizers also run when a signal ends Julia."
release(console::Console) = finalizer(unused -> free_notices(unused.notices), console)

# A notice may quote other programs, whose control characters must not reach a terminal.
is_harmless(character::Char) = !iscntrl(character) || character in "\n\t"

function show_notice(notice::Dict{String,Any})::Nothing
    text = notice["text"]::String
    if notice["level"] == PRINTED_LEVEL
        write(stdout, text * "\n")
    else
        safe = map(character -> is_harmless(character) ? character : '?', text)
        level = notice["level"] == WARNING_LEVEL ? "warning: " : ""
        write(stderr, "farcall: $level$safe\n")
    end
    return
end

function show_piece(piece::Dict{String,Any})::Nothing
    haskey(piece, "data") && write(piece["stream"] == "stdout" ? stdout : stderr, piece["data"])
    return
end

function show_each(show::Function, list::Handle)::Nothing
    list == C_NULL && return
    try
        foreach(show, take_value(list)::Vector{Any})
        flush(stdout)
    catch failure
        # A stream that has been closed must not cost any results.
        failure isa Union{Base.IOError,SystemError} || rethrow()
    end
    return
end

function show_waiting(console::Console)::Nothing
    @lock console.lock begin
        notices = @ccall libfarcall.farcall_notices_take(console.notices::Handle)::Handle
        show_each(show_notice, notices)
        output = console.output
        output === nothing && return
        pieces = @ccall libfarcall.farcall_output_next(output::Handle, 0.0::Cdouble)::Handle
        show_each(show_piece, pieces)
    end
end
