"""The noise of one reading, from what does not depend on the model being right."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from thzcam_calibration.parameters import Array
from thzcam_calibration.polishing import FINEST_SCATTER, Solution, robust_sd

_DOUBT = 0.01  # The chance that the true noise lies above `Noise.at_most`.
_BRIGHT = 1.5  # Times the signal under a coding mask.


class Noise(NamedTuple):
    """Standard deviations under a coding mask."""

    likely: float
    at_most: float


def measured_noise(solution: Solution) -> Noise | None:
    """From the repeated masks and a lock-in's idle channel; None if too few masks are repeated.

    The detector adds the same noise to every reading. The source's grows with the signal, so it
    shows best under the open reference, and never in the idle channel.
    """
    readings, dim, bright, brightness = solution.model.readings, [], [], []
    for group in readings.repeats:
        if len(kept := group[solution.kept[group]]) > 1:
            deviations = solution.residuals[kept] - solution.residuals[kept].mean()
            if (level := readings.brightness(kept)) > _BRIGHT:
                bright.append(deviations)
                brightness.append(level)
            else:
                dim.append(deviations)
    detector, both, idle = _pooled(dim), _pooled(bright), readings.across_phase()
    floor = robust_sd(idle) if len(idle) else FINEST_SCATTER
    if both and len(idle):
        detector = Noise(floor, floor * (1 + 3 / math.sqrt(len(idle))))
    if both and detector:
        share = min(brightness) ** -2
        variances = (1 - share) * np.square(detector) + share * np.square(both)
        return Noise(*np.maximum(np.sqrt(variances), floor).tolist())
    either = detector or both
    return either and Noise(max(either.likely, floor), max(either.at_most, floor))


def _pooled(groups: list[Array]) -> Noise | None:
    if (freedom := sum(len(group) - 1 for group in groups)) < 2:
        return None
    squares = sum(float(group @ group) for group in groups)
    return Noise(math.sqrt(squares / freedom), math.sqrt(squares / chi2.ppf(_DOUBT, freedom)))
