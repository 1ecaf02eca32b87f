# Only host values travel. gpu.jl has the cases that need a driver.

using Serialization: Serialization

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

struct Mapped
    start::Ptr{UInt8}
end
Serialization.serialize(::Serialization.Serializer, ::Mapped) = error("for files only")

@testset "nor does one pass in what Serialization writes in its own way" begin
    @test failure_of(() -> :(f($C_NULL))).place == "result.args[2]"
    @test failure_of(() -> (task = @async [C_NULL]; wait(task); task)).place == "result.result[1]"
    @test failure_of(() -> [Mapped(C_NULL)]).place == "result[1].start"
end

@testset "the padding in an array does not count for a journal" begin
    as_pairs(bytes) = copy(unsafe_wrap(Array, Ptr{Tuple{Bool,Int}}(pointer(bytes)), 2))
    function packed_over(filler::UInt8)
        bytes = fill(filler, 32)
        bytes[[1, 17]] .= 1
        bytes[[9:16; 25:32]] .= 0
        return Farcall.pack((GC.@preserve bytes as_pairs(bytes)), "it").bytes
    end
    @test packed_over(0x00) == packed_over(0xff)
    rows = [(flag=true, inner=(Int8(-1), -2.5), last=Int16(-3))]
    @test remotely(identity, (rows, rows)) == (rows, rows)
end
