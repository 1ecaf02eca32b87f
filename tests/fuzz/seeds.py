"""For each fuzz target, valid inputs to start from and words to insert."""

import re
import struct
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

NUMBERS = (
    "0 -1 0.5 1e9 2^62 1_000 0xff 1e308 -1e308 5e-324 nan inf 4294967295 4294967296 "
    "9223372036854775807 9223372036854775808 18446744073709551615 18446744073709551616"
)
MARKS = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", "\r\n", "\\\n", "\u00a0", "\u201c", "\x1a"]


def option_names():
    table = (ROOT / "launcher/options/table.inc").read_text()
    names = re.findall(r'^FC_OPTION\(\w+, "([a-z-]+)"', table, re.MULTILINE)
    assert "count" in names
    return names


def extension(kind, data):
    return struct.pack(">BHB", 0xC8, len(data), kind) + data


def array(dtype, letter, *items):
    return extension(2, struct.pack(f"<BBQ{len(items)}{letter}", dtype, 1, len(items), *items))


class Packed(bytes):
    """Bytes that are msgpack already."""


def pack(value):
    """As msgpack, for values of under 16 items, and text of under 256 bytes."""
    if isinstance(value, Packed):
        return value
    if value is None or isinstance(value, bool):
        return {None: b"\xc0", False: b"\xc2", True: b"\xc3"}[value]
    if isinstance(value, int):
        return bytes([value]) if 0 <= value < 128 else struct.pack(">Bq", 0xD3, value)
    if isinstance(value, float):
        return struct.pack(">Bd", 0xCB, value)
    if isinstance(value, str):
        return bytes([0xD9, len(value.encode())]) + value.encode()
    if isinstance(value, bytes):
        return struct.pack(">BH", 0xC5, len(value)) + value
    if isinstance(value, list):
        return bytes([0x90 + len(value)]) + b"".join(map(pack, value))
    return bytes([0x80 + len(value)]) + b"".join(pack(k) + pack(v) for k, v in value.items())


def trailing(size):
    return Packed(extension(4, struct.pack("<Q", size)))


MIXED = [None, True, -5, 0.1, "é\n", b"a\0b\0", {"$float": []}, Packed(extension(1, b"\xff" * 8))]
SUMMARY = [
    Packed(array(7, "Q", 10, 0, 0x3FF << 52, 1, 2, 0, 0, 0, 2**64 - 1, 2**64 - 1, 0, 0)),
    Packed(array(4, "i", 67, 12345, 3)),
    Packed(array(4, "i", 67, -9, 2)),
    Packed(array(7, "Q", 4, 6)),
]
HEADERS = [b"\xdd\xff\xff\xff\xff", b"\xdf\x7f\xff\xff\xff", b"\x91" * 12, b"\xca\x7f\xc0\0\0"]


def wire():
    def message(kind, *body):
        encoded = pack([kind, 7, 1, 0, 2**40, 0, *body])
        return struct.pack("<I", len(encoded)) + encoded

    seeds = [
        f"farcall-ticket {'5a' * 32} 4 60001 10.0.0.1,fe80::1%ib0\n",
        bytes(3 * 76),
        message(2) + message(33, MIXED) + message(1, {"host": "n1", "pid": 9}),
        message(48, [trailing(9), trailing(3)]) + b"123456789abc" + message(2),
        message(33, Packed(extension(2, struct.pack("<BBQQ", 8, 2, 2, 3)))) + bytes(24),
    ]
    return seeds, HEADERS


def values():
    one = 0x3FF << 52
    reduction = Packed(array(7, "Q", 1, 0, 7, 1, 0, 0, one, 31, 4, 0, one))
    kernel = [reduction, b"x", Packed(array(9, "d", 1, 2.5))]
    cells = [Packed(array(7, "Q", 0b101)), Packed(array(7, "Q", 1, 2, 3, 4))]
    measured = [10, [SUMMARY], [bytes(16)], *cells, Packed(array(7, "Q", *[0] * 96)), 5]
    seeds = [
        *map(pack, [MIXED, SUMMARY, measured, reduction, kernel, b"A=1\0B=\0", [trailing(20)]]),
        '{"a":[1,-2.5e3,"\\u00e9\\ud83d\\ude00\\u0000",null,true],"b":18446744073709551615}',
        '[{"$float":"nan"},{"$uint":"7"},{"$bytes":"AP8="},{"$map":{"$bytes":1}}]',
        '{"$array":{"dtype":"f32","shape":[2,1],"data":[0.1,{"$float":"-inf"}]}}',
        '{"id": 17, "args": [-0, 12.5E-3, "x", false, {}]}\r\n',
        '{"$array":{"dtype":"i8","data":[-128,127.0]}}',
    ]
    dtypes = [f'"{kind}{bits}"' for kind in "iuf" for bits in (8, 16, 32, 64)]
    return seeds, [*HEADERS, *NUMBERS.split(), *dtypes, "[" * 12, "]" * 12, '{"$map":', "\\u"]


