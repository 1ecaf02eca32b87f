"""The rows about bulk: large arrays, long reductions, and what `farcall bench` measures."""

from functools import partial

from report import GB_RATE, MILLIONS, TIMES, Report, ratios
from rig import (
    FARCALL,
    PROGRAMS,
    Settings,
    Side,
    cost_of,
    figures_of,
    local_pool,
    reply_of,
    require,
    take_turns,
)
from tasks import calls

STREAMS = ("Work, one core", "Path", "Samples", "Baseline", "Ratio")
ON_AVX512 = "One core with AVX-512, "
LEADS = {"uniform f32 sum": 30, "normal f32 sum": 25, "uniform f64 sum": 12, "normal f64 sum": 12}
CURAND_ENGINE = "uniform f32 sum, --engine curand"
NPY_HEADER_BYTES = 128


def array(settings: Settings, report: Report) -> None:
    size = settings.size(256 << 20, 4 << 20)
    runs = take_turns(
        settings.rounds,
        {
            "farcall": partial(figures_of, *calls(1, "array", size)),
            "cipher": partial(figures_of, PROGRAMS / "floors", "cipher", size),
        },
    )
    ours, cipher = runs["farcall"]["bytes"], runs["cipher"]["bytes"]
    measure = f"An array of {size >> 20:,} MiB coming back"
    other = f"one core encrypting: {GB_RATE(cipher)}"
    report.compare(measure, GB_RATE(ours), other, ratios(ours, cipher), "as fast", 0.5)


def sample(settings: Settings, report: Report) -> None:
    size, path = settings.size(1 << 30, 4 << 20), settings.folder / "samples.npy"

    def with_farcall() -> dict[str, float]:
        job = ["sample", "-o", path, "--count", size // 4, *local_pool()]
        seconds = cost_of(FARCALL, *job, into=settings.output).seconds
        require(path.stat().st_size == NPY_HEADER_BYTES + size, "the file has a wrong size")
        path.unlink()
        return {"bytes": size / seconds}

    with_disk = partial(figures_of, PROGRAMS / "floors", "disk", size)

    def on_used_memory(measure: Side) -> dict[str, float]:
        """A virtual machine pays dearly for memory that has lain free for a few seconds."""
        with_disk()
        return measure()

    sides = {
        "farcall": partial(on_used_memory, with_farcall),
        "disk": partial(on_used_memory, with_disk),
        "cipher": partial(figures_of, PROGRAMS / "floors", "cipher", size),
    }
    runs = take_turns(settings.rounds, sides)
    ours, disk, cipher = (runs[name]["bytes"] for name in sides)
    slower = [min(pair) for pair in zip(disk, cipher)]
    measure = f"`sample` of {size >> 20:,} MiB, whole process"
    other = f"the slower of the disk, {GB_RATE(disk)}, and one core encrypting, {GB_RATE(cipher)}"
    report.compare(measure, GB_RATE(ours), other, ratios(ours, slower), "as fast", 0.5)


def scaling(settings: Settings, report: Report) -> None:
    count, sums = settings.size(4 * 10**9, 10**6), set()

    def measure(workers: int) -> dict[str, float]:
        reply = reply_of("reduce", "sum", "--dist=normal", "--count", count, *local_pool(workers))
        sums.add(reply["result"]["sum"])
        return {"rate": count / reply["seconds"]}

    runs = take_turns(settings.rounds, {"one": partial(measure, 1), "two": partial(measure, 2)})
    require(len(sums) == 1, f"one job gave the sums {sums}")
    one, two = runs["one"]["rate"], runs["two"]["rate"]
    title, other = "A long reduction on two workers", f"one worker: {MILLIONS(one)}"
    report.compare(title, MILLIONS(two), other, ratios(two, one), "as fast", 1.9)


def streams(settings: Settings, report: Report) -> None:
    replies = [reply_of("bench", *local_pool(1))["rows"] for _ in range(settings.rounds)]
    judged = set()
    for runs in zip(*replies):
        work, path = runs[0]["work"], runs[0]["path"]
        rates, baselines, leads = (
            [run[key] for run in runs if key in run] for key in ("rate", "baseline_rate", "ratio")
        )
        if not leads:
            report.add(STREAMS, work, path, MILLIONS(rates), runs[0]["baseline"], "")
        elif work == CURAND_ENGINE:
            measure = "`--engine curand`, one core"
            other = f"generate, then sum: {MILLIONS(baselines)}"
            report.compare(measure, MILLIONS(rates), other, leads, "as fast", 0.8)
        elif path == "avx512" and work in LEADS:
            measure, other = ON_AVX512 + work, f"cuRAND: {MILLIONS(baselines)}"
            report.compare(measure, MILLIONS(rates), other, leads, "as fast", LEADS[work])
            judged.add(work)
        else:
            report.add(STREAMS, work, path, MILLIONS(rates), MILLIONS(baselines), TIMES(leads))
    for work in (work for work in LEADS if work not in judged):
        report.judge(ON_AVX512 + work, "needs AVX-512 and cuRAND", f"{LEADS[work]}× as fast", None)
