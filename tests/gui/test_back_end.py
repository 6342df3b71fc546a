import os
import subprocess
import sys
import time
from functools import partial

import psutil
from PySide6.QtCore import Qt

from thzcam.errors import StoppedError
from thzcam.gui.backend.processes import ProcessEndedError
from thzcam.gui.latest_request import LatestRequest


def wait_for_a_stop(stop):
    stop.report(1, 2)
    stop.wait(600)


def hang(desk):
    time.sleep(600)


def test_only_the_latest_request_is_answered(operator):
    station, answers = operator.launch().station, []
    requests = LatestRequest(station, station.processes.files)
    for number in range(5):
        requests.ask(partial(abs, number), answers.append)
    operator.wait(lambda: not requests.busy)
    assert answers == [4]

    for number in range(5):
        requests.ask(partial(abs, number), answers.append, let_finish=True)
    operator.wait(lambda: not requests.busy)
    assert answers == [4, 0, 4]


def test_a_worker_that_dies_is_reported_and_replaced(operator):
    station, answers = operator.launch().station, []
    for work in (partial(os._exit, 1), partial(abs, -3)):
        count = len(answers)
        station.compute(station.processes.files, work, answers.append, answers.append)
        operator.wait(lambda count=count: len(answers) > count)
    assert isinstance(answers[0], ProcessEndedError)
    assert answers[1] == 3


def test_a_fault_in_a_task_is_shown_and_the_bench_goes_on(operator, qtbot):
    window = operator.launch()
    window.station.work("Failing", abs)
    qtbot.waitUntil(lambda: window.station.ready)
    assert "fault of its own: TypeError" in operator.error()


def test_no_process_outlives_a_killed_window():
    script = (
        "import os; from thzcam.gui.backend import desk, processes, server;"
        "own = processes.Processes(); own.bench.send(server.DeskCommand(desk.Desk.stop));"
        "print(own.files.submit(os.getpid)[0].result(), own.bench.process.pid, flush=True);"
        "input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as parent:
        children = [psutil.Process(int(pid)) for pid in parent.stdout.readline().split()]
        parent.kill()
        parent.stdout.read()  # They share the pipe, so this ends when they do.
    _, alive = psutil.wait_procs(children, timeout=1)
    assert len(children) == 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_the_window_s_own_process_never_loads_the_slow_libraries():
    script = "import sys, thzcam.gui.app; print({'torch', 'scipy', 'matplotlib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"


def test_escape_ends_a_computation_and_frees_its_worker(operator, qtbot):
    window = operator.launch()
    station, answers = window.station, []
    requests = LatestRequest(station, station.processes.files, "Waiting")
    requests.ask(wait_for_a_stop, answers.append, answers.append)
    operator.wait(lambda: requests.progress == (1, 2))
    assert window.header.state.text() == "Waiting"
    qtbot.keyClick(window, Qt.Key.Key_Escape)
    operator.wait(lambda: answers)
    assert isinstance(answers[0], StoppedError)
    assert station.processes.files.submit(partial(abs, -1))[0].result(timeout=60) == 1


def test_a_bench_that_ignores_a_stop_can_be_forced(operator):
    window = operator.launch()
    window.station.work("Hanging", hang)
    operator.click(window.header.stop)
    operator.wait(lambda: window.header.stop.text() == "Force stop")
    operator.click(window.header.stop)
    operator.wait_until_idle()
    assert (window.header.state.text(), operator.error()) == ("Not connected", "")


def test_escape_ends_an_export_that_does_not_listen(operator, qtbot):
    window, answers = operator.launch(), []
    station = window.station
    station.errand("Exporting", partial(hang, None), answers.append, answers.append)
    assert window.header.state.text() == "Exporting"
    qtbot.keyClick(window, Qt.Key.Key_Escape)
    operator.wait(lambda: answers)
    assert isinstance(answers[0], StoppedError)
    assert not station.computing
    station.errand("Exporting", partial(abs, -1), answers.append)
    operator.wait(lambda: answers[1:] == [1])
