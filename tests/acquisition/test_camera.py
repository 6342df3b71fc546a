import signal
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

import thzcam
from thzcam import Role
from thzcam.acquisition.bench import Timing
from thzcam.storage.run import Ending
from thzcam.workflows.catalogue import list_runs
from thzcam.workflows.continuous import acquire_continuously
from thzcam.workflows.scan import scan
from thzcam_sim.devices import SimulatedDetector, SimulatedModulator


def test_count_is_exact_and_references_come_on_top(camera, path):
    run = camera.acquire(path, 201)
    assert np.sum(run.roles == Role.CODING) == 201
    assert np.flatnonzero(run.roles == Role.OPEN_REFERENCE).tolist() == [0, 102, 204, 207]
    assert np.array_equal(camera.modulator.shown, run.masks)
    assert np.array_equal(thzcam.load(path).intensities, run.masks.sum((1, 2)))
    assert list(path.parent.iterdir()) == [path]  # No lock or partial file stays.


def test_each_reading_is_in_the_file_before_it_is_reported(camera, path):
    stored = []

    def look(index, reading):
        stored.append(thzcam.load(path).intensities[index] == reading.value)

    camera.acquire(path, 3, on_reading=look)
    assert stored == [True] * 7


def test_averaging_gives_the_mean_and_keeps_any_flag(camera, path):
    replies = iter([thzcam.Reading(1, 2), thzcam.Reading(2, 4, 2), thzcam.Reading(6, 0)] * 5)
    camera.timing, camera.detector.read = Timing(averages=3), lambda: next(replies)
    run = camera.acquire(path, 1)
    assert (run.intensities[0], run.quadratures[0], run.status[0]) == (3, 2, 3)


def test_ctrl_c_stops_between_masks_and_leaves_a_good_file(camera, path):
    def show(mask, show=camera.modulator.show):
        if len(camera.modulator.shown) == 5:
            signal.raise_signal(signal.SIGINT)
        show(mask)

    camera.modulator.show = show
    with pytest.raises(KeyboardInterrupt):
        camera.acquire(path, 20)
    run = thzcam.load(path)
    assert (run.taken.sum(), run.ending) == (6, Ending.STOPPED)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_stop_cuts_a_long_wait_short_and_stores_nothing_unsettled(camera, path):
    stop = threading.Event()
    camera.modulator.show = lambda mask: stop.set()
    assert not camera.acquire(path, 5, settle_ms=3_600_000, stop=stop).taken.any()


@pytest.mark.parametrize("readings", [12, 13])
def test_stop_at_the_last_mask_still_takes_the_closing_references(
    camera, path, stop_after, readings
):
    run = camera.acquire(path, 10, settle_ms=0.1, **stop_after(readings))
    assert run.complete
    assert run.taken.all()


def test_existing_output_is_left_as_it_is(camera, path):
    path.write_text("precious")
    with pytest.raises(thzcam.StorageError, match="exists already"):
        camera.acquire(path, 5)
    assert (path.read_text(), camera.modulator.shown) == ("precious", [])


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"count": 0}, "count cannot be"),
        ({"count": 2.5}, "count cannot be"),
        ({"count": 10**9}, "beyond the limit"),
        ({"seed": -1}, "seed cannot be"),
        ({"settle_ms": -1}, "settle_ms"),
        ({"masks": "bernouli"}, "Did you mean 'bernoulli'"),
        ({"masks": np.ones((3, 28, 27))}, "shape"),
        ({"masks": np.ones((3, 28, 28)), "count": 4}, "only 3 masks"),
        ({"until_uncertainty": 5}, "less than 1"),
        ({"until_uncertainty": 0.1}, "judge=uncertainty_of"),
        ({"notes": None}, "notes cannot be None"),
        ({"sample": None}, "sample cannot be None"),
        ({"series_index": 2**70}, "series_index"),
        ({"refractive_index": 0.5}, "refractive_index"),
        ({"masks": np.full((3, 28, 28), 0.5)}, "0 and 1|grey"),
        ({"masks": None}, "[Mm]asks"),
        ({"on_reading": "print"}, "on_reading"),
        ({"stop": True}, "stop cannot be"),
        ({"smaple": "a"}, "smaple"),
        ({"passes": 1000}, "beyond the limit"),
    ],
)
def test_bad_request_leaves_no_file(camera, path, options, advice):
    with pytest.raises(thzcam.InputError, match=advice):
        camera.acquire(path, **options)
    assert not any(path.parent.iterdir())


