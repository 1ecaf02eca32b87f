"""Each page of the guide, followed from its top in an empty folder on the test cluster. A block is
saved if the text before it names a file, and is run otherwise. Only sizes and names change."""

import re
import sys

import pytest

from support import BUILD, ROOT
from support.scripts import PACKAGE, needs
from support.sites import script

GUIDE = ROOT / "docs/guide"
ON_THIS_CLUSTER = {r"\ba100\b": "gpu", r"--count 1e[6-9]": "--count 1e5"}
BLOCK = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-e"], "python": [sys.executable]}
PROGRAMS = {
    "python": f'exec "{sys.executable}" "$@"',
    "snakemake": f'exec "{sys.executable}" -m snakemake "$@"',
    "nvidia-smi": 'test -n "$CUDA_VISIBLE_DEVICES"',
}


@pytest.fixture
def follow(cluster, standin, tmp_path):
    """Gives all that the page's blocks have printed."""
    home, desk = tmp_path / "home", tmp_path / "desk"
    (home / "bin").mkdir(parents=True)
    (home / ".local").symlink_to(BUILD)
    desk.mkdir()
    for name, text in PROGRAMS.items():
        script(home / "bin" / name, text)
    path = f"{home}/bin:{BUILD}/bin:{cluster.environment['PATH']}"
    env = {"PATH": path, "HOME": home, "PYTHONPATH": PACKAGE}

    def run_block(language, text):
        (home / "block").write_text(text)
        printed = cluster.output([*RUNNERS[language], home / "block"], cwd=desk, env=env)
        for promised in re.findall(r"  # ([\d\[].*)$", text, re.MULTILINE):
            assert promised in printed.splitlines()
        return printed

    def follow(page):
        outputs = []
        for lead, language, text in BLOCK.findall((GUIDE / page).read_text()):
            for pattern, replacement in ON_THIS_CLUSTER.items():
                text = re.sub(pattern, replacement, text)
            if named := re.search(r"(?:[Ss]ave (?:it|this)|saved) as `(.*?)`", lead):
                (desk / named[1]).write_text(text)
            else:
                outputs.append(run_block(language, text))
        return outputs

    follow.desk = desk
    return follow


def test_the_tutorial(follow):
    _, _, here, _, on_gpus, pool, journalled, _ = follow("tutorial.md")
    assert here == on_gpus == journalled and pool.count("stand-in") == 4


def test_monte_carlo(follow):
    import numpy

    follow("monte-carlo.md")
    answers = numpy.load(follow.desk / "tissue.npz")
    assert answers["absorbed.mean"].shape == (20,)
    assert 0.5 < answers["absorbed.mean"].sum() + answers["reflected.mean"] < 1


def test_training(follow):
    *_, continued, _, detached = follow("training.md")
    for table in (continued, (follow.desk / "results.csv").read_text()):
        assert table.count(",ok,") == 4 and table.splitlines()[0].endswith(",loss")
    assert "epoch 4" in (follow.desk / "logs/0.01-64.1.log").read_text() and "epoch 4" in detached


def test_python(follow):
    assert follow("python.md")[0].count("stand-in") == 8


def test_c(follow):
    assert follow("c.md") == ["111\n", "118\n"]


@needs("snakemake")
def test_workflows(follow):
    assert "100 numbers.txt" in follow("workflows.md")[-1]
    for made in ("totals.txt", "all.txt"):
        assert (follow.desk / made).read_text() == "100\n200\n300\n"


def test_the_guide_stays_short():
    assert sum(len(page.read_text().split()) for page in GUIDE.iterdir()) < 6000


def test_the_page_of_options_is_that_of_the_table(machine, farcall):
    made = machine.output([sys.executable, ROOT / "scripts/options_page.py", farcall.path])
    assert made == (ROOT / "docs/reference/options.md").read_text(), "run `make options-page`"
    assert "| `-j`, `--workers N` | default one per GPU" in made


@needs("matplotlib")
def test_the_readmes_picture_can_be_drawn(machine, tmp_path):
    command = [sys.executable, ROOT / "examples/photon_map.py", tmp_path / "map.png", "1e5"]
    machine.output(command, env={"PYTHONPATH": PACKAGE})
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
