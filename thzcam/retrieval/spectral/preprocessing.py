"""The functions T that weigh each reading in the spectral method.

The best T is 1 - 1/E[|s|² | y], where s is the field that gave the reading y.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx

from thzcam.errors import InputError, require_choice

Values = NDArray[np.float64]
NOISE_MODELS = ("noiseless", "gaussian", "poisson")
PREPROCESSINGS = ("identity", "truncation", *NOISE_MODELS)
TRUNCATION = 3.0**2  # Chen and Candès leave out readings beyond this many times the mean.
# A very negative T slows the eigensolver. Without noise many readings come near the pole at 0,
# and this floor costs 0.001 in cos². The Gaussian T has no pole: only a glitch reaches its floor.
_FLOORS = {"noiseless": -32, "poisson": -32, "gaussian": -1000}


def preprocess(
    readings: Values, preprocessing: str, variance: float | None = None, mean: float | None = None
) -> Values:
    """T of each reading. `mean`, of the noise-free readings, is estimated unless it is given."""
    require_choice("preprocessing", preprocessing, PREPROCESSINGS)
    if (preprocessing == "gaussian") != (variance is not None):
        raise InputError(
            'preprocessing="gaussian" and variance= go together: give both or neither.'
        )
    mean = mean or mean_intensity(readings) or 1.0
    if preprocessing == "identity":
        return _within_range(readings) / mean
    if preprocessing == "truncation":
        return np.where(abs(readings) <= TRUNCATION * mean, readings / mean, 0)
    power = expected_power(readings, preprocessing, variance, mean)
    return np.asarray(1 - 1 / power.clip(min=1 / (1 - _FLOORS[preprocessing])))


def expected_power(
    readings: Values, noise: str, variance: float | None = None, mean: float = 1.0
) -> Values:
    """E[|s|² | reading] / mean, for a circular Gaussian s of that mean power."""
    if noise == "poisson":
        return (readings + 1) / (mean + 1)
    if not variance:
        return readings / mean
    # The mean of a Gaussian that is cut off at 0, whose centre lies t deviations above that.
    sigma = np.sqrt(variance) / mean
    t = readings / mean / sigma - sigma
    cancels = t < -1e4
    exact = t + np.sqrt(2 / np.pi) / erfcx(-t / np.sqrt(2))
    return np.asarray(sigma * np.divide(-1, t, out=exact, where=cancels))


def mean_intensity(readings: Values) -> float:
    """The mean without noise. It is never negative, and 0 only if no reading is positive."""
    readings = _within_range(readings)
    return float(max(readings.mean(), readings.max() / len(readings)))


def _within_range(readings: Values) -> Values:
    """Noise takes a reading no further below 0 than above it, so anything lower is a glitch."""
    return readings.clip(min=-readings.max(initial=0))
