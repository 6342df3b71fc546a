import math
import os
import socket

import pytest

import thzcam
from thzcam.workflows import parallel
from thzcam.workflows.parallel import parallel_map


@pytest.fixture(params=["one process", "two processes", "cluster"])
def place(request):
    if request.param == "cluster":
        return {"scheduler": request.getfixturevalue("scheduler")}
    return {"jobs": 1 if request.param == "one process" else 2}


def test_results_come_in_order_and_equal_items_each_get_one(place):
    assert list(parallel_map(math.factorial, iter([9, 3, 3, 0]), **place)) == [362880, 6, 6, 1]


def test_no_items_give_no_results(place):
    assert list(parallel_map(math.factorial, [], **place)) == []


def test_work_leaves_this_process_only_when_asked_to(place):
    processes = set(parallel_map(lambda _: os.getpid(), range(4), **place))
    assert (os.getpid() in processes) == (place == {"jobs": 1})


def test_an_error_arrives_as_it_was_raised(place):
    with pytest.raises(thzcam.InputError, match="Unknown noise"):
        list(parallel_map(thzcam.spectral.sampling_threshold, ["none", "pink"], **place))


def test_a_worker_that_dies_is_reported():
    with pytest.raises(thzcam.Error, match="worker process died"):
        list(parallel_map(os._exit, [1, 1], jobs=2))


def test_a_single_item_starts_no_process():
    assert list(parallel_map(lambda _: os.getpid(), [0], jobs=2)) == [os.getpid()]


def test_no_jobs_is_refused():
    with pytest.raises(thzcam.InputError, match="number of jobs"):
        parallel_map(abs, [1, 2], jobs=0)


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # It holds the port, and does not listen.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(thzcam.InputError, match=f"No Dask scheduler answers at '{address}'"):
            list(parallel_map(abs, [1, 2], scheduler=address))
