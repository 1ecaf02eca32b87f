"""Sweeps of commands: grids, rows of a sheet, the table of results, and their journals."""

import csv
import io
import shutil
import signal
import socket

import pytest

from support import ROOT, wait_until
from support.tasks import results, table_of

pytestmark = pytest.mark.usefixtures("in_own_folder")

ECHO = ["sh", "-c", 'printf "%s|" "$@"; echo', "sh"]
NOTE_RUN = ["sh", "-c", 'echo "$*" >>ran', "sh"]


@pytest.fixture
def printed(farcall):
    def run(*args):
        done = farcall("exec", "-k", "--device=cpu", *args)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def test_a_grid_is_the_product_and_values_stay_as_they_were_spelt(printed):
    lines = printed("--param=lr=0.10,1e-3", "--param=n=007,a b", "--", *ECHO, "-r{lr}", "{n}{x}{}")
    assert lines == ["-r0.10|007{x}{}|", "-r0.10|a b{x}{}|", "-r1e-3|007{x}{}|", "-r1e-3|a b{x}{}|"]


def test_a_name_that_is_not_known_gets_a_warning(farcall):
    done = farcall("exec", "--param=lr=1", "--", "echo", "{lr}", "${HOME}", "{batch}")
    assert done.stdout == "1 ${HOME} {batch}\n"
    assert "warning: {batch} stays as it is" in done.stderr


@pytest.mark.parametrize("sheet", ["lr\n1\n2\n", ",lr\n0,1\n1,2\n"])
def test_a_sheet_may_have_one_column(printed, tmp_path, sheet):
    (tmp_path / "runs.csv").write_text(sheet)
    assert printed("--each-row=runs.csv", "--", "echo", "{lr}") == ["1", "2"]


@pytest.mark.parametrize(
    "rows",
    [
        ["auto,x", "1,x", "2,x"],
        ["none,base", "1,2", "3,base"],
        ["total,1", "sum,2"],
        ["total,1"],
        ["(a),1", "(b),2", "(c),3"],
    ],
)
def test_a_row_that_is_only_a_little_like_units_or_totals_runs(printed, tmp_path, rows):
    (tmp_path / "runs.csv").write_text("\n".join(["a,b", *rows]))
    assert printed("--each-row=runs.csv", "--", "echo", "{a},{b}") == rows


def test_a_value_may_be_used_only_in_the_name_of_the_log(printed, tmp_path):
    job = ("--journal=journal", "--log={run}.log", "--", "echo", "hello")
    assert printed("--param=run=b", *job) == ["hello"]
    assert printed("--param=run=a,b", *job) == ["hello", "hello"]
    assert [(tmp_path / f"{run}.log").read_text() for run in "ab"] == ["hello\n", "hello\n"]


def test_naming_logs_by_a_column_of_notes_reruns_nothing(printed, tmp_path):
    (tmp_path / "runs.csv").write_text("lr,name\n1,a\n")
    for log in ((), ("--log={name}.log",)):
        printed("--each-row=runs.csv", "--journal=journal", *log, "--", *NOTE_RUN, "{lr}")
    assert (tmp_path / "ran").read_text() == "1\n"


@pytest.mark.sanitized
@pytest.mark.parametrize("lines", [1, 100000], ids=["short", "long"])
def test_the_table_says_how_far_a_cancelled_command_came(farcall, tmp_path, lines):
    script = f"""trap 'seq {lines}; echo {{\\"epoch\\":7}}; exit' TERM
        touch began; while :; do sleep 0.02 & wait; done"""
    flags = ("--array=1-2", "-j1", "--csv", "--kill-after=100s")
    process = farcall.popen("exec", *flags, "--", "sh", "-c", script)
    wait_until((tmp_path / "began").exists)
    process.send_signal(signal.SIGINT)
    ran, waited = csv.DictReader(io.StringIO(process.communicate(timeout=60)[0]))
    assert (ran["status"], ran["host"], ran["epoch"]) == ("cancelled", socket.gethostname(), "7")
    assert (float(ran["seconds"]) >= 0, ran["exit"]) == (True, "")
    assert list(waited.values()) == ["2", "cancelled", "", "", "", ""]


