"""The shell's editing, completion, history and jobs, in a real terminal."""

import json

from support.pools import TEN_SUM
from support.terminal import PROMPT, Terminal

CPU = ("--device", "cpu", "--threads", "1")


def test_tab_completes_and_history_outlives_the_shell(farcall, machine, tmp_path):
    (tmp_path / "my däta").mkdir()
    (tmp_path / "my däta/lines.txt").write_text("héllo\n")
    terminal = Terminal(machine, tmp_path, [farcall.path, "shell", *CPU])
    terminal.expect(PROMPT)
    terminal.type("red\tmean,st\t\t")
    terminal.expect(r"^mean,std +mean,stderr\nfarcall> reduce mean,std\Z")
    terminal.type("e\t--dist=l\t--dt\t\t")
    terminal.expect(r"^farcall> reduce mean,stderr --dist=lognormal --dtype f\Z")
    terminal.press("C-c")
    terminal.expect(r"f\^C\n" + PROMPT)
    terminal.type("@0 exe\t--each-l\tmy\t\t-- echo ü\r")
    line = r"@0 exec --each-line my\\ däta/lines.txt -- echo ü"
    terminal.expect(rf"^farcall> {line}\nü héllo\n" + PROMPT)
    terminal.run(" !true secret")
    assert terminal.run("ls").endswith("`exec -- ls` on a\nworker\n")
    terminal.press("C-d")
    assert terminal.exit_status() == 0
    terminal.tmux("respawn-pane")
    terminal.expect(PROMPT + r"\Z")
    terminal.press("Up", "Up")
    terminal.expect(rf"^farcall> {line}\Z")


def test_a_background_job_reports_above_the_line_being_typed(farcall, machine, tmp_path):
    terminal = Terminal(machine, tmp_path, [farcall.path, "shell", "-j", 2, *CPU])
    (tmp_path / "job").write_text("until test -e go; do sleep .01; done; printf 'a\\033[2Jb'")
    assert terminal.run("exec -- sh job &") == "%1 started\n"
    assert terminal.run("reduce sum --count 1e15 &") == "%2 started\n"
    terminal.type("reduce sum" + " " * 80 + "--count 10")
    terminal.expect(r"--count 10\Z")
    (tmp_path / "go").touch()
    terminal.expect(
        r"started\n%1 done: exec -- sh job\na\\x1b\[2Jb\nfarcall> reduce sum\n +--count 10\Z"
    )
    terminal.type(" --seed 42\r")
    terminal.expect(TEN_SUM + PROMPT)
    assert "jobs are running" in terminal.run("exit")
    assert "say `cancel %2` for the shell's job" in terminal.run("cancel 2")
    terminal.start("wait")
    terminal.expect(r"^░+ +0% .* left +job %2")
    terminal.press("C-c")
    assert "reduce sum --count 1e15" in terminal.run("jobs")
    terminal.start("fg")
    terminal.expect(r"left +job %2")
    terminal.press("C-c")
    answer_so_far = r"[\d.e+]+\nfarcall: warning: interrupted; --count \d+ .*\n"
    terminal.expect(r"^%2 cancelled: reduce sum --count 1e15\n" + answer_so_far + PROMPT)
    assert farcall.json("status")["jobs"] == []


def test_the_shell_outlives_its_pool_and_a_suspension(farcall, machine, tmp_path):
    terminal = Terminal(
        machine, tmp_path, ["bash", "--norc", "+o", "history"], env={"PS1": "bash$"}
    )
    terminal.type(f"{farcall.path} shell {' '.join(CPU)}\r")
    terminal.expect(PROMPT)
    terminal.type("reduce sum --count 10")
    terminal.expect(r"--count 10\Z")
    terminal.press("C-z")
    terminal.expect(r"Stopped(.|\n)*bash\$\Z")
    terminal.type("fg\r")
    terminal.expect(r"^farcall> reduce sum --count 10\Z")
    terminal.type(" --see\t42\r")
    terminal.expect(TEN_SUM + PROMPT)
    assert farcall("down", json.loads(farcall("pools", "--json").stdout)["pool"]).returncode == 0
    terminal.expect("the shell's pool has ended")
    assert "1 CPU worker" in terminal.run("up")
    assert terminal.run("reduce sum --count 10 --seed 42") == TEN_SUM


def test_without_libedit_lines_are_still_read(farcall, machine, tmp_path):
    for name in ("libedit.so.0", "libedit.so.2"):
        (tmp_path / name).write_text("not a library")
    argv = ["env", f"LD_LIBRARY_PATH={tmp_path}", farcall.path, "shell"]
    terminal = Terminal(machine, tmp_path, argv)
    terminal.expect("no line editing(.|\n)*" + PROMPT)
    terminal.type("\r")
    terminal.expect(PROMPT + "\n" + PROMPT)
    terminal.type("reduce sum --count 10 --seed 42\r")
    terminal.expect(TEN_SUM + PROMPT)
    terminal.press("C-d")
    assert terminal.exit_status() == 0


def test_other_commands_do_not_load_libedit(farcall):
    loaded = farcall("--version", env={"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded and "libedit" not in loaded
