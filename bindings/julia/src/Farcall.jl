"""
Runs Julia functions, kernels and commands on a cluster's GPUs, from a host that has none.

    pool = Farcall.Pool(partition="a100", device="gpu", workers=4)
    Farcall.everywhere(pool, :(using CUDA))
    fetch(Farcall.submit(() -> sum(CUDA.rand(10)), pool))
    close(pool)

Nothing is exported, because `pmap` and `reduce` are Distributed's and Base's names too.
"""
module Farcall

using Base: @nospecializeinfer
using FileWatching: FDWatcher
using Libdl: Libdl
using Random: Random, Xoshiro
using SHA: sha256
using Serialization: Serialization, AbstractSerializer, deserialize, serialize

include("errors.jl")

# libfarcall
include("library.jl")
include("slow_calls.jl")
include("values.jl")
include("options.jl")

# How functions and values travel
include("host_values.jl")
include("coder.jl")
include("main_methods.jl")
include("lowered_code.jl")
include("definitions.jl")
include("packing.jl")
include("requests.jl")

# The caller's side
include("console.jl")
include("futures.jl")
include("pool.jl")
include("functions.jl")
include("jobs.jl")

# The worker's side
include("installing.jl")
include("running.jl")
include("driver.jl")
include("server.jl")

include("precompile.jl")

end
