"""The package as a wheel lays it out, the README's example, and the protocol's own example.
tests/release installs real wheels."""

import re
import sys

from support import BUILD, ROOT
from support.scripts import readme_example


def test_the_layout_of_a_wheel_has_the_command_and_runs_the_readmes_example(machine, tmp_path):
    machine.output(
        ["make", "-s", "install-python", f"BUILD={BUILD}", f"PREFIX={tmp_path}"], cwd=ROOT
    )
    assert not [path for path in tmp_path.rglob("*") if path.is_symlink()]
    inside = {"cwd": tmp_path, "env": {"LANG": "C", "LC_ALL": None, "LC_CTYPE": None}}
    example, printed = readme_example()
    assert machine.output([sys.executable, "-c", example], **inside) == printed
    command = [sys.executable, "-c", "from farcall._command import main; main()"]
    (tmp_path / "model.py").write_text("def predict(x): return 2 * x\n")
    assert machine.output([*command, "call", "model.py:predict", 3], **inside) == "6\n"
    variables = machine.output([*command, "exec", "--", "env"], **inside)
    assert "FARCALL_WORKER_ID=0" in variables and "LC_CTYPE" not in variables


def test_the_documented_interpreter_works(machine, tmp_path):
    page = (ROOT / "docs/reference/interpreters.md").read_text()
    interpreter, job = re.findall(r"```(?:python|c)\n(.*?)```", page, re.DOTALL)
    (tmp_path / "reverse.py").write_text(interpreter)
    (tmp_path / "main.c").write_text(f"""
        #include <farcall.h>
        #include <stdio.h>
        int main(void) {{
            farcall_error *error = NULL;
            farcall_options *options = NULL;
            {job}
            farcall_pool *pool = farcall_pool_open(options, &error);
            farcall_future *future = farcall_submit(pool, job, &error);
            const farcall_value *result = farcall_future_result(future, &error);
            puts(result ? farcall_value_data(result) : farcall_error_message(error));
            farcall_pool_close(pool);
        }}""")
    flags = [f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lfarcall"]
    machine.output(["cc", "main.c", *flags], cwd=tmp_path)
    assert machine.output(["./a.out"], cwd=tmp_path) == "cba\n"
