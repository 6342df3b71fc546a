"""From the readings to the best parameters: search, polish the best starts, refine the grid."""

from dataclasses import replace

import numpy as np

from thzcam.control import checkpoint
from thzcam.optics.parameters import Array, Parameters, Space
from thzcam.readings.noise import robust_sd
from thzcam_calibration.numerics.model import Model
from thzcam_calibration.numerics.polishing import Solution, polish
from thzcam_calibration.numerics.search import plausible, sketch, standoffs_mm, starts

STAGES = 6
_STARTS = 3  # Of the sketch's peaks. Each costs a polish, and the right one is nearly always first.
_FINEST_SIDE = 400  # Of the last polish's plane: it bounds the time, and admits 128 pixels x 3.
# A scatter above this share of the readings' own calls for a wider search. The right target leaves
# about 0.04 on the simulator.
_CLOSE_ENOUGH = 0.15


def solve(model: Model, space: Space) -> list[Solution]:
    """The minima on the camera's grid, best first. It takes the first three of the `STAGES`."""
    sketched = sketch(model.measurement)
    found = starts(model, space, sketched)
    checkpoint((1, STAGES))
    minima = _minima(model, space, [start.parameters for start in found[:_STARTS]])
    checkpoint((2, STAGES))
    if unexplained(minima[0]) > _CLOSE_ENOUGH:
        others = [replace(model, target=target) for target in model.target.reoriented()]
        leads = [(starts(other, space, sketched, stride=2)[0], other) for other in others]
        lead, other = max(leads, key=lambda pair: pair[0].match, default=(found[0], model))
        if lead.match > found[0].match:
            turned = _minima(other, space, [lead.parameters])
            if _cost(turned[0]) < 0.8 * _cost(minima[0]):
                minima = turned
    checkpoint((3, STAGES))
    return minima


def refine(solution: Solution, space: Space) -> Solution:
    """On the camera's own grid, the error of the model can be twice the noise."""
    plane = solution.model.transfer(solution.parameters).plane
    model = replace(solution.model, refinement=3 if 3 * max(plane) <= _FINEST_SIDE else 1)
    solution = Solution.at(model, solution.parameters, solution.kept)
    for _ in range(3):
        before, solution = solution, polish(solution, space, steps=8, tolerance=0.5)
        if np.array_equal(solution.kept, before.kept):
            break
    return solution


def scan(solution: Solution, space: Space) -> tuple[Array, Array]:
    """The scatter against the stand-off, with the other parameters held."""
    best_mm, coarse = solution.parameters.standoff_mm, replace(solution.model, refinement=1)
    near_mm = best_mm * np.array([0.975, 0.99, 1.0, 1.01, 1.025])
    places_mm = np.union1d(standoffs_mm(space), near_mm)
    trials = [solution.parameters._replace(standoff_mm=float(place)) for place in places_mm]
    intensities = coarse.intensities(trials).T
    intensities += solution.intensities - intensities[places_mm == best_mm]  # The grid's error.
    scatters = [
        Solution(coarse, trial, solution.kept, these).scatter
        for trial, these in zip(trials, intensities, strict=True)
    ]
    return places_mm, np.array(scatters)


def variation(solution: Solution) -> float:
    """How much the target's readings vary from one coding mask to the next."""
    measurement = solution.model.measurement
    chosen = solution.kept & measurement.readings.coding
    parts = measurement.readings.parts[: len(measurement.targets)]
    variances = [np.var(measurement.signal[part][chosen[part]]) for part in parts]
    return float(np.sqrt(np.mean(variances)))


def unexplained(solution: Solution) -> float:
    return solution.scatter / max(variation(solution), solution.scatter)


def _minima(model: Model, space: Space, trials: list[Parameters]) -> list[Solution]:
    # To first order, a wavefront and its mirror image give the same readings.
    best, entered = trials[0], space.entered
    wavefront = ("tilt_down_deg", "tilt_across_deg", "curvature_per_mm")
    twin = best._replace(**{name: -getattr(best, name) for name in wavefront})
    plain = best._replace(**{name: getattr(entered, name) for name in wavefront})
    kept = plausible(model.measurement)
    begun = [
        polish(Solution.at(model, trial, kept).without_spikes(), space, steps=5, tolerance=4)
        for trial in dict.fromkeys([*trials, twin, plain])
    ]
    begun.sort(key=_cost)
    minima: list[Solution] = []
    for solution in begun:
        # Go on with those that may yet win, and are not on the way to a minimum that is known.
        known = any(_same_minimum(solution, minimum, space) for minimum in minima)
        if not minima or (_cost(solution) < 2 * _cost(minima[0]) and not known):
            minima.append(polish(solution, space, steps=15, tolerance=1))
    return sorted(minima, key=_cost)


def _cost(solution: Solution) -> float:
    """A scatter that is fair between solutions that left out different readings."""
    residuals = solution.residuals[solution.model.measurement.readings.usable]
    return float(np.sqrt(np.mean(np.minimum(abs(residuals), 3 * robust_sd(residuals)) ** 2)))


def _same_minimum(one: Solution, other: Solution, space: Space) -> bool:
    apart = Parameters(*abs(np.subtract(one.parameters, other.parameters)))
    spreads = Parameters(*space.spreads)
    tilted_deg = max(apart.tilt_down_deg, apart.tilt_across_deg)
    return apart.standoff_mm <= 0.01 * spreads.standoff_mm and (
        tilted_deg <= 0.05 * spreads.tilt_down_deg
    )
