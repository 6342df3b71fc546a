import pytest
from distributed import LocalCluster


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask cluster of two processes, on loopback."""
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster:
        yield cluster.scheduler_address
