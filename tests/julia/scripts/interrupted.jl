# Is sent Ctrl-C three times: during a pmap, during a sleep, and when that ends the script.
using Farcall

hang(_) = (println("running"); sleep(1000))

function until_interrupted(f::Function)
    try
        f()
    catch exception
        println(typeof(exception))
    end
end

Base.exit_on_sigint(false)  # as in the REPL
pool = Farcall.Pool(workers=1, device="cpu")
until_interrupted(() -> Farcall.pmap(hang, pool, 1:3))
future = Farcall.submit(hang, pool, 0)
until_interrupted(() -> sleep(1000))  # the pool's own task has run last, to print
Farcall.cancel(future)
Base.exit_on_sigint(true)
fetch(Farcall.exec(pool, `sh -c 'echo $$; exec sleep 1000'`; stream=true))
