# Usage: julia start.jl VERSION DEPOT_PATH LOAD_PATH
#
# The program that an executor runs as its Julia interpreter. It is no part of the module, so that a
# Julia that cannot load the package can still say why. It defines nothing in Main.

let (version, depots, load_path) = ARGS
    function refuse(reason::String)
        failure = UInt32(18)
        channel = fdio(3)
        write(channel, failure, UInt32(sizeof(reason)), UInt64(0), reason)
        flush(channel)
        exit(1)
    end

    # Functions travel as lowered code, which any release may change.
    if version != string(VERSION)
        refuse(
            "its Julia is $VERSION ($(Sys.BINDIR)), and the caller's is $version. " *
            "Load the same on the nodes, or name it with Pool(julia=...)",
        )
    end
    copy!(DEPOT_PATH, split(depots, ':'))
    copy!(LOAD_PATH, split(load_path, ':'))
    empty!(ARGS)
    package = try
        Base.require(Base.PkgId(Base.UUID("1d4b2186-86a0-4887-9c6f-0e50eaeeca93"), "Farcall"))
    catch failure
        refuse("its Julia cannot load Farcall: $(first(sprint(showerror, failure), 2000))")
    end
    Base.invokelatest(() -> package.serve())
end
