import pytest


@pytest.fixture(params=["own", "named"])
def anywhere(request, farcall, pools):
    """The command, once with workers of its own and once with a named pool's."""
    if request.param == "named":
        pools.up()
    return farcall