def tasks():
    graph = (
        '{"id":"a","reduce":"mean,var","count":1e9,"dist":"normal","seed":"7","after":[3]}\n'
        "# a comment\n"
        '{"exec":["python",1.5],"env":{"A":"b"},"timeout":"10m","retries":2}\n'
        '{"id":"c1","exec":["x"],"after":["a",3]}\n'
    )
    seeds = [
        graph,
        graph.encode("utf-16"),
        graph[:90].encode("utf-32"),
        '{"id":1,"exec":["x"],"after":2}\r\n{"exec":["y"],"after":1}',
        '{"reduce":["sum","hist"],"count":10,"bins":"0:1:4","on":1}',
        '{"reduce":"mean","count":9,"expr":"a*u0","param":{"a":"1:3:1"}}',
        '{"reduce":"mean","until-stderr":0.1,"kernel":"k.c","param":["a=1","b=2,3"]}',
        '{"call":"./lib.so:fit","args":[1,"x"]}',
        '{"exec":["x"],"needs":{"gpus":0.5,"mem":"8G"},"ranks":4,"mpi":true,"priority":-1}',
        '{"exec":["x"],"needs":"gpus=2,cpus=3,time=1h"}',
        "run07\nrun08\n-\n3\nrun10\nrun9\n7\n-\n",
    ]
    return seeds, [*MARKS, *NUMBERS.split(), *(f',"{name}":' for name in option_names()), "null"]


def options():
    seeds = [
        *("2.5e9", "10^19", "1h30m", "-4:4:16", "0:1:0.1", "1,2,9:0:-3", "10k", "007,9-20:5"),
        "reduce mean,hist --count 1e6 --offset=2^40 --bins -1:1:8 --dist normal -j4 --chunk 9",
        "reduce mean --expr 'a*z0' --param a=1:2:0.5 --until-stderr 1e-3 --timeout 30s",
        "reduce sum --count 10 --generator xorwow --dtype f64 --seed 0xff",
        'exec --env A=1 -N 2-4 -t 1-12:00 --mem 16G --ports 60001-61000 -- sh -c "echo \\"a\\""',
        "-p a100 --gres gpu:2 # ours\n--setup 'module load\ncuda' \\\n --cuda-home ~/cuda\n--json",
        "#!/bin/sh\n#SBATCH -p a100 -n2 -J 'a b'\n#SBATCH --exclude n7 --nice\n--slurm-args=-v",
    ]
    return seeds, [*MARKS, *NUMBERS.split(), *(f" --{name} " for name in option_names())]


