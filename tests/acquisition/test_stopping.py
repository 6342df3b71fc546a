"""One control stops, pauses and follows moves, runs and scans."""

import gc
import threading
import weakref

import numpy as np
import pytest

import thzcam
from thzcam import Role
from thzcam.acquisition.bench import Timing
from thzcam.storage.run import Ending
from thzcam.workflows.continuous import acquire_continuously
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


@pytest.mark.parametrize("rate_hz", [None, 4000])
@pytest.mark.parametrize(
    "options", [{}, {"passes": 3}, {"until_uncertainty": 0.1, "judge": lambda run: 1.0}]
)
def test_good_enough_closes_the_run_with_its_references(staged, path, options, rate_hz):
    staged.timing, control, seen = Timing(rate_hz=rate_hz), thzcam.Control(), {}

    def watch(index, reading):
        seen[index] = reading.value
        if index == 9:
            control.stop(good_enough=True)

    # With so many, a timed batch ends between the two closing references.
    returned = staged.acquire(path, 1551, on_reading=watch, stop=control, **options)
    for run in (returned, thzcam.load(path)):
        assert (run.ending, run.usable.all(), run.intact) == (Ending.GOOD_ENOUGH, True, True)
        assert 8 <= np.sum(run.roles == Role.CODING) < 1551 * options.get("passes", 1)
        assert run.roles[-2:].tolist() == [Role.OPEN_REFERENCE, Role.CLOSED_REFERENCE]
        assert run.masks[-2:].mean((1, 2)).tolist() == [1, 0]
        assert run.intensities[-2] == pytest.approx(run.intensities[0], rel=0.05)
        assert seen == dict(enumerate(run.intensities))


def test_nothing_is_good_enough_before_a_coding_mask(camera, path):
    (control := thzcam.Control()).stop(good_enough=True)
    assert camera.acquire(path, 5, stop=control).ending == Ending.STOPPED


def test_scan_reports_its_progress_as_a_whole(staged, path):
    reports = []
    scan(staged, path, [8, 14], count=2, stop=thzcam.Control(None, lambda *r: reports.append(r)))
    assert reports == sorted(reports)
    assert set(reports) == {(done, 12) for done in range(13)}


def test_pause_holds_a_run_until_it_is_lifted(camera, path):
    control, held = thzcam.Control(), []

    def lift():
        held.append(len(camera.modulator.shown))
        control.pause(False)

    def pause(index, reading):
        if index == 2:
            control.pause()
            threading.Timer(0.1, lift).start()

    assert camera.acquire(path, 5, on_reading=pause, stop=control).complete
    assert held == [3]


def test_earlier_runs_of_a_series_are_let_go_at_once(camera, path):
    gc.disable()
    try:
        first = weakref.ref(camera.acquire(path, 3).masks.base)
        camera.acquire(path.with_stem("next"), 3)
        assert first() is None
    finally:
        gc.enable()


def test_stop_at_a_files_end_begins_no_other(camera, path, stop_after):
    runs = list(acquire_continuously(camera, path, 3, **stop_after(14)))
    assert [run.complete for run in runs] == [True, True]
    assert not np.array_equal(runs[0].masks, runs[1].masks)


def test_stop_ends_the_making_of_very_many_masks(staged, path):
    with pytest.raises(thzcam.StoppedError):
        staged.acquire(path, 90_000, "smooth", stop=lambda: True)
    assert not any(path.parent.iterdir())
    assert len(staged.acquire(path, 400, "smooth", stop=lambda: True)) == 410
