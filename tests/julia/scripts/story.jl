# Usage: julia story.jl GATE. Runs on the login host, with the look-alike of CUDA.jl on the nodes.
using Farcall

function held_sum(gate::String)
    total = sum(CUDA.rand(10))
    write("$gate.part", gethostname())
    mv("$gate.part", "$gate.reached"; force=true)
    while !isfile(gate)
        sleep(0.01)
    end
    return total
end

pool = Farcall.Pool(partition="gpu", device="gpu", workers=2, nodes=2)
Farcall.everywhere(pool, :(using CUDA))
total = fetch(Farcall.submit(held_sum, pool, ARGS[1]))
println(typeof(total), " ", 0 < total < 10)
try
    fetch(Farcall.submit(() -> CUDA.devices(), pool))
catch refusal
    println(sprint(showerror, refusal))
end
println(first(fetch(Farcall.devices(pool)))["device"])
has_driver = contains(read("/proc/self/maps", String), "libcuda")
println("on $(gethostname()), driver loaded: $has_driver")
close(pool)
