"""No confident wrong number: what the fit cannot know, it says."""

import math
from dataclasses import replace

import numpy as np
import pytest

import thzcam
from thzcam.readings.lockin_phase import signal_of
from thzcam.storage.calibration import load_calibration
from thzcam_calibration import calibrate
from thzcam_calibration.targets import Target


@pytest.mark.parametrize(
    ("bench", "reason"),
    [
        ({"scene": "blocked"}, "nothing of the target above their noise"),
        ({"scene": "empty"}, "empty beam"),
        ({"scene": "star"}, "no stand-off between 3.75 and 15 mm explains"),
        ({"snr": 15}, "uncertain by more than"),
        ({"truth": {"standoff_mm": 3.0}}, "edge of the search"),
    ],
    ids=str,
)
def test_a_standoff_that_is_not_determined_says_why_and_gives_no_number(lab, bench, reason):
    fit = calibrate(lab.run(**bench))
    assert reason in fit.warnings[0]
    assert fit.errors["standoff_mm"] == math.inf
    assert not fit.determined
    assert fit.optics == lab.entered
    assert fit.table()[0] == ("Stand-off", "-", "not determined")


def test_an_empty_beam_is_no_target_even_if_it_is_named(lab):
    assert "empty beam" in calibrate(lab.run(scene="empty"), np.ones((20, 20))).warnings[0]


def test_a_dead_detector_determines_nothing(target_run):
    run = thzcam.Run(target_run.masks, np.zeros(len(target_run)), target_run.optics)
    assert not calibrate(run).determined


def test_a_better_guess_rescues_a_run(lab, finds):
    run = lab.run(truth={"standoff_mm": 3.0})
    assert finds(calibrate(run, guess_mm=3.5), 3.0)


def test_a_failed_calibration_cannot_be_used_even_from_its_file(lab, failed_fit, tmp_path):
    failed_fit.save(tmp_path / "failed.h5")
    for calibration in (failed_fit, load_calibration(tmp_path / "failed.h5")):
        with pytest.raises(thzcam.InputError, match=r"cannot be used.*not determined"):
            calibration.check_fits(lab.entered)
        with pytest.raises(thzcam.InputError, match="cannot be used"):
            calibration.optics_at(None)


def test_a_flat_beam_has_no_waist_and_no_centre(lab, finds):
    flat = {"beam_waist_mm": math.inf, "beam_radius_mm": math.inf}
    fit = calibrate(lab.run(truth=flat))
    assert finds(fit)
    assert np.isinf([fit.errors[name] for name in flat] + fit.errors["beam_centre_mm"]).all()


@pytest.mark.parametrize(
    ("reorient", "words"),
    [
        (np.fliplr, "flipped left to right"),
        (np.flipud, "flipped top to bottom"),
        (np.rot90, "turned anticlockwise by 90°"),
        (np.transpose, "flipped about the diagonal from top left"),
    ],
)
def test_a_flipped_or_turned_target_is_named_and_allowed_for(lab, finds, reorient, words):
    fit = calibrate(lab.run(scene=reorient(Target.load(None, lab.entered).dots)))
    assert finds(fit)
    assert [(w.kind, words in w) for w in fit.warnings] == [("target-turned", True)]


def test_a_strong_echo_is_fitted_and_neither_warns_nor_is_carried(lab, finds):
    fit = calibrate(lab.run(echo=(0.45, 0)))
    assert finds(fit)
    assert fit.circumstances["echo"] == pytest.approx(0.45, abs=0.03)
    assert fit.optics.echo == 0
    assert not fit.warnings


def test_a_target_with_a_hole_too_many_warns_and_widens_the_errors(lab, fit, finds):
    torn = Target.load(None, lab.entered).dots.copy()
    torn[81:93, 63:75] = 1
    misfit = calibrate(lab.run(scene=torn, snr=1000))
    assert [warning.kind for warning in misfit.warnings] == ["poor-fit"]
    assert misfit.optics.beam_ripple is None
    assert finds(misfit, within_mm=0.3)
    assert misfit.errors["standoff_mm"] > 2 * fit.errors["standoff_mm"]


def test_a_noisy_source_is_not_taken_for_a_misfit(target_run, finds):
    flicker = 1 + 0.012 * np.random.default_rng(0).standard_normal(len(target_run))
    x, y = target_run.intensities * flicker, target_run.quadratures * flicker
    fit = calibrate(thzcam.Run(target_run.masks, x, target_run.optics, quadratures=y))
    assert finds(fit, within_mm=0.2)
    assert not fit.warnings


def test_many_spikes_warn(lab, finds):
    fit = calibrate(lab.run(spike_rate=0.14))
    assert finds(fit)
    assert fit.warnings[0].kind == "spikes"


def test_a_run_without_references_is_calibrated(target_run, finds):
    run = thzcam.Run(target_run.masks, signal_of(target_run)[0], target_run.optics)
    assert finds(calibrate(run[run.roles == thzcam.Role.CODING]))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (np.zeros((20, 20)), "not all foil"),
        (np.full((20, 20), 255), "from 255 to 255"),
        (np.full((20, 20), np.nan), "from nan to nan"),
        (np.ones((20, 30)), "Crop or pad"),
        (np.ones((20, 20), complex), "real numbers"),
        (np.ones(400), "2-D array"),
        ("missing.png", "missing.png"),
    ],
)
def test_an_unusable_target_is_refused(target_run, target, message):
    with pytest.raises(thzcam.Error, match=message):
        calibrate(target_run, target)


def test_unusable_runs_are_refused(target_run):
    other = target_run.with_optics(replace(target_run.optics, wavelength_mm=1.0))
    wide = replace(target_run.optics, shape=(1, 300))
    for runs, message in (
        (target_run[:40], "38 usable readings"),
        (target_run.with_optics(replace(target_run.optics, detection="field")), "reads power"),
        ([], "needs a run"),
        (3, "needs a run"),
        ([target_run, other], "must agree in wavelength_mm"),
        (thzcam.Run(np.eye(300)[:, None], np.ones(300), wide), "limit of 256 x 256"),
    ):
        with pytest.raises(thzcam.InputError, match=message):
            calibrate(runs)
