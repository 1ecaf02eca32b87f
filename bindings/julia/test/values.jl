# Only host values travel. gpu.jl has the cases that need a driver.

struct Span
    start::Ptr{UInt8}
    length::Int
end

@testset "values that hold pointers of their own travel" begin
    values = Any[big(2)^100, big"1.5", r"a+", Set([1]), view([1, 2, 3], 2:3)]
    push!(values, :(a + b), Int, Base, 1:3, missing)
    @test isequal(remotely(identity, values), values)
    @test String(take!(remotely(() -> (io = IOBuffer(); write(io, "text"); io)))) == "text"
    shared = remotely(() -> (list = Any[1]; push!(list, list); (list, list)))
    @test shared[1] === shared[2] === shared[1][2]
    large = rand(1_000_000)
    @test remotely(reverse, large) == reverse(large)
end

@testset "a pointer is refused, with its place" begin
    refusal = failure_of(() -> (ok=1, found=Dict("a" => Any[0, Ref(C_NULL)])))
    @test refusal isa Farcall.DeviceHandleError
    @test refusal.place == "result.found[\"a\"][2].x"
    @test contains(sprint(showerror, refusal), "Farcall.devices")
    # Serialization would write these whole, past any hook on their elements.
    @test failure_of(() -> fill(Span(Ptr{UInt8}(8), 1), 2, 2)).place == "result[1, 1].start"
    @test failure_of(identity, [C_NULL]).place == "arguments[1][1]"
    @test failure_of(() -> pool).place == "the global pool"
end
