# What Main defines travels by itself.

using Random: seed!
using Shapes

abstract type Animal end
struct Dog{T<:Real} <: Animal
    weight::T
end
Base.@kwdef mutable struct Node
    const label::Symbol = :leaf
    next::Union{Node,Nothing} = nothing
end
mutable struct Counter
    @atomic visits::Int
end
struct Even
    value::Int
    Even(value::Int) = iseven(value) ? new(value) : throw(DomainError(value))
end
@enum Colour red green

Base.:+(one::Dog, other::Dog) = Dog(one.weight + other.weight)
Base.show(io::IO, ::Animal) = print(io, "an animal")
(dog::Dog)(meals::Int) = dog.weight + meals

is_even(number::Int) = number == 0 || is_odd(number - 1)
is_odd(number::Int) = number != 0 && is_even(number - 1)

function scaled(values::Vector{<:Real}, rest::Vararg{Int,2}; by::Int=2)
    return [by * value + sum(rest) for value in values]
end

module Model
const DEPTH = 3
width = 4
module Inner
factor = 2
twice(number) = factor * number
end
size() = Inner.twice(DEPTH * width)
end

module Inner
factor = 7
end

@testset "functions and closures" begin
    offset = 10
    @test remotely(number -> number + offset, 1) == 11
    @test remotely(is_even, 10)
    @test remotely(() -> (scaled([1, 2], 1, 1), scaled([1.0], 0, 1; by=5))) == ([4, 6], [6.0])
    @test remotely(() -> Model.size() + Model.Inner.twice(1) + Main.Model.width) == 30
    @test remotely(() -> (Inner.factor, Model.Inner.factor)) == (7, 2)
    @test remotely(() -> @ccall abs((-3)::Cint)::Cint) == 3
    @test remotely(number -> (other -> number + other), 1)(2) == 3
    @test remotely(getpid) != getpid()
end

@testset "types, with the methods that they add to Base" begin
    @test remotely(sum, [Dog(1), Dog(2)]) === Dog(3)
    @test remotely(Dog(1.5), 2) == 3.5
    @test remotely(repr, Dog(1)) == "an animal"
    @test remotely(() -> (string(green), Colour(0))) == ("green", red)
    @test failure_of(Even, 3).exception == DomainError(3)
    ring = remotely() do
        node = Node(label=:ring)
        node.next = node
    end
    @test ring isa Node && ring.next === ring
    @test remotely(counter -> (@atomic counter.visits += 1), Counter(1)) == 2
end

@testset "packages are loaded when they are needed" begin
    @test remotely(side -> area(Shapes.Square(side)), 3) == 9
    @test remotely(() -> (VERSION, Base.active_project())) == (VERSION, Base.active_project())
end

rate = 2
const TABLE = collect(1:10_000)
const STEP = 5
cost(index) = rate * TABLE[index] + STEP
bump() = (global rate += 1; TABLE[1] += 1; rate + TABLE[1])

@testset "globals have the values of the moment" begin
    before = Farcall.submit(cost, pool, 1)
    global rate = 3
    TABLE[1] = 100
    @test (fetch(before), remotely(cost, 1)) == (7, 305)
    @test (remotely(bump), remotely(bump), rate) == (105, 105, 3)
    @test remotely(() -> Base.return_types(() -> TABLE[STEP])) == [Int]
end

let table = [1, 2], count = 0
    global look_up(index) = table[index]
    global store(index, value) = (table[index] = value)
    global take_number() = (count += 1)
end

@testset "so have the variables that a method has captured" begin
    @test remotely(look_up, 1) == 1
    store(1, 50)
    @test remotely(look_up, 1) == 50
    @test remotely(() -> (store(2, 7); look_up(2))) == 7
    @test (remotely(take_number), remotely(take_number)) == (1, 1)
end

@testset "and the script's arguments" begin
    push!(ARGS, "last")
    @test remotely(() -> copy(ARGS)) == ARGS
    pop!(ARGS)
end

inner() = :old
outer() = inner()
untouched() = :same
late() = @isdefined(defined_later) ? defined_later : :undefined
type_id(f) = objectid(parentmodule(f)), UInt(pointer_from_objref(typeof(f).name))
before = remotely(() -> (outer(), late(), type_id(untouched)))
inner() = :new
middle = remotely(late)
defined_later = :defined

@testset "a redefinition takes effect, and the rest stays compiled" begin
    @test before[1:2] == (:old, :undefined) && middle == :undefined
    @test remotely(late) == :defined
    @test remotely(() -> (outer(), type_id(untouched))) == (:new, before[3])
end

@static if VERSION >= v"1.12"
    struct Box
        side::Int
    end
    old_box = remotely(Box, 1)
    struct Box
        side::Int
        height::Int
    end
    @testset "a struct may change" begin
        @test remotely(box -> (box, Box(box.side, 2)), old_box) === (old_box, Box(1, 2))
    end
end

@testset "everywhere" begin
    Farcall.everywhere(pool, quote
        using Shapes: Square
        calls = $(cost)(2)
    end)
    count_call() = (global calls += 1)
    @test (remotely(count_call), remotely(count_call)) == (12, 13)
    @test !isdefined(Main, :calls)
    @test thrown_by(() -> Farcall.everywhere(pool, :(error("a typo")))).exception.msg == "a typo"
    @test remotely(count_call) == 14
end

Farcall.everywhere(pool, quote
    struct Range; high::Int; low::Int; end
    struct Alike; value::Int; end
    make_range() = Range(9, 1)
    make_alike() = Alike(1)
end)
struct Range
    low::Int
    high::Int
end
struct Alike
    value::Int
end

@testset "a type of the workers' is taken for the caller's only if it has the same fields" begin
    @test remotely(() -> make_alike()) === Alike(1)
    @test_throws "Range has other fields" remotely(() -> [make_range()])
end

@testset "a module that is loaded again has new types" begin
    reload() = redirect_stderr(() -> @eval(module Reloaded struct Mark end end), devnull)
    old, new = (Base.invokelatest(mod -> mod.Mark(), reload()) for _ in 1:2)
    @test [remotely(identity, mark) for mark in (old, new, old, new)] == [old, new, old, new]
end

@testset "a seed lasts for its own call" begin
    draws = [(remotely(seed!, 1); remotely(rand)) for _ in 1:2]
    @test draws[1] != draws[2]
    @test remotely(() -> (seed!(1); rand())) == (seed!(1); rand())
end

@testset "pmap" begin
    @test Farcall.pmap(cost, pool, [2 3; 4 5]) == [11 14; 17 20]
    @test Farcall.pmap(+, pool, 1:1000, 1001:2000)::Vector{Int} == 1002:2:3000
    @test isempty(Farcall.pmap(cost, pool, Int[]))
    @test fetch.(Farcall.submit.(abs, pool, [1, -2])) == [1, 2]
end
