"""Whatever the wire does, each reading lands on its own mask, or the run ends with advice."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import thzcam
from thzcam_sim.emulators.wires import HAS_TERMINALS

SHORT_S = 0.2


@pytest.mark.parametrize("detector", ["sr830", "sr860", "multimeter"])
def test_run_survives_each_fault_of_the_detector(
    served, connect, assert_on_own_masks, tmp_path, detector
):
    faults = ["queued", "late:4", "garbled:8", "missing:12", "drop:16", "late:20-21"]
    bench = served(*(f"detector:{f}" for f in faults), detector=detector, timeout_s=SHORT_S)
    run = connect(bench).acquire(tmp_path / "run.h5", 24)
    assert bench.instruments["detector"].events >= len(run) + 6  # Each fault cost a retake.
    assert_on_own_masks(run, bench)


def test_run_survives_each_fault_of_the_modulator(served, connect, assert_on_own_masks, tmp_path):
    faults = ["queued", "late:4", "garbled:8", "missing:12", "drop:16"]
    bench = served(*(f"modulator:{fault}" for fault in faults), timeout_s=SHORT_S)
    run = connect(bench).acquire(tmp_path / "run.h5", 20)
    assert bench.instruments["modulator"].events >= len(run) + 4
    assert_on_own_masks(run, bench)


@pytest.mark.skipif(not HAS_TERMINALS, reason="no pseudo-terminals")
@pytest.mark.parametrize("detector", ["sr830", "multimeter"])
def test_reply_several_timeouts_late_on_a_serial_line_lands_on_no_other_mask(
    served, connect, assert_on_own_masks, tmp_path, detector
):
    bench = served("detector:late:5", detector=detector, use_terminals=True, timeout_s=0.25)
    bench.instruments["detector"].late_s = 0.6
    assert_on_own_masks(connect(bench).acquire(tmp_path / "run.h5", 12), bench)


@pytest.mark.parametrize(("device", "name"), [("detector", "SR830"), ("modulator", "DLPC900")])
def test_silence_names_the_instrument_the_mask_and_the_way_on(
    served, connect, assert_on_own_masks, tmp_path, device, name
):
    bench, path = served(f"{device}:silent:8", timeout_s=SHORT_S), tmp_path / "run.h5"
    camera = connect(bench)
    with pytest.raises(thzcam.AcquisitionError, match=f"{name}.*mask 8 of 24.*thzcam resume"):
        camera.acquire(path, 20)
    assert thzcam.load(path).taken.sum() == 7
    assert thzcam.load(path).info == camera.latest_run().info
    bench.repair()
    assert_on_own_masks(camera.resume(path), bench)


def test_endless_garbling_is_given_up_after_four_tries(served, connect, tmp_path):
    bench = served("detector:garbled:3-1000")
    with pytest.raises(thzcam.AcquisitionError, match="failed 4 times"):
        connect(bench).acquire(tmp_path / "run.h5", 20)
    assert bench.instruments["detector"].events == 2 + 4


def test_instrument_that_is_not_there_is_named(served):
    bench = served(tables={"detector": {"resource": "ASRLno-such-port::INSTR"}})
    with pytest.raises(thzcam.DeviceError, match=r"SR830 at ASRLno-such-port.*power, cable"):
        thzcam.Camera.open(bench.path)


def test_two_threads_never_interleave_on_one_link(served, connect, assert_on_own_masks, tmp_path):
    camera = connect(bench := served())
    expected = camera.detector.settings()
    with ThreadPoolExecutor(1) as pool:
        acquiring = pool.submit(camera.acquire, tmp_path / "run.h5", 60)
        while not acquiring.done():
            assert camera.detector.settings() == expected
            time.sleep(0.001)
    run = acquiring.result()
    assert bench.instruments["detector"].events == len(run)  # Nothing needed a retake.
    assert np.all(run.usable)
    assert_on_own_masks(run, bench)
