"""Usage: options_page.py FARCALL

Prints the reference page of all options, from what the command's --help says of each."""

import re
import subprocess
import sys

INTRODUCTION = """\
# Options

`farcall COMMAND --help` lists the options of one command, and `make options-page` writes this page
from the same table. Each option is also an option of the library, and a keyword in Python and Julia
with `_` for `-`. One that concerns a single task is also a key of a
[task file](commands.md#task-files).
"""
OPTION = re.compile(r"^  (?:(-\w), |    )(--\S+(?: \S+)?)(.*(?:\n {30}.*)*)", re.MULTILINE)
GROUP = re.compile(r"^([A-Z][^\n:]*):\n((?:  (?:-\w, |    )--.*\n| {30}.*\n)+)", re.MULTILINE)


def read_help(farcall: str, *command: str) -> str:
    return subprocess.check_output([farcall, *command, "--help"], text=True)


def as_cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def as_prose(text: str) -> str:
    """Markdown would read * and _ as emphasis, but not within backticks."""
    parts = as_cell(text).split("`")
    parts[::2] = [re.sub(r"([*_<])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def main(farcall: str) -> None:
    listing = read_help(farcall).split("Commands:")[1].split("Examples:")[0]
    groups: dict[str, dict[tuple[str, str], list[str]]] = {}
    for command in re.findall(r"^  (\w+) ", listing, re.MULTILINE):
        for group, options in GROUP.findall(read_help(farcall, command)):
            for short, flag, meaning in OPTION.findall(options):
                names = f"`{short}`, `{as_cell(flag)}`" if short else f"`{as_cell(flag)}`"
                takers = groups.setdefault(group, {}).setdefault((names, as_prose(meaning)), [])
                takers.append(command)
    print(INTRODUCTION, end="")
    for group, rows in groups.items():
        print(f"\n## {group}\n\n| option | meaning | commands |\n| --- | --- | --- |")
        for (names, meaning), takers in rows.items():
            print(f"| {names} | {meaning} | {', '.join(takers)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
