# Usage: julia warm.jl ANSWER. Prints the worker's process, the address of `fixed`, and ANSWER.
using Farcall

fixed() = getpid(), UInt(pointer_from_objref(typeof(fixed).name))
@eval answer() = $(ARGS[1])

Farcall.attach() do pool
    Farcall.everywhere(pool, :(setting = $(ARGS[1])))
    println(fetch(Farcall.submit(fixed, pool)))
    println(fetch(Farcall.submit(() -> answer() * " " * setting, pool)))
end
