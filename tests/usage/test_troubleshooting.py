"""The troubleshooting page is found by searching for a message, so it must quote them exactly."""

import fnmatch
import re

from support import ROOT

STRING = r'"(?:[^"\\\n]|\\.)*"'


def quoted(heading):
    """The first column of each table that has this heading."""
    page = (ROOT / "docs/reference/troubleshooting.md").read_text()
    tables = re.findall(rf"^\| {heading} \|.*\n\| --- .*\n((?:\|.*\n)+)", page, re.MULTILINE)
    texts = [row.split(" | ")[0].strip("|` ") for table in tables for row in table.splitlines()]
    assert texts
    return texts


def strings_in(path):
    """A C file's strings, with neighbours joined as the compiler joins them."""
    runs = re.findall(rf"'(?:\\.|[^'\n])'|((?:{STRING}\s*)+)", path.read_text())
    return ["".join(part[1:-1] for part in re.findall(STRING, run)) for run in runs if run]


def test_farcalls_messages_are_in_its_source():
    files = [path for folder in ("launcher", "worker") for path in (ROOT / folder).rglob("*.[ch]")]
    source = "\n".join(text for path in files for text in strings_in(path))
    patterns = {text: ".*".join(map(re.escape, text.split("…"))) for text in quoted("message")}
    assert [text for text, pattern in patterns.items() if not re.search(pattern, source)] == []


def test_other_programs_messages_get_advice():
    known = [
        text.lower() for text in strings_in(ROOT / "launcher/providers/advice.c") if "*" in text
    ]
    texts = quoted("their message")
    assert [t for t in texts if not any(fnmatch.fnmatchcase(t.lower(), k) for k in known)] == []
