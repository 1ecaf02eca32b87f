# On the stand-in driver, with the look-alike of CUDA.jl in packages/. Only the workers load that.

Farcall.everywhere(pool, :(using CUDA))

struct Layer{W}
    weights::W
    name::String
end

@testset "the two calls" begin
    @test 0 < remotely(() -> sum(CUDA.rand(10)))::Float32 < 10
    refusal = failure_of(() -> CUDA.devices())
    @test (refusal.place, endswith(refusal.type, "DeviceIterator")) == ("result", true)
    @test only(fetch(Farcall.devices(pool)))["device"] == "gpu"
end

@testset "GPU arrays become Arrays wherever they are" begin
    found = remotely() do
        matrix = CuArray([1 2; 3 4])
        layer, row = Layer(matrix, "one"), view(matrix, 2, :)
        (; list=[matrix, matrix], named=Dict(:m => matrix), layer, row)
    end
    @test found.list::Vector{Matrix{Int}} == [[1 2; 3 4], [1 2; 3 4]]
    @test found.named isa Dict{Symbol,Matrix{Int}}
    @test found.layer::Layer{Matrix{Int}} === Layer(found.named[:m], "one")
    @test found.row == [3, 4]
    @test failure_of(() -> throw(DomainError(CuArray([1])))).exception.val == [1]
end

@testset "handles are refused" begin
    @test failure_of(() -> collect(CUDA.devices())).place == "result[1]"
    @test failure_of(() -> (1, CUDA.context())).place == "result[2]"
    @test failure_of(() -> Layer(CUDA.stream(), "")).place == "result.weights"
    @test failure_of(() -> [(at=pointer(CUDA.rand(1)), size=1)]).place == "result[1].at"
    @test failure_of(() -> CuArray([pointer(CUDA.rand(1))])).place == "result[1]"
    Farcall.everywhere(pool, :(struct Fixed; weights::CuArray{Float32,1}; end))
    @test contains(failure_of(() -> Fixed(CUDA.rand(1))).advice, "no room for an Array")
end

@testset "CUDA is not loaded for a result" begin
    failure = failure_of(() -> CUDA.check(Cint(2)))
    @test failure.exception === nothing && contains(failure.message, "CuError")
    @test contains(failure_of(() -> CUDA.CuError(2)).msg, "a type of CUDA")
    @test !any(package -> package.name == "CUDA", keys(Base.loaded_modules))
    @test !contains(read("/proc/self/maps", String), "libcuda")
end

@testset "a sticky error costs the function that caused it a new process" begin
    attempts = tempname()
    first_process = remotely(getpid)
    process = remotely() do
        isfile(attempts) || (touch(attempts); CUDA.launch_stray_kernel())
        getpid()
    end
    @test process != first_process
    @test remotely(() -> Array(CuArray([1]))) == [1]
end
