import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import thzcam
from thzcam.acquisition import plugins
from thzcam.errors import SettingsChangedError
from thzcam.optics.masks import bernoulli
from thzcam.storage.run import Ending
from thzcam_sim.presets import bench_text


class Reactive(thzcam.MaskSource):
    """Five masks at a time that depend on the readings, until it has twenty."""

    def next_batch(self, run):
        seed = int(np.nansum(run.intensities)) + len(run)
        return bernoulli(self.optics.shape, 5, seed) if len(run) < 22 else None


@pytest.mark.parametrize("family", ["bernoulli", "reactive"])
@pytest.mark.parametrize("step", [3, 7])
def test_no_mask_is_skipped_or_repeated(camera, path, stop_after, monkeypatch, family, step):
    if family == "reactive":
        monkeypatch.setattr(plugins, "find", lambda *_: Reactive)
    whole = camera.acquire(path.with_stem("whole"), 25, family)
    camera.modulator.shown.clear()
    run = camera.acquire(path, 25, family, **stop_after(step))
    while not run.complete:
        run = camera.resume(path, **stop_after(step))
    assert np.array_equal(camera.modulator.shown, whole.masks)
    assert np.array_equal(run.intensities, whole.intensities)
    assert run.ending == (Ending.GOOD_ENOUGH if family == "reactive" else Ending.FINISHED)
    assert run.segments[:15].tolist() == [index // step for index in range(15)]


def test_changed_settings_are_named_and_refused_unless_accepted(camera, path, stop_after):
    camera.acquire(path, 10, **stop_after(3))
    before = path.read_bytes()
    camera.detector.gain = 2
    with pytest.raises(thzcam.InputError, match="detector gain was 1, is 2"):
        camera.resume(path)
    assert path.read_bytes() == before
    camera.resume(path, accept_changes=True, **stop_after(2))
    run = camera.resume(path)  # What was accepted is what holds now.
    assert run.complete
    assert run.intensities[2:4].tolist() == (run.masks[2:4].sum((1, 2)) * [1, 2]).tolist()
    (change,) = thzcam.load(path).info.changes
    assert (change.first_reading, change.settings["detector"]["gain"]) == (3, 2)
    assert run.info.settings["detector"]["gain"] == 1
    assert [warning.kind for warning in run.warnings] == ["settings-changed"]


def test_wandering_chopper_and_a_newly_recorded_setting_are_no_change(camera, path, stop_after):
    def chop_at(reference_hz, **more):
        camera.detector.settings = lambda: {"reference_hz": reference_hz, **more}
        camera.detector.settling_time_s = lambda: 1 / reference_hz  # A synchronous filter.

    chop_at(2000.0)
    camera.acquire(path, 2, **stop_after(1))
    chop_at(1000.0)
    with pytest.raises(SettingsChangedError, match="wait_s"):
        camera.resume(path)
    chop_at(2000.01, offset=0)
    assert camera.resume(path).info.changes == ()


def test_bench_with_another_standoff_is_refused_or_recorded(cli, path, staged, stop_after):
    staged.acquire(path, 10, **stop_after(3))
    Path("b.toml").write_text(bench_text().replace("standoff_mm = 10.0", "standoff_mm = 14.0"))
    status, printed = cli("resume", path, "--bench", "b.toml")
    assert (status, "standoff_mm was 10.0, is 14.0" in printed) == (1, True)
    assert cli("resume", path, "--bench", "b.toml", "--accept-changes")[0] == 0
    assert thzcam.load(path).info.changes[0].optics.standoff_mm == 14


def test_run_to_an_uncertainty_resumes_with_its_judge(camera, path, stop_after):
    def judge(run):
        return 1 / run.taken.sum()

    camera.acquire(path, 400, until_uncertainty=0.02, judge=judge, **stop_after(20))
    before = path.read_bytes()
    with pytest.raises(thzcam.InputError, match="judge"):
        camera.resume(path)
    assert path.read_bytes() == before
    run = camera.resume(path, judge=judge)
    assert (run.ending, len(run)) == (Ending.GOOD_ENOUGH, 68)


@pytest.mark.parametrize(
    ("change", "advice"), [({"shape": (8, 8)}, "shape"), ({"wavelength_mm": 1}, "wavelength_mm")]
)
def test_other_optics_are_refused(camera, optics, path, stop_after, change, advice):
    camera.acquire(path, 10, **stop_after(3))
    other = thzcam.Camera(replace(optics, **change), camera.modulator, camera.detector)
    with pytest.raises(thzcam.InputError, match=advice):
        other.resume(path)


def test_complete_run_is_never_touched(camera, path):
    camera.acquire(path, 3)
    before = path.read_bytes()
    with pytest.raises(thzcam.InputError, match="nothing to resume"):
        camera.resume(path)
    assert path.read_bytes() == before


def test_misspelt_path_leaves_nothing_behind(camera, tmp_path):
    for missing in (tmp_path / "run.h5", tmp_path / "folder" / "run.h5"):
        with pytest.raises(thzcam.StorageError, match=r"run\.h5"):
            camera.resume(missing)
    assert not any(tmp_path.iterdir())


def test_second_writer_is_refused(camera, optics, path, cli):
    def intrude(*_):
        with pytest.raises(thzcam.StorageError, match="Another acquisition"):
            thzcam.Camera(optics, camera.modulator, camera.detector).resume(path)
        assert "Another acquisition" in cli("resume", path)[1]

    assert camera.acquire(path, 1, on_reading=intrude).complete


@pytest.mark.parametrize("readings", [0, 4])
def test_stage_goes_back_only_when_asked(path, stop_after, cli, readings):
    with thzcam.Camera.open("sim") as camera:
        camera.positioner.move_to(14)
        camera.acquire(path, 10, **stop_after(readings))
    status, printed = cli("resume", path)  # A new simulator starts at 10 mm.
    assert (status, "--move-stage" in printed) == (1, True)
    assert cli("resume", path, "--move-stage")[0] == 0
    assert set(thzcam.load(path).stage_mm) == {14}


def test_run_survives_being_killed():
    script = Path(__file__).parents[2] / "benchmarks" / "kill_stress.py"
    subprocess.run([sys.executable, script, "--kills", "4"], check=True)
