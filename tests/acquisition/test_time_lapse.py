import signal
import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import thzcam
from thzcam.workflows import resuming, run_series
from thzcam.workflows.catalogue import list_runs
from thzcam.workflows.continuous import acquire_continuously
from thzcam.workflows.resuming import remainder, resume
from thzcam.workflows.time_lapse import time_lapse
from thzcam_sim.devices import SimulatedDetector

NOON_S = 1.8e9


@pytest.fixture
def clock(monkeypatch):
    """The time of day, which passes only in waits and when a test says so."""
    clock, wait = SimpleNamespace(since_s=0.0), thzcam.Control.wait
    clock.time = lambda: NOON_S + clock.since_s

    def skip(control, seconds=0.0):
        clock.since_s += seconds
        return wait(control)

    monkeypatch.setattr(thzcam.Control, "wait", skip)
    for module in (run_series, resuming):
        monkeypatch.setattr(module, "time", clock)
    return clock


def starts_s(runs, clock, lasting_s):
    starts = []
    for _, seconds in zip(runs, lasting_s, strict=True):
        starts.append(clock.since_s)
        clock.since_s += seconds
    return starts


def test_frames_keep_to_the_schedule_however_long_each_takes(camera, path, clock):
    runs = time_lapse(camera, path, 4, 60, count=3)
    assert starts_s(runs, clock, [7.5, 62, 31, 5]) == [0, 60, 122, 180]
    assert camera.incidents == []
    (listing,) = list_runs(path.parent)
    assert (listing.kind, listing.unfinished, listing.missed_slots) == ("time-lapse", None, 0)
    assert [path.name for (path,) in listing.frames] == [f"run-000{n}.h5" for n in "1234"]
    assert len({thzcam.load(path).masks.tobytes() for path in listing.paths}) == 4


def test_missed_slots_are_reported_and_not_made_up_in_a_burst(camera, path, clock):
    runs = time_lapse(camera, path, 4, 60, count=3)
    assert starts_s(runs, clock, [70, 200, 1, 1]) == [0, 120, 360, 420]
    assert [note.kind for note in camera.incidents] == ["slot-missed"] * 2
    (listing,) = list_runs(path.parent)
    assert [thzcam.load(path).info.slot for path in listing.paths] == [0, 2, 6, 7]
    assert listing.missed_slots == 4


def test_resume_goes_on_by_the_first_schedule(camera, path, clock, stop_after):
    assert len(list(time_lapse(camera, path, 3, 60, count=3, seed=5, **stop_after(7)))) == 1
    assert list_runs(path.parent)[0].unfinished.name == "run-0001.h5"
    clock.since_s = 200
    runs = resume(camera, path)
    assert [(run.info.slot, run.info.plan.seed) for run in runs] == [(0, 5), (4, 6), (5, 7)]
    assert (clock.since_s, camera.incidents[0].kind) == (300, "slot-missed")
    with pytest.raises(thzcam.InputError, match="nothing to resume"):
        resume(camera, path.parent)


def test_frame_that_was_cut_short_is_completed_within_its_slot(camera, path, clock, stop_after):
    list(time_lapse(camera, path, 2, 60, count=3, **stop_after(10)))
    clock.since_s = 110
    (run,) = resume(camera, path)
    assert (run.path.name, run.complete, run.segments.max()) == ("run-0002.h5", True, 1)


@pytest.mark.parametrize("readings", [17, 21, 24])
def test_no_frame_mixes_two_slots(staged, path, clock, stop_after, readings):
    options = {"standoffs_mm": [8, 12], "count": 3}
    *_, cut = time_lapse(staged, path, 3, 60, **options, **stop_after(readings))
    kept, clock.since_s = cut.path.read_bytes(), 170
    assert cut.path.name in remainder(path).caveat
    resume(staged, cut.path)
    (listing,) = list_runs(path.parent)
    frames = [list(map(thzcam.load, frame)) for frame in listing.frames]
    assert [[run.info.slot for run in frame] for frame in frames] == [[0, 0], [3, 3], [4, 4]]
    assert all(run.complete for frame in frames for run in frame)
    assert (listing.standoffs_mm, listing.unfinished, listing.missed_slots) == ((8, 12), None, 2)
    assert (cut.path.read_bytes(), staged.stage.position_mm()) == (kept, 10)


def test_resume_between_frames_checks_the_bench(staged, path, clock, stop_after):
    list(time_lapse(staged, path, 2, 60, count=3, **stop_after(7)))
    staged.positioner.move_to(12)
    with pytest.raises(thzcam.StageElsewhereError):
        resume(staged, path)
    with pytest.raises(thzcam.SettingsChangedError):
        resume(thzcam.Camera(staged.positioner.optics, print, lambda: 1), path)
    assert resume(staged, path, move_stage=True)[-1].position_mm == 10


def test_no_second_process_joins_in_between_frames(camera, path):
    runs = time_lapse(camera, path, 2, 3600, count=3)
    first = next(runs)
    with pytest.raises(thzcam.StorageError, match="Another acquisition"):
        remainder(first.path).check()
    runs.close()
    remainder(first.path).check()


def test_stop_ends_the_wait_for_a_slot(camera, path, clock):
    runs = time_lapse(camera, path, every_s=3600, count=3, stop=lambda: clock.since_s > 5)
    assert (len(list(runs)), clock.since_s < 10) == (1, True)


def test_earlier_frames_are_not_kept_in_memory(camera, path):
    held = [weakref.ref(run.masks.base) for run in time_lapse(camera, path, 3, count=3)]
    assert [masks() for masks in held[:2]] == [None, None]


def test_recording_is_one_row_that_is_never_unfinished(camera, path, stop_after):
    runs = list(acquire_continuously(camera, path, 3, **stop_after(16)))
    (listing,) = list_runs(path.parent)
    assert (listing.kind, listing.unfinished, listing.taken) == ("recording", None, 16)
    assert listing.paths == tuple(run.path for run in runs)
    assert [run.complete for run in resume(camera, runs[-1].path)] == [True]


def test_command_fills_a_folder_and_resumes_it(cli, clock, monkeypatch):
    def arm(self):
        if clock.since_s == 90:
            clock.since_s += 1
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(SimulatedDetector, "arm", arm)
    options = "--count", 3, "--repeat", 3, "--every", "1.5min"
    status, printed = cli("acquire", "sim", "-o", "leaf", *options)
    assert (status, f'thzcam resume "{Path("leaf/leaf-0002.h5")}"' in printed) == (130, True)
    assert printed.count("next frame is due") == 1
    assert "holds no run" in cli("resume", ".")[1]
    assert cli("resume", "leaf")[0] == 0
    assert (list_runs("leaf")[0].taken, clock.since_s) == (21, 180)
    assert "exists already" in cli("acquire", "sim", "-o", "leaf", *options)[1]


@pytest.mark.parametrize(
    "options",
    [
        ("--repeat", 0),
        ("--every", "0"),
        ("--every", "nan"),
        ("--every", "5ms"),
        ("--every", "soon"),
        ("--repeat", 2, "--continuous"),
        ("--repeat", 2, "--image", "leaf.png"),
    ],
)
def test_bad_schedule_is_refused_before_anything_is_made(cli, options):
    status, printed = cli("acquire", "sim", "-o", "leaf", *options)
    assert (status, options[0] in printed, Path("leaf").exists()) == (1, True, False)


def test_given_masks_serve_every_frame(camera, path):
    masks = np.random.default_rng(0).integers(0, 2, (3, *camera.optics.shape))
    first, second = time_lapse(camera, path, 2, masks=masks)
    assert np.array_equal(first.masks, second.masks)
