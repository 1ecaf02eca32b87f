# Usage: julia with_julia_pmap.jl WORKERS CALLS. Distributed's pmap, with a message for each call.
using Distributed

const WORKERS, CALLS = parse.(Int, ARGS)

addprocs(WORKERS; restrict = true, topology = :master_worker, exeflags = "--startup-file=no")
@everywhere successor(number) = number + 1

function rate(calls)
    seconds = @elapsed results = pmap(successor, 1:calls)
    @assert results == 2:calls + 1
    calls / seconds
end

rate(CALLS ÷ 10)
println("rate ", rate(CALLS))
