"""The fit finds the bench, and its error bars hold."""

from dataclasses import replace

import numpy as np
import pytest

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.readings.lockin_phase import signal_of
from thzcam.workflows.calibrating import measure_target
from thzcam_calibration import calibrate
from thzcam_calibration.targets import Target
from thzcam_sim.devices import simulated_camera, virtual_bench_of
from thzcam_sim.settings import SimSettings

FITTED = "standoff_mm leak blur_mm beam_waist_mm beam_centre_mm beam_tilt_deg beam_radius_mm"


@pytest.mark.parametrize("name", [*FITTED.split(), "detector_mode_mm", "gain", "offset"])
def test_each_term_of_the_bench_is_found_within_its_error(lab, fit, name):
    found, true, error = fit.optics.settings()[name], lab.truth.settings()[name], fit.errors[name]
    assert np.all(abs(np.subtract(found, true)) < 4 * np.array(error))
    assert np.max(error) < 0.6 * np.max(np.abs(true))


def test_the_faults_of_the_run_are_found_and_raise_no_warning(fit):
    assert fit.circumstances["target_shift_mm"] == pytest.approx((0.5, -1 / 3), abs=0.05)
    assert fit.circumstances["target_rotation_deg"] == pytest.approx(-3, abs=0.5)
    assert fit.circumstances["lag"] == pytest.approx(0.2, abs=0.01)
    assert fit.optics.signal_phase_deg == pytest.approx(-50, abs=0.2)
    assert 2 <= (~fit.kept).sum() <= 20
    assert fit.residual_over_noise < 1.3
    assert fit.determined
    assert not fit.warnings


def test_many_weak_single_readings_are_accepted(tmp_path):
    entered = thzcam.Optics((28, 28), 0.5, 0.856, standoff_mm=10, detector_mm=175)
    sim = SimSettings(scene="target", snr=20, optics={"leak": 0.5**0.5, "standoff_mm": 10.8})
    found = calibrate(simulated_camera(entered, sim).acquire(tmp_path / "weak.h5", 3200))
    assert found.determined
    assert abs(found.optics.standoff_mm - 10.8) < 3 * found.errors["standoff_mm"]


def test_the_fitted_optics_predict_another_sample_in_absolute_terms(lab, fit):
    masks = bernoulli((20, 20), 50, seed=9)
    with lab.camera(scene="letter-f", echo=(0, 0)) as camera:
        virtual, steady = virtual_bench_of(camera), []
        for mask in masks:
            virtual.show(mask)
            steady.append(virtual.steady_signal())
    assert fit.optics.predict(masks, virtual.truth()) == pytest.approx(steady, rel=0.06)


def test_the_cost_against_the_standoff_is_least_at_the_fit(fit):
    standoffs_mm, costs = fit.standoff_scan
    assert standoffs_mm[costs.argmin()] == fit.optics.standoff_mm
    assert min(costs[0], costs[-1]) > 3 * costs.min()


def test_error_bars_are_neither_too_short_nor_padded(lab):
    misses = []
    for seed, standoff_mm in enumerate(np.geomspace(3, 20, 12)):
        guess = {"standoff_mm": standoff_mm * (0.7, 1.3)[seed % 2]}
        run = lab.run(entered=guess, truth={"standoff_mm": standoff_mm}, seed=seed, snr=150)
        fit = calibrate(run)
        misses.append((fit.optics.standoff_mm - standoff_mm) / fit.errors["standoff_mm"])
        assert not fit.warnings
    assert 0.45 < np.sqrt(np.mean(np.square(misses))) < 1.7


def test_an_error_of_the_model_does_not_average_out(lab, finds):
    down, across = np.indices((60, 60)) / 60
    uneven = 0.9 + 0.1 * np.sin(9 * down + 1) * np.cos(11 * across)
    target = Target.load(None, lab.entered).placed((0, 0, 0), refinement=3)
    even, rippled = (
        calibrate(lab.run(1500, scene=scene, rotation_deg=0, snr=2000))
        for scene in (target, target * uneven)
    )
    assert finds(rippled)
    assert rippled.errors["standoff_mm"] > 2 * even.errors["standoff_mm"]


@pytest.mark.parametrize(
    "entered",
    [
        {"chopped": "projector"},
        {"holder": "none"},
        {"propagation": "fresnel", "detector_mm": np.inf},
        {"shape": (14, 26)},
        {"detection": "bucket", "shape": (12, 12)},
    ],
    ids=str,
)
def test_every_kind_of_bench_is_calibrated(lab, finds, entered):
    truth = {"offset": 0.0} if "detection" in entered else {}
    fit = calibrate(lab.run(200, entered=entered, truth=truth))
    assert finds(fit, within_mm=0.15)
    assert fit.optics.gain == pytest.approx(lab.truth.gain, rel=0.15)
    assert not fit.warnings


def test_masks_that_lie_on_the_sample_stay_there(lab):
    fit = calibrate(lab.run(entered={"standoff_mm": 0.0}, truth={"standoff_mm": 0.0}))
    assert fit.table()[0] == ("Stand-off", "0 mm", "held")
    assert fit.optics.leak.real == pytest.approx(0.2, abs=0.03)
    # With no diffraction, the readings do not tell a beam from its mirror image.
    assert fit.errors["beam_tilt_deg"][0] > 1.5


def test_runs_at_several_positions_give_the_standoff_at_any(lab, finds):
    with lab.camera() as camera:
        runs = measure_target(camera, lab.path(), count=150, standoffs_mm=[7.5, 5.0, 12.0])
    fit = calibrate(runs)
    assert finds(fit)
    assert fit.standoffs_mm == pytest.approx([6.0, 3.5, 10.5], abs=0.1)
    assert fit.optics_at(20.0).standoff_mm == pytest.approx(18.5, abs=0.1)
    assert fit.optics_at(20.0).detector_mm == pytest.approx(162.5)
    assert fit.errors["standoff_mm"] < calibrate(runs[0]).errors["standoff_mm"]


def test_one_run_knows_which_way_the_stage_goes(fit):
    assert fit.optics_at(9.5).standoff_mm == pytest.approx(fit.optics.standoff_mm + 2)


def test_flagged_missing_and_resumed_readings_do_no_harm(target_run, finds):
    signal, index = signal_of(target_run)[0], np.arange(len(target_run))
    status = np.where(index % 9 == 4, thzcam.Flag.TAKEN | thzcam.Flag.OVERLOAD, thzcam.Flag.TAKEN)
    signal[index % 9 == 4] *= 1.01  # Too little to be taken for a spike.
    signal[index % 31 == 7] = np.nan
    signal[170:] *= 0.9
    status[380:], signal[380:] = 0, np.nan
    columns = {"status": status, "segments": index >= 170}
    fit = calibrate(thzcam.Run(target_run.masks, signal, target_run.optics, **columns))
    assert finds(fit)
    assert not fit.kept[4::9].any()
    assert fit.residual_over_noise < 1.3
    assert not fit.warnings


def test_an_earlier_calibration_does_not_steer_the_next(target_run, fit):
    stale = replace(fit.optics, standoff_mm=5.0, beam_tilt_deg=(0, 0), signal_phase_deg=40, gain=1)
    stages = []
    again = calibrate(target_run.with_optics(stale), on_progress=lambda *done: stages.append(done))
    assert again.optics.standoff_mm == pytest.approx(fit.optics.standoff_mm, abs=0.01)
    assert again.optics.signal_phase_deg == fit.optics.signal_phase_deg
    assert stages == [(done, len(stages)) for done in range(1, len(stages) + 1)]
