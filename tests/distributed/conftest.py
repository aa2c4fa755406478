import numpy as np
import pytest


@pytest.fixture(scope="session")
def client():
    """Two worker processes on loopback. A worker that dies is started again."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard": False}  # Its health check still takes a port.
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def lattice():
    """Rows, labels and queries on a small grid, so that nearly every seat is tied for."""
    random = np.random.default_rng(8)
    rows, queries = (random.integers(0, 4, (count, 4)).astype(float) for count in (300, 60))
    return (
        rows,
        np.array(list("abcd"))[(rows[:, 0] + random.integers(0, 2, 300)).astype(int) % 4],
        queries,
    )
