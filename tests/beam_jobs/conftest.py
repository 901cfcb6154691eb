import pytest

import pixrec
from tests import support


@pytest.fixture(scope="session")
def from_the_pool(shapes, tmp_path_factory):
    """Every file of the demo's train split in eight shards."""
    output = tmp_path_factory.mktemp("pool")
    pixrec.convert(support.shapes_source(shapes), output, num_shards=8)
    return support.contents(output)


@pytest.fixture(scope="module")
def dask_cluster():
    distributed = pytest.importorskip("distributed")
    # Dask would look up a route to a public address to learn its own.
    distributed.comm.inproc.global_manager._ip = "127.0.0.1"
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        env=support.python_environment(),
    ) as cluster:
        yield cluster


@pytest.fixture
def dask_flags(dask_cluster):
    return ["--runner=DaskRunner", f"--dask_client_address={dask_cluster.scheduler_address}"]
