"""A calibration puts the right optics on each run, and its doubts reach the image."""

from dataclasses import replace

import numpy as np
import pytest

import thzcam
from thzcam.acquisition.bench import Bench
from thzcam.storage.calibration import Calibration, Placing


@pytest.mark.parametrize("turn_deg", [60, 90, 150, -120])
def test_a_lockin_phase_turned_after_calibrating_changes_nothing(measure, turn_deg):
    bench = {"gain": 2.0, "offset": 3000.0, "signal_phase_deg": 20.0}
    run, truth = measure("letter-f", 200, phase_deg=20.0 + turn_deg, **bench)
    result = thzcam.reconstruct(run, "tv")
    assert result.image[truth == 1].mean() == pytest.approx(1, abs=0.04)
    assert "offset" not in [note.kind for note in result.corrections]


def test_the_warnings_of_a_bench_files_calibration_reach_the_image(tmp_path):
    bench = Bench.load("sim")
    Calibration(optics=bench.optics, warnings=["The target is flipped."]).save(tmp_path / "c.h5")
    text = bench.text.replace("[optics]", "[optics]\ncalibration = 'c.h5'")
    (tmp_path / "bench.toml").write_text(text)
    with thzcam.Camera.open(tmp_path / "bench.toml") as camera:
        camera.acquire(tmp_path / "run.h5", 200)
    (tmp_path / "c.h5").unlink()
    for calibration in (None, replace(camera.bench.calibration)):
        (warning,) = thzcam.reconstruct(tmp_path / "run.h5", "tv", calibration=calibration).warnings
        assert (warning.kind, "flipped" in warning) == ("calibration", True)


@pytest.mark.parametrize(
    ("entered_mm", "runs_mm", "expected_mm"),
    [
        (10.0, [14, 10], [14.5, 10.5]),
        (10.0, [14], [14.5]),
        (14.0, [14], [10.5]),
        (None, [14, 10], [14.5, 10.5]),  # Format 1 does not say what was entered.
        (None, [12], [10.5]),
        (None, [14], [14]),
    ],
)
def test_with_no_stage_each_run_keeps_its_place(optics, entered_mm, runs_mm, expected_mm):
    calibration = Calibration(optics=optics.at_standoff(10.5), entered_standoff_mm=entered_mm)
    benches = calibration.optics_of([Placing(optics.at_standoff(z), None, "") for z in runs_mm])
    assert [bench.standoff_mm for bench in benches] == pytest.approx(expected_mm)


def test_a_calibration_is_not_applied_twice(optics):
    calibration = Calibration(optics=optics.at_standoff(10.5), entered_standoff_mm=8.0)
    (bench,) = calibration.optics_of([Placing(optics.at_standoff(12.5), None, calibration.uuid)])
    assert bench.standoff_mm == 12.5


@pytest.mark.parametrize("change", [{"holder": "none"}, {"chopped": "projector"}], ids=str)
def test_a_calibration_of_another_kind_of_bench_is_refused(measure, optics, change):
    with pytest.raises(thzcam.InputError, match=next(iter(change))):
        thzcam.reconstruct(measure(count=10, **change)[0], calibration=Calibration(optics=optics))


def test_a_live_imager_keeps_runs_at_two_standoffs_apart(measure, ssim):
    near, truth = measure(count=120)
    far, _ = measure(count=120, seed=1, standoff_mm=14, detector_mm=171)
    result = thzcam.LiveImager().finish([near, far])
    np.testing.assert_array_equal(result.image, thzcam.reconstruct([near, far]).image)
    assert ssim(result, truth) > 0.95