def slurm():
    seeds = [
        "12   |farcall|PENDING |1700000000|N/A|0|Priority|\n13_4|farcall|FAILED|1|2|256|NonZero|\n",
        "7|farcall|PENDING|N/A|N/A|1:9|QOSMaxWallDurationPerJobLimit|\n",
        "Welcome\nSubmitted batch job 123 on cluster west\n456;east\n",
        "srun: error: gpu1: tasks 0-1,4: Exited with exit code 3\n",
        "Configuration\nSrunPortRange           = 60001-61000\n",
        "JobId=5 JobName=a\n   JobState=RUNNING Reason=None\n"
        "     Nodes=g[08-10,12],r[1-2]n[1-2] CPU_IDs=0-3 Mem=40 GRES=gpu:a100:2(IDX:0,2),tmp:1G\n"
        "     Nodes=big CPU_IDs=0 GRES=gres/gpu(CNT:4),shard:2\n",
        "8|farcall|PENDING|N/A|N/A|0|PartitionTimeLimit|a,b|normal|east,west|1-02:00:00|0:00|2|\n"
        "8|farcall|REVOKED|N/A|N/A|0|None|a|x,y|west|5:00|0:00|1|\n|farcall|a|1:00|1-4|3|\n",
        "9|CANCELLED by 0|0:15\nMinJobAge = 300 sec\n",
        "-C a,b|c -N1-2 -w g[1-2] -xg3 --gres gpu:a:2,tmp:1 --gpus=3 "
        "--het-group=0-1 --gpus-per-task=1\n"
        "JobId=7 HetJobOffset=0\n NumNodes=3 NumTasks=5 CPUs/Task=2\n"
        " Nodes=g[1-3] CPU_IDs=0-3,8 GRES=gpu:a:2(IDX:0-1),gpu:b:1(IDX:2)\n"
        "JobId=8 HetJobOffset=1\n Nodes=c CPU_IDs=0 GRES=shard:1(1/2,0/2)\n",
        "a100:2,v100:1",
        "n1 slots=4 max_slots = 8 # big\r\nn2.site:2\nn1\n",
        "n1\nn2 cpu=2".encode("utf-16"),
    ]
    states = "COMPLETED CANCELLED TIMEOUT NODE_FAIL OUT_OF_MEMORY |farcall| gres:gpu: JobId="
    return seeds, [*states.split(), *NUMBERS.split(), "Invalid job id", "\nNodes=", " GRES=gpu:"]


def library():
    """The least that the reader takes for a library: a segment, three symbols and their names."""
    names = b"\0farcall1_fit\0farcall99_new\0table\0"
    symbols = b"".join(
        struct.pack("<IBBHQQ", name, info, 0, 1, 0, 0)
        for name, info in [(1, 0x12), (14, 0x12), (28, 0xA1)]
    )
    header = b"\x7fELF\2\1\1" + bytes(9)
    header += struct.pack("<HHIQQQIHHHHHH", 3, 62, 1, 0, 64, 120, 0, 64, 56, 1, 64, 2, 0)
    segment = struct.pack("<IIQQQQQQ", 1, 5, 0, 0, 0, 120, 120, 4096)
    sections = b"".join(
        struct.pack("<IIQQQQIIQQ", 0, kind, 0, 0, offset, len(data), 1, 0, 8, 24)
        for kind, offset, data in [(11, 248, symbols), (3, 248 + len(symbols), names)]
    )
    return header + segment + sections + symbols + names


def code():
    whole = (
        '#include <farcall/kernel.h>\n#include "part.h"\n#if 0\nx\n#else\n/* a\nb */\n#endif\n'
        "FARCALL_OUTPUTS(y); // c\nFARCALL_KERNEL(farcall_rng *r) { f(D(r), '\"', 1e+3); }\n"
    )
    part = "#pragma once\nFARCALL_PARAMS(a, b);\n#define D(r) \\\n farcall_normal(r)\n"
    seeds = [
        whole,
        f"{whole}\f{part}",
        part.encode("utf-16"),
        'double f(farcall_rng *r) { if (farcall_u32(r)) return a[0] ? g(r) : 1; }\n#line 7 "x"',
        "#define N (2*M + 1)\nenum { M = 1 << 3 };\nFARCALL_OUTPUTS(a[N][2], b);\n"
        "FARCALL_TALLY(t, N / 2, 0x10); FARCALL_DATA(unsigned int, x); FARCALL_KERNEL FARCALL_SKIP",
        "4*(u0*u0+u1*u1<=1)",
        "fmax(s*exp(z0/2)-k, 0) + i%3",
        library(),
        b"!<arch>\n",
    ]
    words = "#ifdef #elif #define /* */ // FARCALL_PARAMS( farcall_uniform(r) M_PI << && (((((((("
    return seeds, [
        *MARKS,
        *words.split(),
        "long double",
        b"\xff" * 8,
        "farcall1_",
        '#include "kernel.c"\n',
    ]


