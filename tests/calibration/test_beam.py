"""The beam's ripple and the detector's response are found where they are, and only there."""

from dataclasses import replace

import numpy as np
import pytest

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.optics.transfer import Transfer
from thzcam_calibration import calibrate
from thzcam_calibration.numerics.ripple_slopes import ripple_slopes


def amplitude_error(optics, truth):
    found, true = (abs(each.transfer.beam) for each in (optics, truth))
    return np.linalg.norm(found / np.linalg.norm(found) - true / np.linalg.norm(true))


def test_a_rough_beam_is_mapped(rough, rough_fit, finds):
    truth = rough[2]
    gaussian = replace(truth, beam_ripple=None)
    assert amplitude_error(rough_fit.optics, truth) < 0.5 * amplitude_error(gaussian, truth)
    assert np.array_equal(rough_fit.beam_map(), rough_fit.optics.transfer.beam)
    assert finds(rough_fit)
    assert rough_fit.residual_over_noise < 1.3
    assert not rough_fit.warnings


def test_the_target_alone_reveals_a_clear_ripple(rough):
    fit, truth = calibrate(rough[0]), rough[2]
    gaussian = replace(truth, beam_ripple=None)
    assert amplitude_error(fit.optics, truth) < 0.7 * amplitude_error(gaussian, truth)


def test_a_detector_that_compresses_is_found(rough, rough_fit):
    true, error = rough[2].saturation, rough_fit.errors["saturation"]
    assert abs(rough_fit.optics.saturation - true) < 3 * error < 0.5 * true
    assert rough_fit.optics.response_exponent == 1


def test_a_detector_that_reads_amplitude_is_found(lab, finds):
    truth = {"response_exponent": 0.5, "gain": -3e-5}
    fit = calibrate(lab.run(truth=truth), empty=lab.run(truth=truth, scene="empty", seed=1))
    assert fit.optics.response_exponent == pytest.approx(0.5, abs=0.02)
    assert fit.optics.gain == pytest.approx(-3e-5, rel=0.15)
    assert finds(fit)


def test_a_smooth_beam_and_a_linear_detector_stay_so_whatever_was_calibrated_before(
    lab, target_run, rough_fit
):
    stale = rough_fit.optics
    empty = lab.run(scene="empty", seed=1).with_optics(stale)
    fit = calibrate(target_run.with_optics(stale), empty=empty)
    assert fit.of_empty_beam.sum() == len(empty)
    assert fit.optics.beam_ripple is None
    assert (fit.optics.saturation, fit.optics.response_exponent) == (np.inf, 1)


def test_an_empty_beam_with_the_target_left_in_is_left_out(lab, target_run, fit):
    mistaken = calibrate(target_run, empty=lab.run(seed=1))
    assert [warning.kind for warning in mistaken.warnings] == ["not-empty"]
    assert mistaken.optics == fit.optics
    assert mistaken.run_uuids == fit.run_uuids


def test_an_unusable_empty_beam_is_refused(target_run):
    other = target_run.with_optics(replace(target_run.optics, pixel_mm=1.0))
    for empty, message in ((other, "agree in pixel_mm"), (target_run[:40], "38"), (3, "a run")):
        with pytest.raises(thzcam.InputError, match=message):
            calibrate(target_run, empty=empty)


@pytest.mark.parametrize("chopped", ["source", "projector"])
@pytest.mark.parametrize("holder", ["opaque", "none"])
@pytest.mark.parametrize("detection", ["coherent", "bucket"])
def test_the_slopes_by_the_ripple_are_those_of_the_readings(lab, detection, holder, chopped):
    optics = replace(lab.truth, shape=(4, 5), detection=detection, holder=holder, chopped=chopped)
    masks, rng = bernoulli((8, 10), 6), np.random.default_rng(0)
    masks = 2 * masks - 1 if detection == "bucket" and holder == "none" else masks
    scene, weights = rng.random((8, 10)), 1e-6 * rng.normal(size=(4, 4, 2))
    rippled = replace(optics, beam_ripple=weights.tolist())
    smooth, rough = (Transfer(each, refinement=2) for each in (optics, rippled))
    change = rough.signal(masks, scene) - smooth.signal(masks, scene)
    slopes = ripple_slopes(smooth, masks, scene, 4)
    expected = np.tensordot(slopes.conj(), weights @ [1, 1j], 2).real
    assert expected == pytest.approx(change, abs=1e-3 * abs(change).max())
