import numpy as np
import pytest

import thzcam


def warning_of(run, readings=None, **options):
    if readings is not None:
        run = thzcam.Run(run.masks, readings, run.optics)
    result = thzcam.reconstruct(run, **options)
    assert np.isfinite(result.image).all()
    return " ".join(result.warnings)


@pytest.mark.parametrize(("slip", "words"), [(1, "1 before"), (-2, "2 after")])
@pytest.mark.parametrize("references", [True, False])
def test_readings_out_of_step_are_named(measure, slip, words, references):
    run, _ = measure()
    run = run if references else run[run.roles == thzcam.Role.CODING]
    assert words in warning_of(run, np.roll(run.intensities, slip))


def test_a_sample_that_moved_is_named(measure):
    before, after = measure()[0], measure(shift_mm=(1.0, 0.5))[0]
    assert "moved" in warning_of(before, np.r_[before.intensities[:200], after.intensities[200:]])


@pytest.mark.parametrize("method", ["deepinit-pnp", "tv"])
@pytest.mark.parametrize("count", [10, 40])
def test_too_few_masks_are_named(measure, method, count):
    assert "Too few masks" in warning_of(measure("star", count)[0], method=method)


@pytest.mark.parametrize("gain", [1.0, None])
def test_a_dead_or_stuck_detector_is_named(measure, gain):
    run, _ = measure("blocked", gain=gain)
    assert "no signal" in warning_of(run)
    assert "no signal" in warning_of(run, np.zeros(len(run)))
    assert "do not change the signal" in warning_of(run, np.full(len(run), 5.0))


def test_a_modulator_of_the_wrong_polarity_is_named(measure):
    run, _ = measure()
    assert "polarity" in warning_of(thzcam.Run(1 - run.masks, run.intensities, run.optics))


def test_a_leak_that_was_not_calibrated_is_named(measure):
    assert "not calibrated" in warning_of(measure(truth={"leak": 0.2}, lag=0.1)[0])


def test_a_gain_that_cannot_be_right_is_named(measure):
    assert "gain" in warning_of(measure(truth={"gain": 9.0})[0])


def test_overwhelming_noise_is_named(measure):
    assert "noisy" in warning_of(measure("phantom", snr=6)[0])


def test_a_standoff_too_long_to_resolve_the_scene_is_named(measure):
    assert "closer" in warning_of(measure(standoff_mm=80)[0])


def test_a_smooth_phase_from_one_standoff_is_doubted(measure):
    assert "two stand-offs" in warning_of(measure("lens")[0])


def test_plastic_taken_for_a_stencil_is_named(measure):
    assert 'scene="complex"' in warning_of(measure("wedge")[0], scene="real")


def test_a_generator_that_cannot_draw_the_scene_is_doubted(measure):
    assert "drgd" in warning_of(measure("star")[0], method="drgd", prior="mnist")


@pytest.mark.parametrize(("scene", "snr"), [("empty", 300), ("stencil", 40), ("phantom", 100)])
def test_good_runs_do_not_warn(measure, scene, snr):
    assert warning_of(measure(scene, snr=snr)[0]) == ""
