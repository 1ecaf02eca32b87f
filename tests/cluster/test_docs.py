"""The manual's commands, typed on the test cluster as they stand but for their size.
test_guide.py follows the guide."""

import gzip
import re
import sys

import pytest

from support import BUILD, ROOT
from support.sites import script

MAINTAINERS_PAGES = {"testing.md", "gpu.md", "performance.md"}  # their commands are test suites
SCALED_DOWN = {
    r"\ba100\b": "gpu",
    r"-p preempt\b": "-p spare",
    r"(-j|--max-workers|-n) \d+": r"\1 2",
    r"--gpus=8": "--gpus=2",
    r"--array 1-100": "--array 1-3",
    r"(--count |\"count\":)1e([7-9]|\d\d)": r"\g<1>1e5",
    r"--until-stderr \S+": "--until-stderr 1e-2",
    r"compile --arch": "compile --expr u0 --arch",
    r"(?m)^make (demo|test)\b.*": "",
    r"(?m)^(make dist|pip install|source .*--zsh).*": "",  # which have tests of their own
    r"(?m)^make install": f"make -s -C '{ROOT}' BUILD='{BUILD}' install",
    r"(?m)^farcall sbatch": "farcall sbatch --wait",
    r"(?m)^(mpirun|farcall compile) ": r"on gpu1 \1 ",  # the login host has no GPU or toolkit
    r"(?m)^(.*)# in an allocation.*": r"salloc -p gpu --gpus-per-node=2 \1",
}
PROGRAMS = {
    "python": f'exec "{sys.executable}" "$@"',
    "nvidia-smi": 'test -n "$CUDA_VISIBLE_DEVICES"',
    "ssh": 'while [[ $1 == -* ]]; do shift; done; exec on "$1" bash -c "${*:2}"',
}
FIT = "#include <farcall/plugin.h>\nFARCALL_FUNCTION(fit) { return fc->real(1); }\n"


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for kind, text in found if kind == language]


def scaled_down(text):
    for pattern, replacement in SCALED_DOWN.items():
        text = re.sub(pattern, replacement, text)
    return text


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_COMMANDS = [
    page
    for page in PAGES
    if blocks(page, "sh") and page.name not in MAINTAINERS_PAGES and page.parent.name != "guide"
]


@pytest.fixture
def desk(tmp_path, machine):
    """A folder with the files that the manual takes its reader to have."""
    [tasks] = [b for b in blocks(ROOT / "docs/reference/commands.md", "") if '"after"' in b]
    plugin = blocks(ROOT / "docs/reference/plugins.md", "c")[0]
    files = {
        "configs.txt": "a.cfg\nb.cfg\n",
        "files.txt": "lines.gz\n",
        "runs.csv": "lr,seed\n0.1,1\n",
        "hosts": "gpu1 slots=2\n",
        "hypotenuse.c": plugin,
        "fit.c": FIT,
        "option.c": blocks(ROOT / "docs/reference/kernels.md", "c")[0],
        "resample.c": blocks(ROOT / "docs/reference/data.md", "c")[0],
        "returns.csv": "return\n0.01\n-0.02\n",
        "walk.c": blocks(ROOT / "docs/reference/arrays.md", "c")[0],
        "tasks.jsonl": scaled_down(tasks),
        **dict.fromkeys(["train.py", "simulate.py", "plot.py"], "import sys; print(sys.argv)"),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "lines.gz").write_bytes(gzip.compress(b"one\ntwo\n"))
    (tmp_path / "bin").mkdir()
    for name, text in PROGRAMS.items():
        script(tmp_path / "bin" / name, text)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").symlink_to(BUILD)
    machine.output(["cc", "-shared", f"-I{BUILD}/include", "fit.c", "-olibfit.so"], cwd=tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_a_pages_commands_succeed(page, cluster, standin, desk, mpirun):
    env = {"PATH": f"{desk}/bin:{BUILD}/bin:{cluster.environment['PATH']}", "HOME": desk}
    for block in map(scaled_down, blocks(page, "sh")):
        if not cluster.has_pmix():
            block = re.sub(r"^srun --mpi=pmix .*", "", block, flags=re.MULTILINE)
        (desk / "block.sh").write_text(block.replace("#!/bin/bash", "#!/bin/bash -e"))
        batch = ["sbatch", "--wait", "--output=/dev/null"] if "#SBATCH" in block else None
        command = [*(batch or ["bash", "-ex"]), "block.sh"]
        printed = cluster.output(command, cwd=desk, env=env, timeout=100)
        for promised in re.findall(r"^farcall .*#.* (\d+\.\d+|\{.*\})$", block, re.MULTILINE):
            assert promised in printed.splitlines()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "x", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
