"""Tells ripple from white noise in what a fit leaves over, by their marginal likelihood."""

from typing import NamedTuple

import numpy as np

from thzcam.optics.parameters import Array
from thzcam_calibration.numerics.polishing import FINEST_SCATTER

# The variance of the strongest ripple over the noise's: from unseen to the limit of `float32`.
_POWER_RATIOS = np.geomspace(1e-2, 1e8, 101)


class Sizes(NamedTuple):
    evidence: float  # Twice the gain in log-likelihood over noise alone.
    white: float  # The standard deviation of the noise.
    ripple: float  # And that of the weight of each ripple.


def likeliest_sizes(residuals: Array, ripples: Array, freedom: float) -> Sizes:
    """`ripples` are (readings, k), and `freedom` is how many of the residuals are independent."""
    powers, directions = np.linalg.eigh(ripples.T @ ripples)
    powers, along = powers.clip(min=0), directions.T @ (ripples.T @ residuals)
    ratios = np.r_[0, _POWER_RATIOS] / (powers.max() or 1)
    spread = 1 + ratios[:, None] * powers
    left = residuals @ residuals - ratios * np.sum(along**2 / spread, axis=1)
    variances = np.maximum(left / freedom, FINEST_SCATTER**2)
    deviance = freedom * np.log(variances) + np.log(spread).sum(axis=1)
    white = float(np.sqrt(variances[best := deviance.argmin()]))
    return Sizes(float(deviance[0] - deviance[best]), white, white * float(np.sqrt(ratios[best])))
