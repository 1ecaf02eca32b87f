"""Python's tests run as scripts of their own, so that what they define is in __main__, as a user's
is. A script is the body of a function, after the imports and constants of the function's file."""

import ast
import inspect
import re
import sys
import textwrap

import pytest

from support import BUILD, ROOT

PACKAGE = BUILD / "python"
sys.path.append(str(PACKAGE))  # for the imports that the tests' files pass on to their scripts


def needs(module):
    """Marks a test that needs one of the large packages, which `make test-long` installs."""

    def mark(test):
        return pytest.mark.long(pytest.mark.needs(module)(test))

    return mark


def readme_example():
    """Its text, and what its comments say that it prints."""
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    printed = re.findall(r"^ *print\(.*# (.*)$", example, re.MULTILINE)
    assert printed
    return example, "".join(f"{line}\n" for line in printed)


def is_passed_on(statement):
    if isinstance(statement, ast.ImportFrom):
        return not statement.module.startswith("support")
    if isinstance(statement, ast.Assign):
        return statement.targets[0].id.isupper()
    return isinstance(statement, ast.Import)


def text_of(function):
    """A script imports pytest only if it names it, as that takes a while."""
    lines, _ = inspect.getsourcelines(function)
    definition = ast.parse(textwrap.dedent("".join(lines))).body[0]
    first = definition.body[0]
    start = min([first.lineno, *(mark.lineno for mark in getattr(first, "decorator_list", []))])
    body = textwrap.dedent("".join(lines[start - 1 :]))
    with open(inspect.getfile(function)) as file:
        head = [ast.unparse(line) for line in ast.parse(file.read()).body if is_passed_on(line)]
    return "".join(f"{line}\n" for line in head if "pytest" not in line or "pytest" in body) + body


class Scripts:
    """Runs scripts in `folder`. Keyword arguments are those of Machine.run and .popen."""

    def __init__(self, machine, folder):
        self.machine, self.folder = machine, folder
        self.variables = {"PYTHONPATH": PACKAGE, "EXAMPLES": ROOT / "examples", "BUILD": BUILD}
        self.variables["JAX_PLATFORMS"] = "cpu"  # or it looks for a cloud's accelerators

    def command(self, function, *args):
        path = self.folder / f"{function.__name__}.py"
        path.write_text(text_of(function))
        return [sys.executable, path, *args]

    def popen(self, function, *args, env=None, **options):
        env = self.variables | (env or {})
        return self.machine.popen(
            self.command(function, *args), env=env, cwd=self.folder, **options
        )

    def run(self, function, *args, env=None, status=0, timeout=100):
        env = self.variables | (env or {})
        command = self.command(function, *args)
        done = self.machine.run(command, env=env, cwd=self.folder, timeout=timeout)
        assert done.returncode == status, done.stdout + done.stderr
        return done


def script(function):
    """Makes a test that passes if the function's body, as a script, succeeds."""

    def test(scripts):
        scripts.run(function)

    return test
