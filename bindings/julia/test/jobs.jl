# Reductions, samples, plug-ins and commands.

const KERNEL = """
    #include <farcall/kernel.h>
    FARCALL_PARAMS(k);
    FARCALL_DATA(double, x);
    FARCALL_OUTPUTS(corner);
    FARCALL_TALLY(copied, 2, 3);
    FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
        out->corner = p->k * x.at[x.shape[1] - 1];
        for (int row = 0; row < 2; row++)
            for (int column = 0; column < 3; column++)
                farcall_add(out, copied, row * 3 + column, x.at[row * x.shape[1] + column]);
    }
    """

@testset "a reduction and its samples" begin
    result = fetch(Farcall.reduce(pool, "sum,max"; count=10, seed=42))
    samples = fetch(Farcall.sample(pool; count=10, seed=42))
    @test (result["sum"], result["max"]) == (Float64(sum(big, samples)), maximum(samples))
    @test (result.count, result.seed) == (10, 42)
end

@testset "data and tallies keep their indices" begin
    x = [1.0 2.0 3.0; 4.0 5.0 6.0]
    futures = Farcall.sweep(pool, "mean"; source=KERNEL, count=4, data=(x=x,), param=(k=1:2,))
    results = fetch.(futures)
    @test results[1]["copied"]["mean"] == x
    @test [(result.params["k"], result["corner"]["mean"]) for result in results] == [(1, 3), (2, 6)]
end

@testset "a plug-in" begin
    folder = mktempdir()
    source = joinpath(@__DIR__, "plugin.c")
    headers = joinpath(dirname(dirname(Farcall.libfarcall)), "include")
    run(`cc -shared -fPIC -I$headers $source -o $folder/libplugin.so`)
    @test fetch(Farcall.call(pool, "$folder/libplugin.so:second", [1.0 2.0; 3.0 4.0])) == 2
end

@testset "commands" begin
    folder = realpath(mktempdir())
    command = addenv(Cmd(`sh -c 'echo $PWD $WORD'`; dir=folder), "WORD" => "a b")
    @test fetch(Farcall.exec(pool, command))["stdout"] == "$folder a b\n"
    failure = thrown_by(() -> fetch(Farcall.exec(pool, `sh -c 'echo no >&2; exit 3'`)))
    @test failure.code == :task_failed
    @test (failure.output["exit"], failure.output["stderr"]) == (3, "no\n")
    @test fetch(Farcall.exec(pool, ignorestatus(`sh -c 'exit 3'`)))["exit"] == 3
end
