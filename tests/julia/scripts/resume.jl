# Usage: julia resume.jl FOLDER. Each call that runs adds a line to FOLDER/log.
using Farcall

struct Outcome{T<:Real}
    value::T
end

factor = 10
add_line(folder, text) = open(log -> println(log, text), joinpath(folder, "log"), "a")

function work(folder::String, numbers::Vector{<:Real})
    add_line(folder, numbers[1])
    return Outcome(sum(number -> factor * number, numbers))
end

Farcall.Pool(workers=1, device="cpu", journal=joinpath(ARGS[1], "journal")) do pool
    Farcall.everywhere(pool, quote
        offset = @something nothing 1
    end)
    folder = ARGS[1]
    results = Farcall.pmap(pool, 1:3) do number
        number == 3 && !isfile(joinpath(folder, "mended")) && error("not yet")
        work(folder, [number, offset])
    end
    println([outcome.value for outcome::Outcome in results])
end
