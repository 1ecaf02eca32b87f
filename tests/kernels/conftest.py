import pytest

from support.studies import OPENING


@pytest.fixture
def kernel(tmp_path):
    """Writes a kernel with the output x. `before` is its line 3 and `body` its line 5."""

    def write(body, before="", name="kernel.c"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            f"#include <farcall/kernel.h>\nFARCALL_OUTPUTS(x);\n{before}\n{OPENING}\n{body}\n}}\n"
        )
        return path

    return write
