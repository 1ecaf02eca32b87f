import pytest

from support.pools import Pools


@pytest.fixture
def pools(cluster, cluster_left_empty):
    """Those on the cluster. They end before its queue is checked."""
    pools = Pools(cluster.farcall)
    yield pools
    pools.end()
