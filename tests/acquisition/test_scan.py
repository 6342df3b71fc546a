import signal

import numpy as np
import pytest

import thzcam
from thzcam.acquisition.bench import Bench
from thzcam.optics.standoffs import echo_standoffs_mm
from thzcam.storage.calibration import Calibration
from thzcam.workflows.catalogue import list_runs
from thzcam.workflows.resuming import remainder, resume
from thzcam.workflows.scan import scan
from thzcam_sim.devices import SimulatedDetector, SimulatedStage
from thzcam_sim.presets import bench_text


def test_scan_is_one_series_with_other_masks_at_each_standoff(staged, path):
    near, far = scan(staged, path, [8, 14], count=5)
    assert [run.path.name for run in (near, far)] == ["run-1.h5", "run-2.h5"]
    assert (far.optics.standoff_mm, far.optics.detector_mm, far.position_mm) == (14, 171, 14)
    assert near.info.series == far.info.series != ""
    assert far.info.series_index == 1
    assert not np.array_equal(near.masks, far.masks)
    assert staged.stage.position_mm() == 10


def test_echo_scan_has_the_same_masks_a_sixth_of_a_wave_apart(cli):
    assert cli("acquire", "sim", "-o", "run.h5", "--count", 5, "--cancel-echo")[0] == 0
    runs = [thzcam.load(f"run-{number}.h5") for number in (1, 2, 3)]
    assert np.diff([run.optics.standoff_mm for run in runs]) == pytest.approx(0.856 / 6)
    assert all(np.array_equal(run.masks, runs[0].masks) for run in runs)


def test_echo_scan_stays_clear_of_the_wafer(optics):
    assert echo_standoffs_mm(optics.at_standoff(0.05))[0] == 0


@pytest.mark.parametrize(
    ("standoffs_mm", "options"),
    [([12, 81], {}), ([12, -1], {}), ([12, 13, 14], {}), ([], {}), ([12], {"count": 0})],
)
def test_everything_is_checked_before_the_first_move(staged, path, standoffs_mm, options):
    path.with_stem("run-3").touch()
    staged.stage.move_to = None
    with pytest.raises(thzcam.Error):
        scan(staged, path, standoffs_mm, **options)
    assert len(list(path.parent.iterdir())) == 1


def test_stopped_scan_leaves_the_stage_ready_for_a_resume(staged, path, stop_after):
    runs = scan(staged, path, [8, 12, 14], count=5, **stop_after(12))
    assert [run.complete for run in runs] == [True, False]
    assert staged.resume(runs[1].path).complete


@pytest.mark.parametrize(("masks", "same"), [("smooth", False), ("hadamard", True)])
def test_only_random_families_differ_between_standoffs(staged, path, masks, same):
    near, far = scan(staged, path, [8, 14], count=5, masks=masks)
    assert np.array_equal(near.masks, far.masks) == same


@pytest.mark.parametrize("readings", [4, 9, 12])  # 9 ends the first run, and stops the move.
@pytest.mark.parametrize("standoffs_mm", [[8, 12, 14], [9.857, 10, 10.143]])
def test_any_file_resumes_the_whole_scan(staged, path, stop_after, cli, standoffs_mm, readings):
    options = {"count": 5, "seed": 3, "sample": "Part", "refractive_index": 1.5}
    unbroken = scan(staged, path.with_stem("whole"), standoffs_mm, **options)
    begun = scan(staged, path, standoffs_mm, **options, **stop_after(readings))
    assert list_runs(path.parent)[0].unfinished == begun[-1].path
    assert cli("resume", begun[0].path, "--move-stage")[0] == 0
    listing = list_runs(path.parent)[0]
    assert (listing.paths, listing.unfinished) == (
        tuple(path.with_stem(f"run-{n}") for n in "123"),
        None,
    )
    for run, whole in zip(map(thzcam.load, listing.paths), unbroken, strict=True):
        assert (run.complete, run.info.sample, run.info.refractive_index) == (True, "Part", 1.5)
        assert np.array_equal(run.masks, whole.masks)
        assert run.optics.standoff_mm == pytest.approx(whole.optics.standoff_mm)
    assert "nothing to resume" in cli("resume", begun[0].path)[1]


def test_resumed_scan_keeps_its_calibration_and_brings_the_stage_back(path, stop_after):
    bench = Bench.load("sim")
    fitted = Calibration(optics=bench.optics.at_standoff(11), stage_mm=10, warnings=["Doubt."])
    with thzcam.Camera.open(bench.calibrated(fitted)) as camera:
        (first,) = scan(camera, path, [9, 15], count=5, **stop_after(3))
    with thzcam.Camera.open(remainder(first.path).bench()) as camera:
        _, far = resume(camera, first.path, move_stage=True)
        assert camera.stage.position_mm() == 10
    assert (far.optics.standoff_mm, far.position_mm) == (15, 14)
    assert (far.info.calibration_uuid, far.info.calibration_warnings) == (fitted.uuid, ("Doubt.",))


def test_stage_that_runs_backwards(cli, tmp_path):
    (tmp_path / "b.toml").write_text(bench_text().replace("direction = 1", "direction = -1"))
    assert "Position: 7.000 mm" in cli("stage", "b.toml", "--standoff-mm", 13)[1]
    assert "would be -1 mm" in cli("stage", "b.toml", "--position-mm", 21)[1]


def test_standoffs_that_are_no_numbers_are_refused(cli):
    status, printed = cli("acquire", "sim", "-o", "run.h5", "--standoffs", "8;9")
    assert (status, "8,10.5,13" in printed) == (1, True)


def test_ctrl_c_says_how_to_go_on(cli, monkeypatch):
    def read(self):
        signal.raise_signal(signal.SIGINT)
        return thzcam.Reading(1.0)

    monkeypatch.setattr(SimulatedDetector, "read", read)
    status, printed = cli("acquire", "sim", "-o", "run.h5", "--standoffs", "10,12")
    assert (status, 'thzcam resume "run-1.h5"' in printed) == (130, True)


def test_ctrl_c_between_two_runs_says_that_the_scan_is_not_finished(cli, monkeypatch):
    def move_to(self, position_mm):
        if position_mm == 12:
            raise KeyboardInterrupt

    monkeypatch.setattr(SimulatedStage, "move_to", move_to)
    status, printed = cli("acquire", "sim", "-o", "run.h5", "--count", 2, "--standoffs", "10,12")
    assert (status, "Stopped before 12 mm" in printed) == (130, True)
