import signal
import threading

import pytest

import thzcam
from thzcam.control import Control, checkpoint


def test_a_stop_by_event_function_or_control_is_final():
    event, outer = threading.Event(), Control()
    controls = [Control(event), Control(event.is_set), Control(outer)]
    assert not any(control.stopped for control in controls)
    event.set()
    outer.stop()
    assert all(control.wait(60) for control in controls)
    event.clear()
    assert all(control.stopped for control in controls)


def test_an_inner_control_shares_pause_and_progress_but_not_its_own_stop():
    seen = []
    outer = Control(on_progress=lambda *progress: seen.append(progress))
    inner = Control(outer)
    inner.report(1, 3)
    outer.pause()
    assert (seen, outer.progress, inner.paused) == ([(1, 3)], (1, 3), True)
    inner.stop(good_enough=True)
    assert (inner.good_enough, inner.paused, outer.stopped) == (True, False, False)


def test_a_pause_holds_the_work_until_it_is_lifted():
    control = Control()
    control.pause()
    worker = threading.Thread(target=control.checkpoint)
    worker.start()
    worker.join(0.2)
    assert worker.is_alive()
    control.pause(False)
    worker.join()


def test_solvers_reach_only_the_control_in_force():
    control = Control()
    control.stop()
    checkpoint()
    with control.in_force(), pytest.raises(thzcam.StoppedError):
        checkpoint((2, 5))
    assert control.progress == (2, 5)


def test_ctrl_c_stops_first_and_is_raised_afterwards():
    control, steps = Control(), []

    def work():
        with control.catching_ctrl_c():
            signal.raise_signal(signal.SIGINT)
            steps.append(control.stopped)
            control.checkpoint()

    with pytest.raises(KeyboardInterrupt):
        work()
    assert steps == [True]
