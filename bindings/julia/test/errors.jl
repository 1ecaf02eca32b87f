struct Mistake <: Exception
    size::Int
end
Base.showerror(io::IO, mistake::Mistake) = print(io, "a mistake of size ", mistake.size)

const THROWING_LINE = @__LINE__() + 1
@noinline make_mistake(size::Int) = size == 3 ? throw(Mistake(size)) : size

@generated size_of(value) = sizeof(value)
running_task = current_task()

@testset "an exception comes with the worker's backtrace" begin
    failure = thrown_by(() -> Farcall.pmap(make_mistake, pool, 1:5))
    @test failure isa Farcall.RemoteError && failure.exception === Mistake(3)
    text = sprint(showerror, failure)
    @test contains(text, "a mistake of size 3")
    @test contains(text, "make_mistake(size::Int64)") && contains(text, "errors.jl:$THROWING_LINE")
    @test !contains(text, "running.jl")
end

@testset "what cannot travel is named" begin
    @test contains(failure_of(() -> size_of(1)).msg, "`size_of` at ")
    @test contains(failure_of(() -> running_task).msg, "the global running_task")
    @test remotely(make_mistake, 1) == 1
end

@testset "bad options" begin
    @test_throws r"Farcall.Error: .*partiton" Farcall.Pool(partiton="a100")
    @test_throws r"Farcall.Error: .*timeout" Farcall.submit(getpid, pool; timeout="soon")
    @test_throws r"not a Regex" Farcall.submit(getpid, pool; timeout=r"1")
    @test_throws r"Farcall.Error: .*average" Farcall.reduce(pool, "average"; count=1)
    @test_throws "`device` is for the whole pool" Farcall.submit(getpid, pool; device="gpu")
    @test_throws "`workers` is for the whole pool" Farcall.exec(pool, `true`; workers=2)
    @test_throws "`seed` is not for a function" Farcall.pmap(abs, pool, [1]; seed=1)
    @test_throws "`output` is not for a function" Farcall.submit(getpid, pool; output="pid.npy")
    @test remotely(abs, -1) == fetch(Farcall.submit(abs, pool, -1; retries=1, env=(A=1,), on=0))
    @test_throws "`env`" Farcall.Pool(julia=addenv(`julia`, "A" => "1"))
    @test thrown_by(() -> Farcall.attach("absent-$(getpid())")).code == :unreachable
end

@testset "finding the library" begin
    prefix = realpath(mktempdir())
    find() = withenv(Farcall.find_library, "PATH" => "$prefix/bin", "FARCALL_LIBRARY" => nothing)
    @test_throws r"no `farcall` on PATH.*make install" find()
    chmod(touch(joinpath(mkpath("$prefix/bin"), "farcall")), 0o755)
    @test_throws r"has no libfarcall.so.0 beside it" find()
    for folder in ("lib/python3.12/site-packages/farcall/native/lib", "lib")
        library = touch(joinpath(mkpath("$prefix/$folder"), "libfarcall.so.0"))
        @test find() == library
    end
    named = touch("$prefix/elsewhere.so")
    @test withenv(Farcall.find_library, "FARCALL_LIBRARY" => named) == named
    @test_throws "is not a file" withenv(Farcall.find_library, "FARCALL_LIBRARY" => prefix)
end
