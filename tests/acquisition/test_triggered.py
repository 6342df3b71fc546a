"""Runs in timed batches, and sets of masks that are replayed."""

import signal
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import thzcam
from thzcam import Flag, Role
from thzcam.acquisition.bench import Timing
from thzcam.acquisition.filling import TRIES
from thzcam.acquisition.timed import BatchReadings, Player, Pulse, Recorder
from thzcam.errors import SettingsChangedError
from thzcam.workflows.catalogue import list_runs
from thzcam.workflows.continuous import acquire_continuously
from thzcam_sim.devices import SimulatedDetector
from thzcam_sim.presets import bench_text


class Sequencer(Player, Recorder):
    """Both ends of a trigger cable. It reads the number of open pixels."""

    capacity, times_pulses, pulse = 48, True, Pulse("rising", 0, 0)

    def __init__(self):
        self.masks, self.uploads, self.faults, self.plays = None, 0, {}, 0

    def load(self, masks):
        self.uploads += not np.array_equal(masks, self.masks)
        self.masks = masks

    def arm(self, count):
        pass

    def play(self):
        self.plays += 1
        return 0.0

    def collect(self):
        values = self.faults.get(self.plays, np.copy)(self.masks.sum((1, 2), float))
        return BatchReadings(
            values, -values, np.uint8(Flag.OVERLOAD) * (values == self.masks[0].size)
        )


@pytest.fixture
def cable(camera):
    sequencer = Sequencer()
    camera.modulator.fastest_hz, camera.modulator.player = lambda: 9500, lambda *_: sequencer
    camera.detector.fastest_hz, camera.detector.recorder = lambda _: 5120, lambda _: sequencer
    camera.timing = Timing(rate_hz=5000)
    return sequencer


def drop(values):
    return values[1:]


def double(values):
    return np.append(values[0], values)


def test_each_reading_has_its_mask_its_flags_and_its_time(camera, cable, path):
    run = camera.acquire(path, 120)
    assert np.array_equal(run.intensities, run.masks.sum((1, 2)))
    assert np.array_equal(run.quadratures, -run.intensities)
    assert np.array_equal(~run.usable, run.roles == Role.OPEN_REFERENCE)
    assert np.diff(run.times_s[:48]) == pytest.approx(1 / 5000, rel=1e-3)
    assert (cable.plays, camera.modulator.shown) == (3, [])


def test_batch_with_a_missing_or_extra_trigger_is_taken_again(camera, cable, path):
    cable.faults = {1: drop, 3: double, 4: drop}
    run = camera.acquire(path, 120)
    assert np.array_equal(run.intensities, run.masks.sum((1, 2)))
    assert (cable.plays, cable.uploads) == (6, 3)
    assert [incident.kind for incident in camera.incidents] == ["batch-retaken"]


def test_lasting_fault_ends_the_run_which_then_resumes(camera, cable, path):
    cable.faults = dict.fromkeys(range(2, 2 + TRIES), drop)
    with pytest.raises(thzcam.AcquisitionError, match=r"47 triggers.*48 readings are saved"):
        camera.acquire(path, 120)
    assert cable.plays == 1 + TRIES
    run = camera.resume(path)
    assert np.array_equal(run.intensities, run.masks.sum((1, 2)))


def test_rate_that_the_detector_cannot_follow_is_refused_with_the_fastest(camera, cable, path):
    camera.timing = Timing(rate_hz=6000)
    with pytest.raises(thzcam.InputError, match=r"detector.*fastest is 5120"):
        camera.acquire(path, 5)
    assert not any(path.parent.iterdir())


def test_stepped_run_is_not_resumed_by_triggers_unawares(camera, cable, path, stop_after):
    camera.timing = replace(timed := camera.timing, rate_hz=None)
    camera.acquire(path, 10, **stop_after(3))
    camera.timing = timed
    with pytest.raises(SettingsChangedError, match="triggered"):
        camera.resume(path)


@pytest.mark.parametrize(("count", "uploads"), [(40, 1), (10, 1), (60, 41)])
def test_replayed_set_that_fits_is_uploaded_once(camera, cable, path, count, uploads):
    run = camera.acquire(path, count, passes=20)
    assert np.array_equal(run.intensities, run.masks.sum((1, 2)))
    assert cable.uploads == uploads


