import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thzcam
from thzcam import spectral
from thzcam.studies.study import cos2

variances = st.floats(0.01, 20)


@pytest.mark.parametrize(
    ("reading", "sigma", "weight"), [(0.3, 0.5, -1.394258), (-0.5, 1, -1.279581), (4, 2, 0.373343)]
)
def test_gaussian_preprocessing_has_its_reference_values(reading, sigma, weight):
    assert spectral.preprocessing(reading, "gaussian", sigma**2) == pytest.approx(weight, abs=1e-6)


def test_the_other_preprocessings_have_their_closed_forms():
    y = np.array([0.25, 1, 7])
    np.testing.assert_allclose(spectral.preprocessing(y, "none"), 1 - 1 / y)
    np.testing.assert_allclose(spectral.preprocessing(y, "poisson"), (y - 1) / (y + 1))


@given(st.lists(st.floats(-1e30, 1e30), min_size=2), variances)
def test_gaussian_preprocessing_rises_within_its_bounds(readings, variance):
    weights = spectral.preprocessing(sorted(readings), "gaussian", variance)
    assert -1000.001 < weights[0] <= weights[-1] <= 1
    assert (np.diff(weights) > -1e-6).all()


@pytest.mark.parametrize(
    ("noise", "variance", "postulated", "threshold"),
    [
        ("none", 0, None, 1),
        ("poisson", 0, None, 2),
        ("gaussian", 0, None, 1),
        ("gaussian", 0.2, None, 1.1543),
        ("gaussian", 0.5, None, 1.3612),
        ("gaussian", 1, None, 1.7001),
        ("gaussian", 2, None, 2.4050),
        ("gaussian", 3, None, 3.1599),
        ("gaussian", 5, None, 4.8024),
        ("gaussian", 7, None, 6.5734),
        ("gaussian", 2, 0.5, 3.089),
        ("gaussian", 0.5, 2, 2.512),
    ],
)
def test_thresholds_have_their_reference_values(noise, variance, postulated, threshold):
    assert spectral.sampling_threshold(noise, variance, postulated) == pytest.approx(
        threshold, abs=5e-4 if postulated else 5e-5
    )


@pytest.mark.parametrize(
    ("noise", "expected"),
    [
        ("none", [0.5871, 0.8180, 0.9190, 0.9583]),
        ("gaussian", [0.3406, 0.5824, 0.7461, 0.8374]),
        ("poisson", [0.1887, 0.4520, 0.6502, 0.7691]),
    ],
)
def test_similarities_have_their_reference_values(noise, expected):
    similarities = [spectral.similarity(ratio, noise, 0.5) for ratio in (3, 5, 8, 12)]
    assert similarities == pytest.approx(expected, abs=5e-5)


def test_mismatched_similarities_have_their_reference_values():
    assert spectral.similarity(8, variance=2, postulated=0.5) == pytest.approx(0.453, abs=5e-4)
    assert spectral.similarity(8, variance=0.5, postulated=2) == pytest.approx(0.7088, abs=5e-5)


@given(
    st.sampled_from(["none", "gaussian", "poisson"]),
    variances,
    variances | st.sampled_from(["truncation", "poisson", "none"]),
)
def test_similarity_begins_at_the_threshold_and_no_mismatch_is_better(noise, variance, postulated):
    threshold = spectral.sampling_threshold(noise, variance, postulated)
    assert threshold >= spectral.sampling_threshold(noise, variance) * (1 - 1e-6)
    assert spectral.similarity(0.999 * threshold, noise, variance, postulated) < 0.01
    above = spectral.similarity(1.05 * threshold, noise, variance, postulated)
    assert 0 < above <= spectral.similarity(1.05 * threshold, noise, variance) + 1e-6


def test_without_preprocessing_no_fixed_ratio_is_enough():
    assert spectral.sampling_threshold(postulated="identity") == np.inf
    assert spectral.similarity(100, postulated="identity") == 0


def test_similarity_runs_from_zero_to_one():
    assert spectral.similarity(0) == 0
    assert spectral.similarity(1e12) == pytest.approx(1)


@pytest.mark.parametrize(
    ("noise", "postulated", "options"),
    [
        ("none", None, {}),
        ("none", "truncation", {"preprocessing": "truncation"}),
        ("gaussian", None, {"preprocessing": "gaussian", "variance": 0.5}),
        ("gaussian", 2.0, {"preprocessing": "gaussian", "variance": 2.0}),
        ("poisson", None, {"preprocessing": "poisson"}),
        ("poisson", 0.5, {"preprocessing": "gaussian", "variance": 0.5}),
    ],
)
def test_trials_agree_with_the_prediction(gaussian, noise, postulated, options):
    case = gaussian(n=1000, ratio=12)
    y = case.rng.poisson(case.y) if noise == "poisson" else case.y
    y = case.rng.normal(y, 0.5**0.5) if noise == "gaussian" else y
    x = thzcam.solve(case.matrix, y, "spectral", **options)
    predicted = spectral.similarity(12, noise, 0.5, postulated)
    assert cos2(x, case.x) == pytest.approx(predicted, abs=0.03)


@pytest.mark.parametrize("real", [False, True])
def test_the_estimate_belongs_to_the_largest_eigenvalue_not_the_largest_in_size(gaussian, real):
    case = gaussian(real=real)
    weights = spectral.preprocessing(case.y / case.y.mean(), "none")
    dense = case.matrix.conj().T @ (weights[:, None] * case.matrix)
    values, vectors = np.linalg.eigh(dense.real if real else dense)
    assert -values[0] > values[-1]
    x = thzcam.solve(case.matrix, case.y, "spectral", real=real)
    assert cos2(x, vectors[:, -1]) > 0.9999


def test_the_variance_is_in_the_readings_units(gaussian):
    case = gaussian()
    y = case.rng.normal(case.y, 1)
    x, scaled = (
        thzcam.solve(case.matrix, y * unit, "spectral", preprocessing="gaussian", variance=unit**2)
        for unit in (1, 1e-4)
    )
    assert cos2(x, scaled) > 0.9999


@pytest.mark.parametrize("options", [{}, {"preprocessing": "gaussian", "variance": 0.01}])
def test_very_negative_readings_do_no_harm(gaussian, options):
    case = gaussian(n=128)
    case.y[:3] = -40, -1e6, -1e30
    assert cos2(thzcam.solve(case.matrix, case.y, "spectral", **options), case.x) > 0.85


def test_the_square_matrix_is_never_formed(gaussian):
    case = gaussian(n=700, ratio=1)
    thzcam.solve(case.matrix[:9, :9], case.y[:9], "spectral")  # Imports would count too.
    tracemalloc.start()
    thzcam.solve(case.matrix, case.y, "spectral", preprocessing="truncation")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < case.matrix.nbytes / 4


@pytest.mark.parametrize(
    "arguments",
    [
        {"noise": "gauss"},
        {"variance": -1},
        {"variance": 1e9},
        {"postulated": np.nan},
        {"ratio": -2},
    ],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(thzcam.InputError):
        spectral.similarity(**{"ratio": 5} | arguments)