def test_values_stay_text(printed, tmp_path):
    values = r"$(touch hit),{b},x\,y,k=v,"
    lines = printed(f"--param=a={values}", "--param=b=B", "--", *ECHO, "{a}", "{b}")
    assert lines == ["$(touch hit)|B|", "{b}|B|", "x,y|B|", "k=v|B|", "|B|"]
    assert not (tmp_path / "hit").exists()


def test_values_reach_variables_and_go_with_an_array(farcall):
    job = ["--param=lr=1,2", "--array=08-09", "--env=RATE={lr}{}", "--json", "-k"]
    done = farcall("exec", *job, "--", "sh", "-c", "echo $RATE $FARCALL_TASK_ID {}")
    lines = results(done.stdout)
    assert [line["result"]["stdout"] for line in lines] == [
        "1{} 1 08\n",
        "1{} 2 09\n",
        "2{} 3 08\n",
        "2{} 4 09\n",
    ]
    assert (lines[2]["id"], lines[2]["params"]) == (3, {"lr": "2", "index": "08"})


def test_another_mark_leaves_braces_alone(printed):
    assert printed("--array=1-2", "--replace=@@", "--", *ECHO, "{}", "n@@") == ["{}|n1|", "{}|n2|"]


SHEETS = {
    "plain": 'lr,run name\n0.10,"a, ""b"""\n007,café\n'.encode(),
    "Excel, UTF-8": '\ufefflr,run name\r\n0.10,"a, ""b"""\r\n007,café\r\n,\r\n'.encode(),
    "Excel, Western": 'lr;run name;;\r\n0.10;"a, ""b""";;\r\n007;café;;\r\n;;;'.encode("cp1252"),
    "Excel, Unicode text": 'lr\trun name\r\n0.10\t"a, ""b"""\r\n007\tcafé\r\n'.encode("utf-16"),
    "declared": 'sep=|\nlr|run name\n0.10|a, "b"\n007|café'.encode(),
    "with a title": 'Runs of May;\n;\nlr;run name\n0.10;a, "b"\n007;café\n'.encode(),
    "pandas": ',lr,run name\n0,0.10,"a, ""b"""\n1,007,café\n'.encode(),
    "by hand": '# runs\n\nlr, run name\n\n0.10 , "a, ""b"""\r007,café \n\n'.encode(),
}


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
def test_a_sheet_is_read_as_it_was_saved(printed, tmp_path, sheet):
    (tmp_path / "runs.csv").write_bytes(sheet)
    lines = printed("--each-row=runs.csv", "--", *ECHO, "{lr}", "{run name}")
    assert lines == ['0.10|a, "b"|', "007|café|"]


@pytest.mark.parametrize(
    ("sheet", "words"),
    [
        ("lr,n\n1,2\n3\n", "runs.csv:3: the row ends before the column 'n'"),
        ('lr,n\n"1\n",2\n3,4,5\n', "runs.csv:4: column 3 has '5' and no name"),
        ('lr,n\n1,"2\n3,4\n', "runs.csv:2: a quote is never closed"),
        ('lr,n\n"1"x,2\n', "runs.csv:2: text follows a closing quote"),
        ("lr,lr\n1,2\n", "two columns are called 'lr'"),
        ("0.1,5\n0.2,6\n", "no column of --each-row is used"),
        ("lr,n\n1,2\n3,4\nTotal,6\n", "its last row begins with 'Total'"),
        ("x,lr\na,1\nb,2\n,\nGrand total:,3\n", "its last row begins with 'Grand total:'"),
        ("x,lr,n\n,-,ms\na,1,2\nb,3,4\n", "under the names has '-' in the column 'lr'"),
        ("lr\n[1/s]\n1\n2\n", "under the names has '[1/s]'"),
        ("\n", "is empty"),
        ("PK\3\4\0\0\0", "is not text"),
    ],
)
def test_a_bad_sheet_is_refused_before_anything_runs(farcall, tmp_path, sheet, words):
    (tmp_path / "runs.csv").write_text(sheet)
    done = farcall("exec", "--each-row=runs.csv", "--", *NOTE_RUN, "{lr}")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--param=rl=1,2"], "--param rl is not used: write {rl}"),
        (["--param=lr=1", "--each-line=-"], "--each-line does not go with --param"),
        (["--replace=@"], "--replace is only for --array and --each-line"),
        (["--csv", "--json"], "give --csv or --json, not both"),
        (["--param=lr=1,2", "--array=1-1000000000"], "a sweep has at most 10^9"),
    ],
)
def test_options_that_do_not_fit_are_refused(farcall, options, words):
    done = farcall("exec", *options, "--", "echo", "{lr}")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_the_table_has_inputs_statuses_and_last_lines(farcall):
    script = """echo epoch 1
        case $1 in
        0.10) printf 'bar\\r{"loss":0.5,"lr":9,"tags":[1,"a"]}\\n\\n' ;;
        -1) echo '{"loss":NaN,"note":"=1+1, \\"NaN\\""}' ;;
        *) echo '{"cut":'; exit 3 ;;
        esac"""
    done = farcall(
        "exec", "--param=lr=0.10,-1,@x", "-j3", "--csv", "--", "sh", "-c", script, "sh", "{lr}"
    )
    rows = table_of(done)
    assert done.returncode == 1
    assert list(rows[0])[:6] == ["id", "lr", "status", "exit", "seconds", "host"]
    assert rows[0]["host"] and float(rows[0]["seconds"]) >= 0
    columns = ["id", "lr", "status", "exit", "loss", "result.lr", "tags", "note"]
    assert [[row[name] for name in columns] for row in rows] == [
        ["1", "0.10", "ok", "0", "0.5", "9", '[1,"a"]', ""],
        ["2", "-1", "ok", "0", "NaN", "", "", ' =1+1, "NaN"'],
        ["3", " @x", "failed", "3", "", "", "", ""],
    ]
    assert done.stderr.count("epoch 1") == 3
    assert "task 3 (lr=@x) failed" in done.stderr


