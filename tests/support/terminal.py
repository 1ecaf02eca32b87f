"""A program in a real terminal: tmux runs it, types at it and reads its screen."""

import re
import shlex
import shutil
import subprocess

from support import require, wait_until

PROMPT = r"^farcall(:\S+)?>$"


class Terminal:
    """tmux runs on the Machine, and ends with the test. `folder` is the program's directory."""

    def __init__(self, machine, folder, argv, columns=80, rows=50, env=None):
        require(shutil.which("tmux"), "needs tmux")
        self.socket = folder / "tmux"
        usual = {"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", "TMUX": None, "NO_COLOR": None}
        env = usual | (env or {})
        machine.popen(["tmux", "-D", "-f", "/dev/null", "-S", self.socket], env=env)
        wait_until(
            lambda: machine.run(["tmux", "-N", "-S", self.socket, "show", "-g"]).returncode == 0
        )
        self.tmux("set", "-g", "remain-on-exit", "on", ";", "set", "-g", "status", "off")
        command = "exec " + shlex.join(map(str, argv))
        self.tmux("new", "-d", "-x", columns, "-y", rows, "-c", folder, command)

    def tmux(self, *words):
        argv = ["tmux", "-u", "-N", "-S", self.socket, *map(str, words)]
        return subprocess.run(argv, check=True, capture_output=True, encoding="utf-8").stdout

    def screen(self):
        return self.tmux("capture-pane", "-p").rstrip("\n")

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text.replace(";", r"\;") if text.endswith(";") else text)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def expect(self, pattern, timeout=60):
        """Waits until the screen matches, and returns the match."""
        try:
            return wait_until(
                lambda: re.search(pattern, self.screen(), re.MULTILINE), timeout, pattern
            )
        except BaseException:
            print(self.screen())
            raise

    def start(self, line):
        """Enters a line at the shell's prompt, on a clear screen."""
        self.expect(PROMPT + r"\Z")
        self.press("C-l")
        self.expect(r"\A" + PROMPT + r"\Z")
        self.type(line + "\r")

    def run(self, line):
        """Enters a line that fits one row, and returns what it printed."""
        self.start(line)
        return self.expect(r"\A.*\n(?P<printed>(.*\n)*)" + PROMPT + r"\Z")["printed"]

    def exit_status(self):
        # tmux can miss a child's end while it updates utmp. The end of another makes it look again.
        ask = ("run-shell", "true", ";", "display", "-p", "#{pane_dead_status}")
        return int(wait_until(lambda: self.tmux(*ask).strip()))