def test_replayed_masks_are_stored_once_and_plain_h5py_sees_them_all(camera, cable, path):
    once = camera.acquire(path.with_stem("once"), 150)
    camera.acquire(path, 150, passes=30)
    assert path.stat().st_size < 3 * once.path.stat().st_size
    with h5py.File(path) as file:
        data = file["entry/data"]
        good = (data["status"][()] == 1) & (data["role"][()] == 0)
        masks, readings = data["masks"][good], data["intensity"][good]
        assert np.array_equal(data["masks"], thzcam.load(path).masks)
    assert np.array_equal(masks, np.tile(once.masks[once.roles == Role.CODING], (30, 1, 1)))
    assert np.array_equal(readings, masks.sum((1, 2)))


@pytest.mark.parametrize("rate_hz", [None, 5000])
def test_replayed_run_stops_and_resumes(camera, cable, path, stop_after, rate_hz):
    camera.timing = Timing(rate_hz=rate_hz)
    assert not camera.acquire(path, 30, passes=5, **stop_after(70)).complete
    run = camera.resume(path)
    assert (run.ending.name, len(run), set(run.segments)) == ("FINISHED", 162, {0, 1})
    assert np.array_equal(thzcam.load(path).intensities, run.masks.sum((1, 2)))


def test_part_of_a_long_replay_costs_only_its_own_masks(camera, cable, path):
    cable.capacity = 4096
    camera.acquire(path, 98, passes=300)
    tracemalloc.start()
    part = thzcam.load(path)[-150:]
    masks, peak_bytes = part.masks, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(masks.sum((1, 2)), part.intensities)
    assert peak_bytes < 30_000 * masks[0].nbytes / 4


def test_masks_that_depend_on_the_readings_cannot_be_replayed(camera, path):
    with pytest.raises(thzcam.InputError, match="known beforehand"):
        camera.acquire(path, 30, passes=2, until_uncertainty=0.1, judge=len)


def test_recording_replays_one_set_through_all_its_files(camera, cable, path, stop_after):
    first, second = acquire_continuously(camera, path, 120, replay=40, **stop_after(256))
    assert np.array_equal(first.masks, second.masks)
    assert (second.complete, len(second), second.info.series_index) == (True, 128, 1)
    assert cable.uploads == 1


def test_recording_makes_each_file_ahead_and_leaves_none_unused(camera, cable, path):
    runs = acquire_continuously(camera, path, 20, seed=7)
    first = next(runs)
    deadline_s, ahead = time.monotonic() + 20, path.with_stem("run-0002")
    while not ahead.exists() and time.monotonic() < deadline_s:
        time.sleep(0.01)
    waiting = thzcam.load(ahead)
    assert list_runs(path.parent)[0].paths == (first.path,)
    second = next(runs)
    assert (second.info.uuid, second.info.plan.seed, second.complete) == (
        waiting.info.uuid,
        8,
        True,
    )
    runs.close()
    assert sorted(path.parent.iterdir()) == [first.path, second.path]


def test_file_made_ahead_is_not_used_once_a_knob_is_turned(camera, cable, path):
    runs = acquire_continuously(camera, path, 20)
    next(runs)
    camera.timing = replace(camera.timing, averages=2)
    second = next(runs)
    assert (second.path.stem, second.warnings) == ("run-0002", [])
    assert second.info.settings["acquisition"]["averages"] == 2
    runs.close()


def test_bench_file_chooses_the_timing_for_the_command(cli):
    Path("b.toml").write_text(bench_text() + "[acquisition]\nrate_hz = 10000\n")
    assert cli("acquire", "b.toml", "-o", "run.h5", "--count", 50, "--passes", 4)[0] == 0
    run = thzcam.load("run.h5")
    assert run.info.settings["acquisition"]["rate_hz"] == 10_000
    assert np.median(np.diff(run.times_s)) == pytest.approx(1e-4, rel=1e-3)
    assert np.corrcoef(run.intensities[:52], run.intensities[156:208])[0, 1] > 0.99


def test_command_records_until_ctrl_c(cli, monkeypatch):
    begun = []

    def arm(self):
        begun.append(self)
        if len(begun) == 3:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(SimulatedDetector, "arm", arm)
    options = "--count", 10, "--passes", 3, "--continuous"
    status, printed = cli("acquire", "sim:triggered", "-o", "film.h5", *options)
    assert (status, printed.count("38 readings")) == (130, 2)
    assert 'thzcam resume "film-0003.h5"' in printed
