import signal

import numpy as np
import pytest

import thzcam
from thzcam.optics.standoffs import echo_standoffs_mm
from thzcam.workflows.scan import scan
from thzcam_sim.devices import SimulatedDetector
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
