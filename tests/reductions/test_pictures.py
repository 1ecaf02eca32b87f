"""Array outputs and tallies as text, CSV, JSON and .npz, and as pictures on a terminal."""

import csv
import io
import re

import numpy as np
import pytest

from support.answers import assert_same_arrays, flatten, load
from support.tasks import results, task_lines
from support.terminal import Terminal

# The means are known: steps[k] is scale (k - 1), line[k] is scale k, and map[r][c] is scale r.
KERNEL = """\
FARCALL_PARAMS(scale);
FARCALL_OUTPUTS(u, steps[4]);
FARCALL_TALLY(line, CELLS);
FARCALL_TALLY(map, ROWS, COLUMNS);
FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    out->u = farcall_uniform(rng);
    for (int k = 0; k < 4; k++)
        out->steps[k] = p->scale * (k - 1);
    for (int k = 0; k < CELLS; k++)
        farcall_add(out, line, k, p->scale * k);
    for (int k = 0; k < ROWS * COLUMNS; k++)
        farcall_add(out, map, k, p->scale * (k / COLUMNS));
}
"""
RELATED = """\
FARCALL_PARAMS(cut);
FARCALL_OUTPUTS(x, y, parts[2]);
FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    out->x = farcall_uniform(rng);
    out->y = out->x * out->x;
    out->parts[0] = out->x / 3;
    out->parts[1] = out->x < p->cut ? FARCALL_SKIP : out->y;
}
"""
SMALL = ["--define=CELLS=5", "--define=ROWS=4", "--define=COLUMNS=3"]
LARGE = ["--define=CELLS=1000", "--define=ROWS=200", "--define=COLUMNS=300"]
POOL = ["--device=cpu", "-j1"]
SHADES = " .:-=+*#%@"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernel") / "ramps.c"
    path.write_text(KERNEL)
    return path


@pytest.fixture
def job(source):
    def words(sizes, operations="mean,stderr", scale=1):
        samples = [f"--kernel={source}", "--count=32", f"--param=scale={scale}", *sizes]
        return ["reduce", operations, *samples, *POOL]

    return words


@pytest.fixture
def printed(farcall):
    def run(*words):
        done = farcall(*words, env={"LC_ALL": "C"})
        assert done.returncode == 0, done.stderr
        return done.stdout, done.stderr

    return run


def picture(text, title):
    return text.split(f"\n{title}\n")[1].split("\n\n")[0].splitlines()


@pytest.mark.sanitized
def test_small_arrays_have_a_row_for_each_element(printed, job):
    text, remarks = printed(*job(SMALL))
    header, *rows = map(str.split, text.split("\n\n")[0].splitlines())
    means = {row[0]: float(row[1]) for row in rows}
    assert (header, remarks) == (["output", "mean", "stderr"], "")
    assert [means[f"steps[{k}]"] for k in range(4)] == [-1, 0, 1, 2]
    assert (means["line[4]"], means["map[3][1]"], len(means)) == (4, 3, 1 + 4 + 5 + 12)


@pytest.mark.parametrize("scale", [1, -1])
def test_bars_are_as_long_as_their_numbers(printed, job, scale):
    bars = picture(printed(*job(SMALL, scale=scale))[0], "line.mean")
    lengths = [bar.count("#") for bar in bars]
    assert [float(bar.split()[1]) for bar in bars] == [scale * k for k in range(5)]
    assert lengths == pytest.approx(np.linspace(0, lengths[-1], 5), abs=0.6)
    assert lengths[-1] > 40
    at_zero = {bar.index("#") if scale > 0 else bar.rindex("#") for bar in bars[1:]}
    assert len(at_zero) == 1


