import math
import os
import socket
import subprocess
import sys
import threading
import time

import psutil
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


def test_only_the_item_that_kills_its_worker_is_lost():
    answers = parallel_map(lambda n: n or os._exit(1), [1, 0, 2], jobs=2, if_fatal=lambda n: "died")
    assert list(answers) == [1, "died", 2]


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_stop_does_not_wait_for_the_work():
    stop, before = thzcam.Control(), set(psutil.Process().children())
    answers = parallel_map(time.sleep, [0] + [3600] * 20, jobs=1, stop=stop)
    next(answers)
    workers = [
        child
        for child in set(psutil.Process().children()) - before
        if "Loky" in str(child.cmdline())
    ]
    threading.Timer(0.05, stop.stop).start()
    with pytest.raises(thzcam.StoppedError):
        next(answers)
    assert [worker.is_running() for worker in workers] == [False]


def test_workers_end_with_a_parent_that_is_killed():
    script = """
import os, time
from thzcam.workflows.parallel import parallel_map
list(parallel_map(lambda _: (os.write(1, b"%d\\n" % os.getpid()), time.sleep(60)), [0, 1], jobs=2))
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
        try:
            parent.communicate(timeout=20)  # The pipe stays open while any worker lives.
        except subprocess.TimeoutExpired:
            for worker in workers:
                worker.kill()
            pytest.fail("The workers outlived their parent.")


def test_a_single_item_starts_no_process():
    assert list(parallel_map(lambda _: os.getpid(), [0], jobs=2)) == [os.getpid()]


def test_no_jobs_is_refused():
    with pytest.raises(thzcam.InputError, match="jobs cannot be 0"):
        parallel_map(abs, [1, 2], jobs=0)


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # It holds the port, and does not listen.
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(thzcam.InputError, match=f"No Dask scheduler answers at '{address}'"):
            list(parallel_map(abs, [1, 2], scheduler=address))
