"""The noise of one reading, as a standard deviation, whatever spikes there are."""

import math
from statistics import NormalDist

import numpy as np

from thzcam.readings.lockin_phase import Values

_WITHIN_ONE_SD = 2 * NormalDist().cdf(1) - 1
_SPIKE_STEP = 6  # Times the median step, which is 4 standard deviations of Gaussian noise.


def robust_sd(deviations: Values) -> float:
    """Of the bulk of `deviations` from 0."""
    return float(np.quantile(abs(deviations), _WITHIN_ONE_SD))


def noise_of_steady(signal: Values) -> float:
    """Of successive readings under one mask, from their steps, which drift does not reach."""
    steps = abs(np.diff(signal[np.isfinite(signal)]))
    if not len(steps):
        return math.nan
    return math.sqrt(np.mean(steps[steps <= _SPIKE_STEP * np.median(steps)] ** 2) / 2)


def noise_of_repeats(groups: list[Values], doubt: float = 0.01) -> tuple[float, float] | None:
    """From groups that should each be equal: the likely value, and one that the truth exceeds
    with the chance `doubt`. None if there are too few.
    """
    from scipy.special import chdtri  # The monitor and the check do without SciPy.

    if (freedom := sum(len(group) - 1 for group in groups)) < 2:
        return None
    squares = sum(len(group) * float(group.var()) for group in groups)
    return math.sqrt(squares / freedom), math.sqrt(squares / chdtri(freedom, 1 - doubt))