def state():
    """The target fills in the journal's checksums."""

    def record(kind, number, body, tail=b""):
        encoded = pack([0, 0, 0, 0, 0, 0, body])
        head = struct.pack("<IIQQQ24x", kind, len(encoded), len(tail), number, 0)
        return head + encoded + tail + bytes(16)

    line = b'{"farcall":"journal","version":1,"numerics":1}\n'
    progress = {"done": Packed(array(7, "Q", 0, 10)), "units": 4096, "state": SUMMARY}
    seeds = [
        line + record(1, 0, {"command": "farcall reduce"}) + record(2, 0, {"host": "a", "pid": 9}),
        line + record(4, 0, progress),
        line + record(4, 1, progress) + bytes(80),
        line + record(5, 7, [MIXED, None]) + record(5, 7, [trailing(3)], b"abc"),
        f"farcall-ticket {'5a' * 32} 0 60001 127.0.0.1\n1 4242 0 0.1.0/1 login1\n",
        "my-pool.2",
    ]
    return seeds, [*HEADERS, bytes(16), b"\xff" * 8, "../"]


def framed(kind, numbers, *body):
    encoded = pack([kind, *numbers, *[0] * (5 - len(numbers)), *body])
    return struct.pack("<I", len(encoded)) + encoded


def clients():
    """The fifth number is the connection: 0 to 3 are two workers', and the rest are free."""
    header = (ROOT / "proto/message.h").read_text()
    revision = int(re.search(r"FC_ATTACH_REVISION (\d+)", header)[1])
    version = re.search(r"^VERSION :?= (\S+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]

    def attach(line, workers=0):
        return framed(96, [revision, workers, 0, 0, line], {"version": version, "traces": 1})

    def plan(line, units=1, chunk=0, task=4, question=0, worker=-1, grows=0, done=(), ranks=0):
        fields = struct.pack("<Qq4IQd", units, 0, ranks, ranks > 1, 0, ranks > 0, 0, 0)
        fields += struct.pack("<5Q5d2Q2d", chunk, 0, 0, 7, 0, 0, 9.0, *[0] * 7)
        fields += struct.pack("<8I", 0, 0, 2, 1, 1, grows, not chunk, 0)
        fields += struct.pack("<qQdII56s", worker, 0, 0, task, question, b"title")
        return framed(101, [0, 0, 0, 0, line], fields + struct.pack(f"<{len(done)}Q", *done))

    def submit(line, slot, kept=0):
        return framed(102, [slot, kept, 0, 0, line], "spec")

    keep = framed(100, [0, 0, 0, 0, 4], [[bytes(16), 2, b"A=1", ""]])
    answers = framed(35, [1, 0, 0, 0, 1], b"text") + framed(33, [1, 9, 0, 0, 1], "result")
    answers += framed(34, [1, 1, 1, 0, 3], ["cause", 1]) + framed(5, [1, 2, 0, 0, 0], "a\n")
    split = plan(4, 10**9, 8, task=1, grows=1, done=(5, 9)) + submit(4, 0)
    seeds = [
        attach(4) + keep + plan(4) + submit(4, 0, 1) + submit(4, 1) + answers,
        attach(4, 1) + split + answers + framed(103, [0, 2 * 10**9, 0, 0, 4]),
        attach(4) + plan(4, worker=1) + submit(4, 0) + framed(104, [0, 0, 0, 0, 4]) + answers,
        attach(4) + split + attach(5) + plan(5) + submit(5, 0) + framed(98, [1, 0, 0, 0, 6]),
        attach(4) + split + framed(4, [1, 2, 0, 0, 0], "died") + framed(3, [0, 1, 0, 0, 2]),
        attach(4) + b"".join(plan(4, task=0, question=n) + submit(4, n - 1) for n in range(1, 8)),
        attach(4) + plan(4, ranks=2) + submit(4, 0) + plan(4, ranks=1) + submit(4, 1) + answers,
        attach(4) + plan(4, ranks=3) + submit(4, 0) + framed(9, [0, 0, 0, 0, 0], [{"load": 1.0}]),
        attach(4) + split + framed(97, [0, 0, 0, 0, 5]) + framed(99, [0, 0, 0, 0, 6]),
    ]
    return seeds, [*HEADERS, bytes(8), b"\xff" * 8]


def cache():
    seeds = [library(), b"\x7fELF", 'a\n#line 1 "k.c"\nb\n#line 2\n']
    return seeds, [b"\xff" * 8, "memcpy\0", "\n#line "]


def shell():
    seeds = [
        '@all exec --env \'A=b c\' -- sh -c "echo \\"$A\\"" | tee ~/log 2> err &',
        "farcall reduce mean --count 1e6 --expr 4*(u0>.5) # pi",
        "@1 call ./lib.so:fit 1 '[2]' && status; top &> x",
        "reduce mean,v",
        "up --launcher=s",
        "run --journal 'seeds/",
    ]
    words = "devices sample wait cancel scale help pools doctor sbatch 2> && \\ ~/"
    return seeds, [*MARKS, *words.split(), *(f" --{name} " for name in option_names())]


def journal():
    """A message's type is a record's kind, and its first number picks the job."""
    progress = {"done": Packed(array(7, "Q", 0, 10)), "units": 4096, "state": SUMMARY}
    jobs = [{"id": "12", "files": 1, "workers": 2}, {"id": "13", "files": 2, "workers": 1}]
    workers = {"folder": b"farcall-000000000000", "cluster": "", "lease": 30.0, "jobs": jobs}
    counts = Packed(array(7, "Q", 4, 6))
    histogram = {"low": 0.0, "high": 1.0, "below": 1, "counts": counts, "above": 0}
    reduction = {"result": {"sum": 1.5, "hist": histogram}, "count": 10, "seconds": 0.1}
    command = {"exit": 0, "stdout": "a\n", "stdout_file": "log", "stdout_bytes": 9, "killed": ["x"]}
    first = {"command": "farcall reduce", "release": "0.1.0"}
    seeds = [
        framed(1, [0, 1], first) + framed(5, [0, 1], [1, None]),
        framed(1, [0], first) + framed(2, [], {"host": "elsewhere", "pid": 9}),
        *(framed(4, [job], progress) + framed(3, [], workers) for job in range(4)),
        framed(4, [3], progress | {"state": 7}) + framed(3, [0, 0, 1], workers),
        framed(5, [0], [reduction, None, 5]) + framed(3, [], workers),
        framed(5, [2], [command, None]),
    ]
    return seeds, [*HEADERS, bytes(8), b"\xff" * 8, "until", "params", "error"]


def npy():
    def file(descr, shape, count, is_fortran=False, version=1):
        header = f"{{'descr': '{descr}', 'fortran_order': {is_fortran}, 'shape': {shape}, }}\n"
        length = len(header).to_bytes(2 if version == 1 else 4, "little")
        elements = bytes(range(count * int(descr[2:])))
        return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + elements

    types = ["|b1", "|i1", "<u2", ">i2", ">u4", "<i8", ">u8", "<f2", ">f4", "<f8", "<c8"]
    seeds = [file(descr, (2, 3), 6, is_fortran) for descr in types for is_fortran in (False, True)]
    seeds += [file("<f8", (), 1, version=2), file("<i4", (2, 0, 9), 0, True, 3)]
    seeds += [file("|u1", (2, 1, 3, 2), 12, True), file("<f4", "(2L,)", 2)]
    return seeds, [*types, "True", "False", "[(", "0,", "4294967296,", bytes(8), b"\xff" * 8]


def table():
    seeds = [
        "a,b\n1.5,-2\n3,4e-5\n",
        'Title;\n;\n"x\n1";y\n1,5;"2,25"\n1,234;nan\n;\n',
        "sep=|\n# note\n1|2 # more\n3|4|\n",
        ",a,b\nx,1,0.5\ny,0.5,1\n",
        "x\r\r\n0,5\r\r\n-1\r\r\n",
        "daily return\n 1 2D+01\n 3\t4\n",
        "1\t1,234\n#N/A\t5%\n",
        "1,000.5\n",
        "9007199254740993e-3",
        "1\t2\r\n".encode("utf-16"),
    ]
    words = ["sep=", "inf", "TRUE", "#DIV/0!", "e308", "e-324", "\u00a0", "\u2212", "\ufeff", '""']
    return seeds, [*words, "18446744073709551615", "2147483648", "000", "\n\n"]


def sheet():
    plain = 'lr,run name\r\n0.10,"a, ""b""\nc"\r\n007,café\r\n,\r\n'
    seeds = [
        plain,
        plain.encode("utf-16"),
        "Title;\n;\n;a;b\n0;é;2\n".encode("cp1252"),
        "# c\nsep=|\na|b\n1|2",
    ]
    return seeds, [*MARKS, '""', "sep=;", "\t"]


MAKERS = (
    sheet,
    wire,
    values,
    tasks,
    options,
    slurm,
    code,
    state,
    clients,
    cache,
    shell,
    journal,
    npy,
    table,
)
SEEDS = {make.__name__: make for make in MAKERS}