def test_command_refuses_what_it_can_before_it_connects(cli, monkeypatch):
    monkeypatch.setattr(SimulatedModulator, "from_bench", None)
    for bad in (["--count", 10**6], ["--refractive-index", 1], ["--image", "run.h5"]):
        status, printed = cli("acquire", "sim", "-o", "run.h5", *bad)
        assert (status, printed[:6]) == (1, "Error:")


@pytest.mark.parametrize("setting", [object(), [[1], [2, 3]], 10**30])
def test_setting_that_no_file_can_hold_is_refused_before_the_first_mask(camera, path, setting):
    camera.detector.gain = setting
    with pytest.raises(thzcam.DeviceError, match="setting 'gain'"):
        camera.acquire(path, 1)
    assert (camera.modulator.shown, path.exists()) == ([], False)


@pytest.mark.parametrize(
    "call",
    [
        lambda camera: thzcam.load(None),
        lambda camera: thzcam.load("a\0b"),
        lambda camera: thzcam.Camera.open(5),
        lambda camera: thzcam.Camera.open("sim", detector=1.5),
        lambda camera: thzcam.Camera("optics", camera.modulator, camera.detector),
        lambda camera: thzcam.Camera(camera.optics, camera.detector, camera.modulator),
        lambda camera: thzcam.Run(np.ones((2, 28, 28)), [[1], [2, 3]], camera.optics),
        lambda camera: thzcam.Run(np.ones((1, 28, 28)), [1], camera.optics, info="a"),
        lambda camera: thzcam.Run(np.ones((1, 28, 28)), [1], camera.optics, times=[1]),
        lambda camera: thzcam.Run(np.ones((1, 28, 28)), [1], camera.optics)["a"],
        lambda camera: camera.acquire(None),
        lambda camera: camera.resume(3),
        lambda camera: camera.duration_s(None),
        lambda camera: camera.positioner.move_to("far"),
        lambda camera: scan(camera, "run.h5", 10),
        lambda camera: scan("sim", "run.h5", [10]),
        lambda camera: acquire_continuously(camera, None),
        lambda camera: list_runs(None),
    ],
)
def test_wrong_type_raises_our_own_error(staged, call):
    with pytest.raises(thzcam.InputError):
        call(staged)


def test_camera_takes_one_run_at_a_time_and_keeps_its_stage_still(path):
    def meddle(*_):
        with pytest.raises(thzcam.InputError, match="middle of a run"):
            camera.acquire(path.with_stem("other"), 1)
        with pytest.raises(thzcam.InputError, match="middle of a run"):
            camera.positioner.move_to(12)

    with thzcam.Camera.open("sim") as camera:
        assert camera.acquire(path, 1, on_reading=meddle).complete
        camera.positioner.move_to(12)


@pytest.mark.parametrize("failure", [thzcam.DeviceError("absent"), KeyboardInterrupt()])
def test_failure_or_ctrl_c_during_start_up_releases_everything(monkeypatch, path, failure):
    closed = []

    def fail(*_):
        raise failure

    monkeypatch.setattr(SimulatedModulator, "close", lambda self: closed.append(self))
    with monkeypatch.context() as patch:
        patch.setattr(SimulatedDetector, "from_bench", fail)
        with pytest.raises(type(failure)):
            thzcam.Camera.open("sim")
    assert len(closed) == 1
    with thzcam.Camera.open("sim") as camera:
        assert camera.acquire(path, 1).complete


def test_device_that_fails_to_close_does_not_keep_the_others_open(camera):
    camera.detector.close = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError), closing(camera):
        pass
    assert camera.modulator.closed


def test_acquiring_imports_neither_torch_nor_qt(path):
    script = (
        "import sys, thzcam, thzcam.cli.acquiring, thzcam.workflows.scan, thzcam_drivers.screen\n"
        "thzcam.Camera.open('sim').acquire(sys.argv[1], 5)\n"
        "assert not {'torch', 'PySide6'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
