# Waiting, printing, cancelling and closing. This closes the pool, so it comes last.

@testset "other tasks run while one waits, and prints arrive live" begin
    path, printed = tempname(), tempname()
    open(printed, "w") do file
        redirect_stdout(file) do
            future = Farcall.submit(() -> (println("begun"); gate(path); println("ended")), pool)
            opener = @async begin
                wait_until(() -> contains(read(printed, String), "begun"))
                was_ready = isready(future)
                touch(path)
                was_ready
            end
            wait(future)
            @test read(printed, String) == "[0] begun\n[0] ended\n"
            @test !fetch(opener) && isready(future)
        end
    end
end

@testset "many tasks share a pool" begin
    tasks = [Threads.@spawn remotely(-, number) for number in 1:200]
    @test fetch.(tasks) == -(1:200)
    tasks = [Threads.@spawn fetch(Farcall.exec(pool, `echo $number`))["stdout"] for number in 1:8]
    @test fetch.(tasks) == ["$number\n" for number in 1:8]
end

@testset "a cancel ends a running call, and the next process is set up again" begin
    Farcall.everywhere(pool, :(prepared_in = getpid()))
    path = tempname()
    future = Farcall.submit(gate, pool, path)
    wait_until(() -> isfile("$path.reached"))
    Farcall.cancel(pool)
    @test thrown_by(() -> fetch(future)).code == :cancelled
    @test repr(future) == "Farcall.Future(cancelled)"
    @test remotely(() -> prepared_in == getpid())
end

@testset "needs and ranks" begin
    Farcall.Pool(workers=2, launcher="local", device="cpu", threads=1) do pair
        place() = (ENV["RANK"], ENV["WORLD_SIZE"])
        @test fetch(Farcall.submit(place, pair; ranks=2)) == [("0", "2"), ("1", "2")]
        threads() = ENV["OMP_NUM_THREADS"]
        @test fetch(Farcall.submit(threads, pair; needs=(cpus=2,))) == "2"
        @test_throws "GPU" fetch(Farcall.submit(threads, pair; needs=(gpus=3,)))
    end
end

@testset "a time-out" begin
    future = Farcall.submit(gate, pool, tempname(); timeout=0.2)
    @test thrown_by(() -> fetch(future)).code == :timed_out
end

@testset "closing cancels what is left, and keeps what is done" begin
    done = wait(Farcall.exec(pool, `echo kept`))
    left = Farcall.exec(pool, `sleep 1000`)
    close(pool)
    @test thrown_by(() -> fetch(left)).code == :cancelled
    @test fetch(done)["stdout"] == "kept\n"
    @test_throws "the pool is closed" Farcall.submit(getpid, pool)
    @test !isopen(Farcall.Pool(identity; workers=1, launcher="local", device="cpu"))
end
