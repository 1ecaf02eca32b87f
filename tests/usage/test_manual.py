"""Man pages and the shells' completion say what --help says."""

import re
import shutil

import pytest

from support import require
from support.terminal import Terminal

# Asks as bash does when Tab is pressed. compopt works only then, so a function stands in for it.
COMPLETE = """
source <("$0" help --bash)
compopt() { echo FILES; }
COMP_LINE="$0 $1" COMP_POINT=$((${#0} + 1 + ${#1}))
read -ra registered < <(complete -p farcall)
"${registered[2]}" "$0"
echo "${COMPREPLY[@]}"
"""


@pytest.fixture
def complete(farcall, machine):
    return lambda line: machine.output(["bash", "-c", COMPLETE, farcall.path, line]).split()


def commands_of(farcall):
    listing = farcall("--help").stdout.split("Commands:")[1].split("Examples:")[0]
    return re.findall(r"^  (\w+) ", listing, re.M)


def test_each_command_has_a_page_with_all_of_its_help(farcall, machine, tmp_path):
    require(shutil.which("groff"), "needs groff")
    folder = tmp_path / "man1"
    assert farcall("help", "--man", folder).returncode == 0
    commands = commands_of(farcall)
    assert len(list(folder.iterdir())) == len(commands) + 1 > 10

    def render(name):
        argv = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n", folder / f"{name}.1"]
        done = machine.run(argv, encoding="utf-8")
        assert (done.returncode, done.stderr) == (0, "")
        return " ".join(done.stdout.split())

    overview = render("farcall")
    for command in commands:
        page = render(f"farcall-{command}")
        assert f"farcall-{command}(1)" in overview
        for line in farcall(command, "--help").stdout.splitlines()[1:]:
            assert line.endswith(":") or " ".join(line.split()) in page
    refused = farcall("help", "--man", tmp_path / "absent/man1")
    assert (refused.returncode, "No such file" in refused.stderr) == (2, True)


def test_every_command_and_flag_is_completed(farcall, complete):
    assert complete("") == [*commands_of(farcall), "help"]
    for command in ("reduce", "exec", "top"):
        flags = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", farcall(command, "--help").stdout, re.M)
        assert complete(f"{command} --") == flags


def test_presets_are_offered_from_the_folder_that_is_read(machine, complete, tmp_path):
    machine.environment |= {"XDG_CONFIG_HOME": "relative", "HOME": str(tmp_path)}
    (tmp_path / ".config/farcall").mkdir(parents=True)
    (tmp_path / ".config/farcall/h100").touch()
    assert complete("up --preset ") == ["h100"]


def test_values_are_completed(farcall, machine, complete, tmp_path):
    machine.environment["XDG_CONFIG_HOME"] = str(tmp_path)
    (tmp_path / "farcall").mkdir()
    (tmp_path / "farcall/a100").touch()
    expected = {
        "reduce mean,arg": ["mean,argmin", "mean,argmax"],
        "reduce --count 10 su": ["sum"],
        "reduce sum --device ": ["auto", "gpu", "cpu"],
        "reduce sum --dist=l": ["lognormal"],
        "@all reduce --ker": ["--kernel"],
        "reduce sum --kernel ": ["FILES"],
        "reduce sum --count ": [],
        "exec -- python --": ["FILES"],
        "up --preset ": ["a100"],
        "help sta": ["status"],
        "nonsense --": [],
    }
    assert {line: complete(line) for line in expected} == expected
    operations = ",".join(complete("reduce "))
    kernel = tmp_path / "pair.c"
    kernel.write_text(
        "FARCALL_OUTPUTS(x, y);\n"
        "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {}\n"
    )
    job = ["--kernel", kernel, "--count=9", "--bins=0:1:2", "--at=0.5", "--device=cpu"]
    reply = farcall.json("reduce", operations, *job)
    matrices = [key for key in ("cov", "corr") if key in reply]
    assert ",".join([*reply["result"]["x"], *matrices]) == operations
    known = farcall("reduce", "nonsense", "--count=1").stderr.split("There are ")[1]
    assert known.strip().replace(" and", ",").replace(" ", "") == operations


@pytest.mark.parametrize("way", ["sourced", "installed"])
def test_zsh_completes_at_a_tab(farcall, machine, tmp_path, way):
    require(shutil.which("zsh"), "needs zsh")
    (tmp_path / "script").write_text(farcall("help", "--zsh").stdout)
    if way == "installed":
        (tmp_path / "script").rename(tmp_path / "_farcall")
    start = f"PS1='> '; fpath+=({tmp_path}); path=({farcall.path.parent} $path)\n"
    start += "autoload -U compinit; compinit -u -D; [[ ! -e script ]] || source ./script\n"
    (tmp_path / ".zshrc").write_text(start)
    (tmp_path / "photons.c").touch()
    terminal = Terminal(machine, tmp_path, ["zsh", "-d"], columns=120, env={"ZDOTDIR": tmp_path})
    terminal.expect(r"^>")
    terminal.type("farcall red\tmean,stde\t--dev\tg\t--dist=l\t--kernel pho\t")
    terminal.expect(r"farcall reduce mean,stderr --device gpu --dist=lognormal --kernel photons\.c")
