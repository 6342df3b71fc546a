"""Measures the beam with the empty beam's readings, or failing that with the target's alone."""

from dataclasses import replace

import numpy as np

from thzcam.optics.parameters import Space
from thzcam_calibration.measurement import Measurement
from thzcam_calibration.numerics.extending import extended
from thzcam_calibration.numerics.noise import measured_noise
from thzcam_calibration.numerics.polishing import Solution
from thzcam_calibration.numerics.search import plausible

# The rms of a ripple that is no longer believed. On the simulator, beams of up to 0.3 come out
# below 0.35, a torn target alone at 0.5, and a wrong target or a holder that is not empty over 0.7.
_ROUGHEST, _ROUGHEST_ALONE = 0.6, 0.4
_MOST_DRIFT = 1.5  # As a factor between the two runs: several times a source's usual warming up.
_MOST_SCATTER = 1.5  # Times the noise, which a run's few references give to about a quarter.


def with_empty_beam(
    smooth: Solution, both: Measurement, space: Space
) -> tuple[Solution, Space] | None:
    """The fit to `both` runs, or None if no one beam explains them."""
    kept = np.r_[smooth.kept, plausible(both)[both.empty]]
    start = Solution.at(replace(smooth.model, measurement=both), smooth.parameters, kept)
    solution, space = extended(start, space, _ROUGHEST)
    of_target, of_empty = (solution.gains[part].mean() for part in (~both.empty, both.empty))
    steady = of_target and 1 / _MOST_DRIFT < of_empty / of_target < _MOST_DRIFT
    return (solution, space) if steady and solution.model.ripple.rms < _ROUGHEST else None


def with_target_alone(smooth: Solution, space: Space) -> tuple[Solution, Space]:
    """A ripple can also mimic a flaw in the target, so it must be mild and leave only noise."""
    solution, wider = extended(smooth, space, _ROUGHEST_ALONE)
    if not (ripple := solution.model.ripple):
        return solution, wider
    noise = measured_noise(solution)
    only_noise = noise is None or ripple.noise < _MOST_SCATTER * noise.likely
    if only_noise and ripple.rms < _ROUGHEST_ALONE:
        return solution, wider
    return extended(smooth, space, roughest=0)
