"""The noise of one reading, from what does not depend on the model being right."""

import math
from typing import NamedTuple

import numpy as np

from thzcam.readings.noise import noise_of_repeats, robust_sd
from thzcam_calibration.numerics.polishing import FINEST_SCATTER, Solution

_BRIGHT = 1.5  # Times a coding mask's signal. An open reference gives 2 (bucket) to 4.


class Noise(NamedTuple):
    """Standard deviations under a coding mask."""

    likely: float
    at_most: float


def measured_noise(solution: Solution, empty: bool = False) -> Noise | None:
    """From the references and a lock-in's idle channel; None if there are too few.

    The detector adds the same noise to every reading. The source's grows with the signal, so it
    shows best under the open reference, and never in the idle channel. It is that of the
    target's readings, or of the `empty` beam's.
    """
    measurement, dim, bright, brightness = solution.model.measurement, [], [], []
    for kept in measurement.readings.references(solution.kept & (measurement.empty == empty)):
        if len(deviations := solution.residuals[kept]) > 1:
            if (level := measurement.brightness(kept)) > _BRIGHT:
                bright.append(deviations)
                brightness.append(level)
            else:
                dim.append(deviations)
    detector, both = (found and Noise(*found) for found in map(noise_of_repeats, (dim, bright)))
    idle = np.zeros(0) if empty else measurement.across_phase()
    floor = max(robust_sd(idle - np.median(idle)) if len(idle) else 0, FINEST_SCATTER)
    if both and len(idle):
        detector = Noise(floor, floor * (1 + 3 / math.sqrt(len(idle))))
    if both and detector:
        share = min(brightness) ** -2
        variances = (1 - share) * np.square(detector) + share * np.square(both)
        return Noise(*np.maximum(np.sqrt(variances), floor).tolist())
    either = detector or both
    return either and Noise(max(either.likely, floor), max(either.at_most, floor))
