"""Files that a released commit wrote. Each folder is named after its commit, and never changes."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import thzcam
from thzcam.acquisition.bench import Timing
from thzcam.storage.calibration import load_calibration
from thzcam.workflows.catalogue import list_runs

RUNS = ["finished", "stopped", "stopped-adaptive", "scan-1", "scan-2", "stopped-scan-2"]


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("691447a"), tmp_path / "lab"))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_with_all_that_it_stored(name):
    run = thzcam.load(f"{name}.h5")
    with h5py.File(f"{name}.h5") as file:
        data = {key: values[: len(run)] for key, values in file["entry/data"].items()}
        assert run.taken.sum() == np.count_nonzero(file["entry/data/status"]) > 0
        assert run.info.uuid == file["entry/entry_identifier"][()].decode()
        assert run.optics.standoff_mm == file["entry/optics/standoff_mm"][()]
    np.testing.assert_array_equal(run.masks, data["masks"])
    np.testing.assert_array_equal(run.intensities, data["intensity"])
    np.testing.assert_array_equal(run.quadratures, data["quadrature"])
    np.testing.assert_array_equal(run.times_s, data["time"])
    np.testing.assert_array_equal(run.roles, data["role"])


@pytest.mark.parametrize(("name", "count"), [("stopped", 80), ("stopped-adaptive", 40)])
def test_a_stopped_run_resumes_and_keeps_its_readings(cli, monkeypatch, tmp_path, name, count):
    monkeypatch.chdir(tmp_path / "lab")
    before = thzcam.load(f"{name}.h5")
    assert not before.complete
    assert cli("resume", f"{name}.h5")[0] == 0
    after, kept = thzcam.load(f"{name}.h5"), before.taken.sum()
    assert after.complete
    assert np.sum(after.usable & (after.roles == thzcam.Role.CODING)) == count
    np.testing.assert_array_equal(after.intensities[:kept], before.intensities[:kept])
    np.testing.assert_array_equal(after.masks[: len(before)], before.masks)


def test_a_stopped_scan_resumes_as_far_as_its_files_say(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path / "lab")
    status, printed = cli("resume", "stopped-scan-1.h5", "--move-stage")
    assert (status, "began 4, 6 mm. Take any others as a new scan" in printed) == (0, True)
    assert thzcam.load("stopped-scan-2.h5").complete
    assert "do not say which stand-offs" in cli("resume", "stopped-scan-2.h5")[1]


def test_a_stopped_run_takes_a_change_of_settings():
    before = thzcam.load("stopped.h5")
    with thzcam.Camera.open("bench.toml") as camera:
        camera.timing = Timing(averages=2)
        camera.resume("stopped.h5", accept_changes=True)
    after = thzcam.load("stopped.h5")
    assert after.info.changes[0].differences == ("acquisition averages was 1, is 2",)
    assert after.complete
    np.testing.assert_array_equal(after.intensities[before.taken], before.intensities[before.taken])


def test_a_scan_is_listed_and_solved_as_one():
    (listing,) = (listing for listing in list_runs(".") if listing.sample == "Wedge")
    assert listing.standoffs_mm == (4.0, 8.0)
    runs = [thzcam.load(path) for path in listing.paths]
    assert np.ptp(thzcam.reconstruct(runs, "tv", scene="complex").phase) > 0.5


def test_a_calibration_opens_whole_and_serves_a_run():
    calibration = load_calibration("calibration.h5")
    assert calibration.optics.standoff_mm == pytest.approx(4.26535711)
    assert calibration.optics.leak == pytest.approx(0.10302481 - 0.02105056j)
    assert calibration.optics.signal_phase_deg == pytest.approx(25.02036055)
    assert (calibration.stage_mm, calibration.stage_direction) == (10.0, 1)
    assert 0 < calibration.errors["standoff_mm"] < 0.3
    assert calibration.circumstances.keys() >= {"target_shift_mm", "echo", "lag"}
    assert calibration.warnings[0].startswith("The model does not fit")
    assert not thzcam.reconstruct(thzcam.load("stopped.h5"), calibration=calibration).relative


@pytest.mark.parametrize(("name", "maps"), [("real-result", 2), ("complex-result", 6)])
def test_a_result_opens_whole(name, maps):
    result = thzcam.load_result(f"{name}.h5")
    with h5py.File(f"{name}.h5") as file:
        stored = {key: values[()] for key, values in file["entry/data"].items()}
        for sentences in ("corrections", "warnings"):
            expected = file[f"entry/reconstruction/{sentences}"].asstr()[()].tolist()
            assert getattr(result, sentences) == expected != []
    names = stored.keys() - {"x_mm", "y_mm", "image_errors"}
    assert len(names) == maps
    for key in names:
        np.testing.assert_array_equal(getattr(result, key), stored[key])
    assert result.relative
    assert result.method == "deepinit-pnp"
    assert result.optics.shape == (12, 12)


def test_a_bench_file_connects():
    with thzcam.Camera.open("bench.toml") as camera:
        assert camera.optics.standoff_mm == 4.0
        assert camera.acquire("new.h5", count=10).usable.all()
