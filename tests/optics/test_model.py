import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thzcam
from thzcam.optics.masks import bernoulli

benches = st.builds(
    thzcam.Optics,
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    pixel_mm=st.floats(0.3, 1),
    wavelength_mm=st.just(0.856),
    standoff_mm=st.sampled_from([0.0, 2.0, 30.0]),
    detector_mm=st.sampled_from([175.0, np.inf]),
    propagation=st.sampled_from(["rayleigh-sommerfeld", "fresnel"]),
    detection=st.sampled_from(["coherent", "bucket"]),
    gain=st.sampled_from([None, -3e-7]),
    offset=st.sampled_from([0.0, 1e-6]),
    leak=st.complex_numbers(max_magnitude=0.5),
    blur_mm=st.floats(0, 0.4),
    beam_waist_mm=st.floats(3, 30),
    beam_tilt_deg=st.tuples(st.floats(-3, 3), st.floats(-3, 3)),
    beam_radius_mm=st.sampled_from([np.inf, -200.0]),
    detector_mode_mm=st.floats(5, 30),
)


@given(benches)
def test_the_matrix_gives_the_predicted_readings(optics):
    masks, scene = bernoulli(optics.shape, 5), np.random.default_rng(0).random(optics.shape)
    product = optics.matrix(masks) @ scene.ravel()
    intensities = product if optics.detection == "bucket" else abs(product) ** 2
    expected = (optics.gain or 1) * intensities + optics.offset
    np.testing.assert_allclose(optics.predict(masks, scene), expected, rtol=1e-9, atol=1e-18)


@given(benches)
def test_optics_survive_their_settings_and_pickling(optics):
    assert thzcam.Optics.from_settings(optics.settings()) == optics
    assert pickle.loads(pickle.dumps(optics)) == optics


def test_in_contact_the_detector_sums_what_the_mask_and_the_scene_pass(optics):
    contact = replace(optics, standoff_mm=0, detector_mm=np.inf)
    masks, scene = bernoulli((28, 28), 3), np.random.default_rng(0).random((28, 28))
    sums = (masks * scene).sum(axis=(1, 2))
    np.testing.assert_allclose(contact.predict(masks, scene), sums**2)
    np.testing.assert_allclose(replace(contact, detection="bucket").predict(masks, scene), sums)


def test_a_closed_mask_passes_the_square_of_the_leak(optics):
    opened, closed = replace(optics, leak=0.2j).predict(
        [[[1] * 28] * 28, [[0] * 28] * 28], np.ones((28, 28))
    )
    assert closed / opened == pytest.approx(0.04)


def test_a_chopped_projector_reads_what_the_mask_takes_away(optics):
    masks, scene = bernoulli((28, 28), 3), np.eye(28)
    unmasked = optics.predict(np.ones((1, 28, 28)), scene)
    found = replace(optics, chopped="projector").predict(masks, scene)
    np.testing.assert_allclose(found, unmasked - optics.predict(masks, scene))


def test_without_a_holder_the_beam_passes_round_an_opaque_sample(optics):
    masks, opaque = np.ones((1, 28, 28)), np.zeros((28, 28))
    assert optics.predict(masks, opaque) == 0
    assert replace(optics, holder="none").predict(masks, opaque) > 1


def test_a_signed_mask_is_the_difference_of_its_halves(optics):
    bucket, half, scene = replace(optics, detection="bucket"), bernoulli((28, 28), 2), np.eye(28)
    difference = bucket.predict(half, scene) - bucket.predict(1 - half, scene)
    np.testing.assert_allclose(bucket.predict(2 * half - 1, scene), difference)
    with pytest.raises(thzcam.Error, match='detection = "bucket"'):
        optics.predict(2 * half - 1, scene)


def test_moving_the_sample_keeps_the_detector_in_place(optics):
    assert optics.at_standoff(14.0) == replace(optics, standoff_mm=14.0, detector_mm=171.0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"standoff_mm": -1}, "standoff_mm cannot be -1"),
        ({"pixel_mm": float("nan")}, "pixel_mm cannot be nan"),
        ({"pixel_mm": 1e-300}, "pixel_mm cannot be"),
        ({"standoff_mm": 1e300}, "standoff_mm cannot be"),
        ({"detector_mm": 10**400}, "detector_mm cannot be"),
        ({"offset": True}, "not true or false"),
        ({"wavelength_mm": "long"}, "valid number"),
        ({"shape": (28, 0)}, "shape cannot be"),
        ({"shape": (10**6, 10**6)}, "beyond the limit"),
        ({"gain": 0}, "other than 0"),
        ({"leak": 20}, "below 1"),
        ({"propagation": "fresnell"}, "Did you mean 'fresnel'"),
    ],
)
def test_impossible_optics_are_refused_by_name(optics, change, message):
    with pytest.raises(thzcam.Error, match=message):
        replace(optics, **change)


@pytest.mark.parametrize("value", [255, 1.5, np.nan])
def test_masks_of_other_values_are_refused(optics, value):
    with pytest.raises(thzcam.Error, match="only 0"):
        optics.matrix(np.full((1, 28, 28), value))
