import numpy as np
import pytest
from scipy.linalg import hadamard

import thzcam


def warnings_of(run, readings=None, **options):
    if readings is not None:
        run = thzcam.Run(run.masks, readings, run.optics)
    result = thzcam.reconstruct(run, **options)
    assert np.isfinite(result.image).all()
    return {warning.kind: warning for warning in result.warnings}


@pytest.mark.parametrize(("slip", "words"), [(1, "1 before"), (-2, "2 after")])
@pytest.mark.parametrize("references", [True, False])
def test_readings_out_of_step_are_named(measure, slip, words, references):
    run, _ = measure(count=200)
    run = run if references else run[run.roles == thzcam.Role.CODING]
    assert words in warnings_of(run, np.roll(run.intensities, slip), method="tv")["out-of-step"]


def test_a_sample_that_moved_is_named(measure):
    before, after = measure()[0], measure(shift_mm=(1.0, 0.5))[0]
    assert "moved" in warnings_of(before, np.r_[before.intensities[:200], after.intensities[200:]])


@pytest.mark.parametrize("method", ["deepinit-pnp", "tv"])
@pytest.mark.parametrize("count", [10, 40])
def test_too_few_masks_are_named(measure, method, count):
    assert "too-few-masks" in warnings_of(measure("star", count)[0], method=method)


@pytest.mark.parametrize("gain", [1.0, None])
def test_a_dead_or_stuck_detector_is_named(measure, gain):
    run, _ = measure("blocked", gain=gain)
    assert "no-signal" in warnings_of(run)
    assert "no-signal" in warnings_of(run, np.zeros(len(run)))
    assert "no-modulation" in warnings_of(run, np.full(len(run), 5.0))


def test_a_modulator_of_the_wrong_polarity_is_named(measure):
    run, _ = measure()
    assert "polarity" in warnings_of(thzcam.Run(1 - run.masks, run.intensities, run.optics))


def test_a_gain_that_cannot_be_right_is_named(measure):
    assert "too-bright" in warnings_of(measure(truth={"gain": 9.0})[0])


def test_overwhelming_noise_is_named(measure):
    assert "poor-fit" in warnings_of(measure("phantom", snr=6)[0])


def test_a_standoff_too_long_to_resolve_the_scene_is_named(measure):
    assert "out-of-reach" in warnings_of(measure(standoff_mm=80)[0])


def test_a_smooth_phase_from_one_standoff_is_doubted(measure):
    assert "phase-undetermined" in warnings_of(measure("lens")[0])


def test_plastic_taken_for_a_stencil_is_named(measure):
    assert "shifts-phase" in warnings_of(measure("wedge")[0], scene="real")


def test_a_generator_that_cannot_draw_the_scene_is_doubted(measure):
    assert "method" in warnings_of(measure("star")[0], method="drgd", prior="mnist")


@pytest.mark.parametrize(("scene", "snr"), [("empty", 300), ("stencil", 40), ("phantom", 100)])
def test_good_runs_do_not_warn(measure, scene, snr):
    assert warnings_of(measure(scene, snr=snr)[0]) == {}


@pytest.mark.parametrize("scene", ["phantom", "stencil"])
def test_readings_under_other_masks_than_those_named_are_named(measure, scene):
    truth, signs = measure(scene, 1, shape=(16, 16))[1], hadamard(16)
    optics = thzcam.Optics((16, 16), 0.5, 0.856, 0, np.inf, detection="bucket")
    natural, walsh = (
        np.einsum("ir,jc->ijrc", rows, rows).reshape(256, 16, 16)
        for rows in (signs, signs[np.argsort((np.diff(signs) != 0).sum(axis=1))])
    )
    noise = np.random.default_rng(0).normal(0, 0.05, 256)
    run = thzcam.Run(natural, optics.predict(natural, truth) + noise, optics)
    assert warnings_of(run) == {}
    assert "mask-order" in warnings_of(run, optics.predict(walsh, truth) + noise)
    assert "not-differences" in warnings_of(run, optics.predict(natural > 0, truth) + noise)
