"""--preset: flags from a file."""

import ctypes
import shlex
from pathlib import Path

import pytest

from support.sites import SUM_OF_TEN

PLAIN = "--partition gpu\n-j 4\n--setup 'module load cuda # 12'\n"
FLAGS = ["-p", "gpu", "-j", "4", "--setup", "module load cuda # 12"]


@pytest.fixture
def preset(machine):
    folder = Path(machine.environment["XDG_CONFIG_HOME"]) / "farcall"
    folder.mkdir(parents=True)

    def write(text, name="site"):
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return folder / name

    return write


def launch(farcall, *args, **options):
    words = shlex.split(farcall.json("devices", "--dry-run", *args, **options)["command"])
    return sorted(word for word in words if not word.startswith("--job-name"))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        PLAIN.replace("\n", " "),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", " \\\r\n\t"),
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        "# it's for the A100s\n\n" + PLAIN.replace("\n", "  # don't “change”\n"),
        PLAIN + "--count 1e9 --array 1-3\n",
    ],
    ids=range(10),
)
def test_a_preset_is_its_flags_however_it_was_saved(farcall, preset, text):
    preset(text)
    assert launch(farcall, "--preset", "site") == launch(farcall, *FLAGS)


@pytest.mark.parametrize(
    ("text", "given", "same_as"),
    [
        ("-p gpu -j 4", "-j 2", "-p gpu -j 2"),
        ("-p gpu -t 30 -j 4", "--launcher local", "--launcher local -j 4"),
        ("-p gpu --gres gpu:2", "--gpus 1", "-p gpu --gpus 1"),
        ("--launcher mpi --mpirun-args=-v --hostfile h", "--launcher srun", "--launcher srun"),
        (
            "--launcher sbatch --max-workers 8",
            "--launcher srun",
            "--launcher srun",
        ),
    ],
)
def test_the_command_line_wins_on_either_side(farcall, preset, text, given, same_as):
    preset(text)
    expected = launch(farcall, *same_as.split())
    assert launch(farcall, "--preset", "site", *given.split()) == expected
    assert launch(farcall, *given.split(), "--preset", "site") == expected


def test_job_options_switches_and_parameters(farcall, preset):
    preset("--count 10 --seed 42 --json")
    assert farcall("reduce", "sum", "--json=false", "--preset", "site").stdout == f"{SUM_OF_TEN}\n"
    preset("--count 1 --param a=1 --param b=20")
    job = ["max", "--expr", "a+b", "--param", "a=3", "--preset", "site"]
    assert farcall("reduce", *job).stdout == "23.0\n"


def test_a_later_preset_wins_and_a_path_is_a_name(farcall, preset):
    preset("-p gpu -j 4")
    small = preset("-j 2", "small")
    both = launch(farcall, "--preset", "site", "--preset", small)
    assert both == launch(farcall, "-p", "gpu", "-j", "2")


def test_the_default_folder_and_the_home_folder(farcall, tmp_path):
    home = tmp_path / "a b"
    (home / ".config/farcall").mkdir(parents=True)
    (home / ".config/farcall/site").write_text("--setup ~/env.sh")
    words = launch(farcall, "--preset", "site", env={"HOME": home, "XDG_CONFIG_HOME": None})
    assert f"{home}/env.sh" in words


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("# one\r\n\r\n--partiton gpu", 3, "did you mean '--partition'"),
        ("--setup 'a\nb'\n-j many", 3, "--workers 'many'"),
        ("-p\ngpu", 1, "--partition needs a value"),
        ("-j 2\n--setup 'module load\n", 2, "a quote is not closed"),
        ("--setup module load cuda", 1, "'load' is not an option"),
        ("partition = gpu", 1, "`--partition VALUE`"),
        ("--setup “true”", 1, "a curly quote"),
        ("\u2013partition gpu", 1, "a long dash"),
        ("-p gpu\u00a0", 1, "a no-break space"),
        ("--preset site", 1, "cannot name another"),
    ],
)
def test_an_error_names_the_file_and_line(farcall, preset, text, line, words):
    path = preset(text)
    result = farcall("devices", "--preset", "site")
    assert result.returncode == 2
    assert f"{path}:{line}: " in result.stderr
    assert words in result.stderr


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sight", "choose one of site"),
        ("/", "Is a directory"),
        ("/dev/zero", "1 MiB at most"),
        ("site", "it is not text"),
        ("/dev/null", "has no flags in it"),
    ],
)
def test_what_is_no_preset_is_refused(farcall, preset, name, words):
    preset(b"-j\0 2")
    result = farcall("devices", "--preset", name)
    assert (result.returncode, words in result.stderr) == (2, True)


def test_the_library_reads_presets(build, preset):
    library = ctypes.CDLL(str(build / "lib/libfarcall.so.0"))
    library.farcall_options_parse.restype = ctypes.c_void_p
    library.farcall_options_set.restype = ctypes.c_bool
    library.farcall_options_get.restype = ctypes.c_char_p
    options = ctypes.c_void_p(library.farcall_options_parse(b"-j 2", None))
    bad, good = bytes(preset("-t 5\n-j none", "bad")), bytes(preset(PLAIN))
    assert not library.farcall_options_set(options, b"preset", bad, None)
    assert library.farcall_options_set(options, b"preset", good, None)
    values = [library.farcall_options_get(options, n) for n in (b"workers", b"partition", b"time")]
    library.farcall_options_free(options)
    assert values == [b"2", b"gpu", None]
