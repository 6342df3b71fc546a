"""One control stops, pauses and follows moves, runs and scans."""

import threading

import pytest

import thzcam
from thzcam.workflows.scan import scan


def test_stop_just_before_a_move_moves_nothing(staged):
    with pytest.raises(thzcam.StoppedError):
        staged.positioner.move_to(14, stop=lambda: True)
    assert staged.stage.position_mm() == 10


def test_stop_during_a_scans_move_halts_the_stage_and_is_no_failure(staged, path):
    control, halted, arrive = thzcam.Control(), threading.Event(), staged.stage.move_to

    def move_to(position_mm):
        if position_mm == 8:
            return arrive(position_mm)
        control.stop()
        assert halted.wait(5)
        raise thzcam.DeviceError("The stage stopped short.")

    staged.stage.move_to, staged.stage.stop = move_to, halted.set
    assert [run.complete for run in scan(staged, path, [8, 14], count=2, stop=control)] == [True]
