"""A bench that differs from its entry is found from the sample's own readings."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import thzcam
from thzcam.imaging.correct.least_squares import solve_bounded
from thzcam.imaging.correct.observations import observe
from thzcam.optics.masks import bernoulli, hadamard
from thzcam.optics.parameters import Parameters
from thzcam.optics.ripple import Ripple
from thzcam.optics.transfer import Transfer
from thzcam.retrieval.mask_products import stack_of
from thzcam.retrieval.operators import PackedOperator, bench_operator


def kinds(notes):
    return {note.kind for note in notes}


def fitted_scale(result, truth):
    return replace(result, image=result.image * truth.sum() / result.image.sum())


def test_a_bench_that_was_set_up_with_a_ruler_is_found(measure, ssim):
    true = {"standoff_mm": 11.0, "beam_tilt_deg": (1.2, -0.7), "leak": 0.2, "beam_radius_mm": -200}
    run, truth = measure(truth=true | {"gain": -3e-7}, gain=None, lag=0.1, drift=0.05)
    result = thzcam.reconstruct(run)
    assert ssim(fitted_scale(result, truth), truth) > 0.95
    assert result.optics.standoff_mm == pytest.approx(11, abs=0.4)
    assert result.optics.beam_tilt_deg == pytest.approx((1.2, -0.7), abs=0.2)
    assert result.optics.leak.real == pytest.approx(0.2, abs=0.04)
    assert kinds(result.corrections) >= {"standoff", "tilt", "leak", "curvature", "lag", "drift"}
    assert (result.phase, result.warnings) == (None, [])
    assert result.uncertainty.max() <= 0.5


@pytest.mark.parametrize(
    ("entered", "name", "value", "within", "kind"),
    [
        ({}, "echo", -0.2 + 0.35j, 0.1, "echo"),
        ({"standoff_mm": 0}, "standoff_mm", 5.0, 0.5, "standoff"),
        ({"gain": None}, "response_exponent", 0.5, 0.07, "exponent"),
        ({}, "blur_mm", 0.5, 0.2, "blur"),
    ],
)
def test_one_trouble_is_found_and_passes_for_no_fault(
    measure, ssim, entered, name, value, within, kind
):
    run, truth = measure("letter-f", truth={name: value}, **entered)
    result = thzcam.reconstruct(run)
    assert ssim(fitted_scale(result, truth), truth) > 0.9
    found = getattr(result.optics, name)
    if name == "echo":  # Its phase turns with the fitted stand-off, so take it at the true one.
        found = Parameters.of(result.optics)._replace(standoff_mm=10).applied_to(run.optics).echo
    assert found == pytest.approx(value, abs=within)
    assert kind in kinds(result.corrections)
    assert not kinds(result.corrections) & {"drift", "lag", "spikes", "phase"}


@pytest.mark.parametrize(
    ("name", "value", "least"),
    [("beam_tilt_deg", (-0.9, 0.3), 0.92), ("beam_radius_mm", 120, 0.92), ("echo", 0.35j, 0.91)],
)
def test_a_small_part_in_the_open_beam_gets_its_bench_and_no_phase(
    measure, ssim, name, value, least
):
    scene = np.ones((28, 28))
    scene[9:19, 8:12], scene[12:16, 12:21] = 0, 0.5
    run, truth = measure(scene, truth={name: value}, gain=None)
    result = thzcam.reconstruct(run)
    assert ssim(fitted_scale(result, truth), truth) > least
    assert getattr(result.optics, name) == pytest.approx(value, rel=0.3, abs=0.1)
    assert result.phase is None


def test_an_uneven_beam_is_fitted_and_widens_the_error_bars(measure, ssim):
    run, truth = measure("letter-f", ripple=0.25, gain=None)
    result, as_entered = (thzcam.reconstruct(run, correct=correct) for correct in (True, False))
    errors = [1 - ssim(fitted_scale(each, truth), truth) for each in (result, as_entered)]
    assert errors[0] < errors[1] / 2
    assert "ripple" in kinds(result.corrections)
    assert result.phase is None
    assert np.median(result.uncertainty[truth > 0.9]) > 0.5 * result.optics.transfer.ripple_rms


def test_the_ripple_s_fields_are_the_slopes_of_the_model(optics):
    bench = replace(optics, shape=(9, 12), leak=0.2j, blur_mm=0.3)
    masks, scene = bernoulli(bench.shape, 20), np.random.default_rng(0).random(bench.shape, "f4")
    observations = observe([thzcam.Run(masks, np.ones(20), bench)])
    weights = np.zeros((3, 3), complex)
    weights[1, 2] = 0.01j
    rippled = observations.with_ripple(Ripple(weights, np.ones((3, 3))))
    change = rippled.problem().fields(scene[None]) - observations.problem().fields(scene[None])
    expected = 0.01j * observations.ripple_fields(scene, 3)[1, 2]
    assert np.linalg.norm(change[0] - expected) < 0.03 * np.linalg.norm(expected)


def test_bounded_and_free_unknowns_are_solved_as_if_together():
    rng = np.random.default_rng(0)
    columns, misfit, centre = rng.normal(size=(9, 30)), 3 * rng.normal(size=30), rng.normal(size=9)
    limits = np.r_[[0.2] * 3, [np.inf] * 6]
    found = solve_bounded(columns, misfit, centre, (-limits[:3], limits[:3]))
    design = np.vstack([columns.T, np.eye(9)])
    expected = lsq_linear(design, np.r_[misfit, centre], (-limits, limits), "bvls")
    assert expected.active_mask.any()
    np.testing.assert_allclose(np.r_[found.bounded, found.free], expected.x)
    np.testing.assert_allclose(found.covariance, np.linalg.inv(design.T @ design)[:3, :3])


def test_few_noisy_readings_get_no_wavefront_and_warn(measure):
    result = thzcam.reconstruct(measure(count=45, gain=None, snr=30, spike_rate=0.04)[0])
    assert not kinds(result.corrections) & {"tilt", "curvature", "echo", "standoff", "ripple"}
    assert result.warnings


def test_the_live_image_takes_the_fit_up(measure, ssim):
    run, truth = measure(count=330, truth={"beam_tilt_deg": (0, 1.5)})
    imager = thzcam.LiveImager()
    for taken in range(30, len(run), 20):
        result = imager.update(run[:taken])
    assert result.optics.beam_tilt_deg == pytest.approx((0, 1.5), abs=0.3)
    assert ssim(result, truth) > 0.9
    assert "incomplete" not in kinds(result.corrections)


@pytest.mark.parametrize("scene", ["stencil", "wedge"])
def test_the_kind_of_scene_is_the_same_behind_a_lens_and_a_kilometre_off(measure, scene):
    run, _ = measure(scene, gain=None, detector_mm=np.inf)
    for optics in (run.optics, replace(run.optics, detector_mm=1e6)):
        result = thzcam.reconstruct(run.with_optics(optics), "tv")
        assert (result.phase is None) == (scene == "stencil")


def test_a_bucket_detector_close_behind_the_masks_gives_the_scene(measure, ssim):
    run, truth = measure(
        "letter-f", 200, shape=(20, 20), detection="bucket", standoff_mm=1, snr=1e3
    )
    assert ssim(thzcam.reconstruct(run), truth) > 0.96


def test_packed_rows_act_like_the_matrix(optics):
    bucket = replace(optics, shape=(9, 12), detection="bucket", standoff_mm=2)
    masks, rng = bernoulli(bucket.shape, 30), np.random.default_rng(0)
    exact = bench_operator([(bucket, stack_of(masks))])
    packed = PackedOperator(np.split(bucket.matrix(masks, np.float32), 3), 30, bucket.shape)
    scenes, factors = rng.random((2, 9, 12), np.float32), rng.random((2, 30), np.float32)
    np.testing.assert_allclose(packed.forward(scenes), exact.forward(scenes), rtol=2e-3)
    np.testing.assert_allclose(packed.transpose(factors), exact.transpose(factors), rtol=0.01)


def test_the_operator_near_a_scene_follows_the_echo(measure, optics):
    echoing, masks = replace(optics, echo=0.3j), bernoulli(optics.shape, 20)
    scene = 0.8 * measure(count=1)[1].astype(np.float32) + 0.1
    change = np.random.default_rng(0).normal(0, 0.02, scene.shape).astype(np.float32)
    operator = bench_operator([(echoing, stack_of(masks))], scene)
    here, there = (
        abs(operator.forward(np.stack([scene, scene + change])) + operator.background) ** 2
    )
    np.testing.assert_allclose(here, echoing.predict(masks, scene), rtol=1e-4)
    exact = echoing.predict(masks, scene + change) - here
    assert np.linalg.norm(there - here - exact) < 0.15 * np.linalg.norm(exact)
    factors = np.random.default_rng(1).normal(size=(1, 20)).astype(np.float32)
    back = np.sum(operator.transpose(factors) * change)
    assert np.sum(operator.forward(change[None]) * factors) == pytest.approx(back, rel=1e-3)


def test_a_detector_of_finite_aperture_gets_no_drift_or_lag_and_a_warning(measure, optics):
    """It sums the power of a few modes, each a small tilt."""
    bench = replace(optics, shape=(16, 16), standoff_mm=0, detector_mm=np.inf, gain=None)
    truth = measure("phantom", 1, shape=(16, 16))[1]
    masks = np.concatenate([np.ones((1, 16, 16)), np.zeros((1, 16, 16)), hadamard((16, 16), 512)])
    modes = [replace(bench, beam_tilt_deg=(a, b)) for a in (-8, 0, 8) for b in (-8, 0, 8)]
    readings = sum(Transfer(mode).intensities(masks, truth) for mode in modes)
    result = thzcam.reconstruct(thzcam.Run(masks, readings, bench))
    assert not kinds(result.corrections) & {"drift", "lag"}
    assert result.warnings


def test_an_open_beam_comes_out_flat(optics):
    masks, rng = bernoulli(optics.shape, 400), np.random.default_rng(0)
    readings = optics.predict(masks, np.ones(optics.shape)) * rng.normal(1, 1 / 300, len(masks))
    result = thzcam.reconstruct(thzcam.Run(masks, readings, optics))
    assert result.image.min() > 0.8
    assert result.warnings == []


def test_an_entered_blur_outlasts_the_fit_of_something_else(measure):
    run, _ = measure("letter-f", truth={"beam_tilt_deg": (0, 1.5)}, blur_mm=0.35)
    result = thzcam.reconstruct(run)
    assert result.optics.beam_tilt_deg == pytest.approx((0, 1.5), abs=0.3)
    assert result.optics.blur_mm == pytest.approx(0.35, abs=0.1)


@pytest.mark.parametrize("propagation", ["rayleigh-sommerfeld", "fresnel"])
def test_a_sample_in_contact_is_left_there(measure, ssim, propagation):
    run, truth = measure(standoff_mm=0, propagation=propagation, truth={"leak": 0.15})
    result = thzcam.reconstruct(run)
    assert result.optics.standoff_mm < 0.2
    assert ssim(result, truth) > 0.95
