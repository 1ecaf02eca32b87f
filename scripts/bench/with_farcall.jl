# Usage: julia with_farcall.jl WORKERS CALLS. Farcall's side of peers/with_julia*.jl.
using Farcall

const WORKERS, CALLS = parse.(Int, ARGS)

report(name, figure) = (println(name, " ", figure); flush(stdout))

const pool = Farcall.Pool(workers=WORKERS, launcher="local", device="cpu", threads=1)
@assert fetch(Farcall.submit(+, pool, 41, 1)) == 42
report("first", 0)

do_nothing() = nothing
successor(number) = number + 1
call() = @assert fetch(Farcall.submit(do_nothing, pool)) === nothing

function trip(count)
    times = sort([@elapsed call() for _ in 1:count])
    times[count ÷ 2 + 1]
end

function rate(calls)
    seconds = @elapsed results = Farcall.pmap(successor, pool, 1:calls)
    @assert results == 2:calls + 1
    calls / seconds
end

Farcall.everywhere(pool, :(1 + 1))  # so that each worker's Julia has started
trip(100), rate(CALLS ÷ 10)
report("trip", trip(CALLS ÷ 50))
report("rate", rate(CALLS))
