# Needs `farcall` on PATH. Arguments choose among the files, as in `julia runtests.jl errors`.
# With the stand-in driver on LD_LIBRARY_PATH and FARCALL_TEST_STANDIN set, it also runs gpu.jl.

using Farcall
using Test

push!(LOAD_PATH, joinpath(@__DIR__, "packages"))

const HAS_STANDIN = haskey(ENV, "FARCALL_TEST_STANDIN")
const pool = Farcall.Pool(workers=1, launcher="local", device=HAS_STANDIN ? "gpu" : "cpu")

# Each test's own function is new, and need not be compiled into these.
function remotely(@nospecialize(f), @nospecialize(arguments...))
    return fetch(Farcall.submit(f, pool, arguments...))
end

function thrown_by(@nospecialize(f))
    try
        f()
    catch exception
        return exception
    end
    return nothing
end

function failure_of(@nospecialize(f), @nospecialize(arguments...))
    return thrown_by(() -> remotely(f, arguments...))
end

"A function for a worker, which says that it has begun and returns once the path exists."
function gate(path::String)
    touch("$path.reached")
    while !isfile(path)
        sleep(0.01)
    end
    return getpid()
end

function wait_until(predicate::Function)
    timedwait(predicate, 100; pollint=0.01) === :ok || error("waited in vain")
end

files = isempty(ARGS) ? ["code", "values", "jobs", "errors", "pools"] : copy(ARGS)
isempty(ARGS) && HAS_STANDIN && insert!(files, 2, "gpu")
@testset "Farcall" verbose = true begin
    @testset "$file" for file in files
        include("$file.jl")
    end
end
close(pool)