def test_a_heat_map_has_its_first_axis_going_down(printed, job):
    *rows, _, legend = picture(printed(*job(SMALL))[0], "map.mean")
    shades = [set(row.split("|")[1]) for row in rows]
    assert shades == [{shade} for shade in " -*@" for _ in range(len(rows) // 4)]
    assert legend == f"0 [{SHADES}] 3"


@pytest.mark.sanitized
def test_large_arrays_do_not_flood(printed, job):
    text, remarks = printed(*job(LARGE))
    assert len(text.splitlines()) < 80
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"^mean +0 at \[0\] +999 at \[999\] +499500$", text, re.M)
    assert picture(text, "line.mean")[0].split()[:2] == ["0-39", "19.5"]
    assert picture(text, "map.mean")[-1].endswith("averaged to fit")
    assert "too many numbers to print in line[1000], map[200][300]" in remarks


def test_a_map_of_zeros_is_blank(printed, job):
    text, _ = printed(*job(SMALL, scale=0))
    assert "#" not in "".join(picture(text, "line.mean"))
    assert {row.split("|")[1].strip() for row in picture(text, "map.mean")[:-2]} == {""}


def test_an_even_map_is_full(printed, tmp_path):
    path = tmp_path / "even.c"
    path.write_text(
        "FARCALL_OUTPUTS(map[5][5]);\n"
        "FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {\n"
        "    for (int k = 0; k < 25; k++) out->map[k / 5][k % 5] = 2;\n}\n"
    )
    text, _ = printed("reduce", "mean", "--kernel", path, "--count=1", *POOL)
    assert {row.split("|")[1] for row in picture(text, "map.mean")[:-2]} == {"@" * 20}


@pytest.mark.parametrize("columns", [60, 100])
def test_a_terminal_gets_colours_within_its_width(farcall, machine, job, tmp_path, columns):
    # tmux may lose the last output of a program that has ended, so a shell stays.
    argv = ["sh", "-c", '"$@"; read line', "sh", farcall.path, *job(LARGE), "-o", "all.npz"]
    terminal = Terminal(machine, tmp_path, argv, columns, rows=100)
    terminal.expect("every number of")
    text = terminal.tmux("capture-pane", "-p", "-S", "-")
    coloured = terminal.tmux("capture-pane", "-p", "-e", "-S", "-")
    bars = [line for line in text.splitlines() if "█" in line and "%" not in line]
    dots = [line for line in text.splitlines() if "▀" in line]
    # A line that had wrapped would not start with its cells' numbers.
    assert all(re.match(r" *\d+-\d+ ", line) for line in bars) and len(bars) > 40
    assert all(re.fullmatch(r" *\d+ ▀{50,}", line) for line in dots) and len(dots) == 50
    assert len(set(re.findall(r"38;5;(\d+)", coloured))) == 16


@pytest.mark.sanitized
def test_the_file_holds_what_the_json_does(farcall, job, tmp_path):
    words = [*job(LARGE, "mean,stderr,max,argmax,hist,quantile"), "--bins=-2:3:5", "--at=0.1,0.5"]
    whole = farcall.json(*words)
    short = farcall.json(*words, "-o", tmp_path / "all.npz")
    found = load(tmp_path / "all.npz")
    assert_same_arrays(found, flatten(whole))
    assert (found["map.mean"] == np.arange(200)[:, None] * np.ones(300)).all()
    assert (found["steps.hist.counts"].shape, found["steps.quantile"].shape) == ((4, 5), (2, 4))
    assert short["result"]["map"]["mean"] == {"dtype": "f64", "shape": [200, 300]}
    assert short["result"]["line"] == whole["result"]["line"]


def test_a_log_beside_a_file_gets_no_pictures(printed, job, tmp_path):
    text, remarks = printed(*job(LARGE), "-o", tmp_path / "all.npz")
    assert ("map[200][300]" in text, "map.mean" in text) == (True, False)
    assert f"every number of line[1000], map[200][300] is in {tmp_path}/all.npz" in remarks


@pytest.mark.sanitized
def test_a_sweep_as_csv_and_in_a_file(printed, job, tmp_path):
    text, remarks = printed(*job(LARGE, scale="1,2"), "--csv", "-o", tmp_path / "all.npz")
    rows, found = list(csv.DictReader(io.StringIO(text))), load(tmp_path / "all.npz")
    assert [float(row["line[999].mean"]) for row in rows] == [999, 1998]
    assert [float(row["steps[0].mean"]) for row in rows] == [-1, -2]
    assert [float(row["u.stderr"]) for row in rows] == found["u.stderr"].tolist()
    assert not any(heading.startswith("map") for heading in rows[0])
    assert "every number of map[200][300] is in" in remarks
    assert found["map.mean"].shape == (2, 200, 300)
    assert found["map.mean"][:, 7, 9].tolist() == [7, 14]


def test_a_sweeps_table_names_what_it_leaves_out(printed, job):
    text, remarks = printed(*job(LARGE, "mean", scale="1,2"))
    header, *rows = map(str.split, text.splitlines())
    assert header == ["scale", "u.mean", *(f"steps[{k}].mean" for k in range(4))]
    assert [float(row[-1]) for row in rows] == [2, 4]
    assert "warning: too many numbers to print in line[1000], map[200][300]" in remarks


def test_a_task_file_prints_large_arrays_only_as_json(farcall, source):
    sizes = [word.removeprefix("--define=") for word in LARGE]
    task = {"reduce": "mean", "kernel": source, "count": 32, "param": {"scale": 1}, "define": sizes}
    text = farcall("run", "-", *POOL, input=task_lines(task))
    whole = farcall("run", "-", "--json", *POOL, input=task_lines(task))
    assert (text.returncode, "[200,300]" in text.stdout, len(text.stdout) < 1000) == (0, True, True)
    assert flatten(results(whole.stdout)[0])["map.mean"][199, 299] == 199


@pytest.fixture(scope="module")
def statistics(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernel") / "related.c"
    path.write_text(RELATED)
    operations = ["mean,quantile,corr,hist", "--at=0.1,0.9", "--bins=0:1:2", "--control=x=0.5"]
    return ["reduce", *operations, f"--kernel={path}", "--count=1000", *POOL]


@pytest.mark.sanitized
def test_each_column_of_csv_is_the_number_that_its_heading_names(printed, statistics, tmp_path):
    text, _ = printed(*statistics, "--param=cut=0,0.3", "--csv", "-o", tmp_path / "all.npz")
    found = load(tmp_path / "all.npz")
    expected = {
        "y.controlled.stderr": found["y.controlled.stderr"],
        "y.quantile@0.9": found["y.quantile"][:, 1],
        "parts[1].quantile@0.1": found["parts.quantile"][:, 0, 1],
        "parts[0].quantile@0.9": found["parts.quantile"][:, 1, 0],
        "parts[1].hist.0": found["parts.hist.counts"][:, 1, 0],
        "parts[1].skipped": found["parts.skipped"][:, 1],
        "corr[x][y]": found["corr"][:, 0, 1],
    }
    rows = list(csv.DictReader(io.StringIO(text)))
    for heading, numbers in expected.items():
        assert [float(row[heading]) for row in rows] == numbers.tolist(), heading
    assert expected["parts[1].skipped"] == pytest.approx([0, 300], abs=50)


def test_a_sweep_draws_each_elements_histogram(farcall, printed, statistics):
    text, _ = printed(*statistics, "--param=cut=0,0.3")
    counts = flatten(farcall.json(*statistics, "--param=cut=0.3"))["parts.hist.counts"]
    bins = picture(text, "parts[1] at cut=0.3")
    assert [int(line.split()[3]) for line in bins] == counts[1].tolist()


def test_a_matrix_has_the_outputs_names_on_both_sides(farcall, printed, statistics):
    text, _ = printed(*statistics, "--param=cut=0")
    between = f"{flatten(farcall.json(*statistics, '--param=cut=0'))['corr'][0, 1]:.6g}"
    matrix = [line.split() for line in text.split("\n\n")[1].splitlines()]
    assert matrix == [["corr", "x", "y"], ["x", "1", between], ["y", between, "1"]]
