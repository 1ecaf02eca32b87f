"""A researcher's sitting at the shell, in a real terminal on the login host."""

import re

from support import wait_until
from support.terminal import PROMPT, Terminal

KERNEL = """#include <farcall/kernel.h>
FARCALL_OUTPUTS(x);
FARCALL_KERNEL(farcall_rng *rng, const farcall_params *p, farcall_outputs *out) {
    out->x = 3 * (double)farcall_index(rng);
}
"""


def test_queue_once_and_then_try_edit_interrupt_and_quit(cluster, standin, tmp_path):
    (tmp_path / "k.c").write_text(KERNEL)
    terminal = Terminal(cluster, tmp_path, [cluster.farcall.path, "shell"])
    assert "Invalid partition" in terminal.run("up --device gpu -p nowhere").replace("\n", " ")
    assert "2 GPU workers, until you leave" in terminal.run("up --device gpu -p gpu -j 2 -t 30")
    [job] = cluster.queue()
    assert len(re.findall(r"^\d +gpu\d +Farcall stand-in GPU", terminal.run("devices"), re.M)) == 2
    assert terminal.run("@0 reduce sum --count 10 --seed 42") == "3.494279371574521\n"

    assert terminal.run("@0 reduce sum --count 10 --kernel k.c") == "135.0\n"
    assert terminal.run("!sed -i 's/3 \\*/5 */' k.c") == ""
    assert terminal.run("@0 reduce sum --count 10 --kernel k.c") == "225.0\n"

    terminal.start("@0 reduce sum --count 1e15")
    terminal.expect(r"^░+ +0% .*samples/s .* left")
    terminal.press("C-c")
    terminal.expect(r"interrupted; --count \d+ .*\nfarcall: cancelled\n" + PROMPT)
    assert terminal.run("@0 reduce sum --count 10 --seed 42") == "3.494279371574521\n"

    status = terminal.run("status")
    assert re.search(rf"^{job.id} +RUNNING +2 +(2\d|30)m\d\ds left", status, re.M), status
    assert re.search(r"^0 +gpu\d +Farcall stand-in GPU +4G +\d+% +- +idle$", status, re.M), status
    assert re.search(r"^GPU-hours: [\d.]+ used, [\d.]+ idle", status, re.M), status
    assert cluster.queue() == [job]
    terminal.type("quit\r")
    assert terminal.exit_status() == 0
    assert {job.state for job in cluster.queue()} <= {"COMPLETING"}  # Slurm's own clearing up


def test_a_wait_in_the_queue_can_be_watched_and_a_hang_up_ends_it(cluster, tmp_path):
    held = ["-p", "cpu", "-j", 3, "--slurm-args=--begin=now+1hour"]
    terminal = Terminal(cluster, tmp_path, [cluster.farcall.path, "shell", *held])
    terminal.expect("BeginTime")
    terminal.press("C-c")
    terminal.expect("still waiting for the workers")
    status = terminal.run("status")
    assert re.search(r"^\d+ +PENDING +3 +starts in (59m|1h)\S+ +BeginTime$", status, re.M), status
    assert re.search(r"^0-2 .* waiting$", status, re.M), status
    terminal.tmux("kill-pane")
    cluster.wait_until_empty()
    wait_until(lambda: not cluster.processes("farcall"))