def runs(tmp_path):
    lines = sorted((tmp_path / "ran").read_text().splitlines())
    (tmp_path / "ran").write_text("")
    return lines


def test_a_journal_knows_a_grid_by_its_values(printed, tmp_path):
    for values, new in (("b,c", ["b", "c"]), ("a,c,b,c", ["a", "c"]), ("c,a", [])):
        printed(f"--param=x={values}", "--journal=j", "--", *NOTE_RUN, "{x}")
        assert runs(tmp_path) == new


@pytest.mark.parametrize("kind", ["row", "line"])
def test_adding_or_removing_a_row_or_line_reruns_nothing_else(printed, tmp_path, kind):
    for turn, (values, new) in enumerate((("bc", ["b", "c"]), ("abcb", ["a", "b"]), ("cb", []))):
        lines = values if kind == "line" else ["x,note", *(f"{x},{turn}" for x in values)]
        (tmp_path / "in").write_text("\n".join(lines))
        word = "{}" if kind == "line" else "{x}"
        command = ["sh", "-c", 'echo "$1" | tee -a ran', "sh", word]
        assert printed(f"--each-{kind}=in", "--journal=j", "--", *command) == list(values)
        assert runs(tmp_path) == new


def test_a_journal_refuses_another_command_for_the_same_values(farcall, printed):
    printed("--param=x=1,2", "--journal=j", "--", "echo", "{x}")
    done = farcall("exec", "--param=x=0,2", "--journal=j", "--", "echo", "-n", "{x}")
    assert (done.returncode, done.stdout, "different job" in done.stderr) == (2, "", True)


def test_a_job_stops_after_so_many_failures(farcall):
    script = "case $1 in 1) ;; 2 | 3) exit 1 ;; *) sleep 100 ;; esac"
    job = ["--array=1-9", "--max-failures=2", "-j1", "--json"]
    done = farcall("exec", *job, "--", "sh", "-c", script, "sh", "{}")
    statuses = [
        line["status"] for line in sorted(results(done.stdout), key=lambda line: line["id"])
    ]
    assert (done.returncode, statuses) == (1, ["ok", "failed", "failed", *["cancelled"] * 6])
    assert "--max-failures 2 is reached" in done.stderr


def test_the_first_releases_journal_of_lines_goes_on(farcall, tmp_path):
    """It has the lines a and b, which were run in / with MARK=old."""
    journal = shutil.copy(ROOT / "tests/journal/version-1-lines.journal", tmp_path)
    job = [
        "exec",
        "-k",
        "--each-line=-",
        "--journal",
        journal,
        "--",
        "sh",
        "-c",
        "echo $1 $MARK",
        "sh",
    ]
    for mark in ("new", "newer"):
        done = farcall(*job, input="a\nb\nc\n", cwd="/", env={"MARK": mark, "PWD": "/"})
        assert done.stdout == "a old\nb old\nc new\n", done.stderr
