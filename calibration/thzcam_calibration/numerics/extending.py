"""Adds to a fit what the readings clearly show: ripple on the beam, and a nonlinear detector."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from thzcam.optics.parameters import Array, Space
from thzcam.optics.ripple import MOST_ORDERS, Ripple, envelope
from thzcam_calibration.numerics.polishing import FINEST_SCATTER, Solution, polish
from thzcam_calibration.numerics.sizing import likeliest_sizes
from thzcam_calibration.numerics.space import RESPONSES, with_response

# The orders at which the prior falls to 1/e. The finest can also mimic a badly cut target, so it
# is tried only with the empty beam.
_REACHES = (4.0, 6.0, 8.0)
# Twice the gain in log-likelihood. Noise alone passes 10 once in a thousand fits; the rest is a
# margin for errors of the model: a simulated target's jagged edges passed for a ripple with 30.
_RIPPLE_EVIDENCE, _RESPONSE_EVIDENCE = 60.0, 25.0
# Each round chooses the prior anew, until the noise changes by less than it is known from the
# fewest readings, and the ripple by twice that. Simulated benches take two to four.
_MOST_ROUNDS, _SETTLED = 8, 0.1


class _Choice(NamedTuple):
    """What the readings call for, to first order about one solution."""

    ripple: Ripple
    noises: Array  # Of a reading of the target, and of one of the empty beam if there is one.
    response: str | None  # A parameter to set free.


def extended(solution: Solution, space: Space, roughest: float) -> tuple[Solution, Space]:
    """The fit with as rough a beam and as bent a response as the readings call for.

    It gives up on a beam that goes on calling for the `roughest` ripple, as an rms.
    """
    before = np.inf
    for _ in range(_MOST_ROUNDS):
        choice = _choose(solution, space, roughest)
        measurement = solution.model.measurement.balanced(choice.noises)
        as_it_was = not (choice.ripple or solution.model.ripple or measurement.empty.any())
        steady = math.isclose(choice.ripple.rms, solution.model.ripple.rms, rel_tol=2 * _SETTLED)
        settled = steady and np.all(abs(choice.noises / before - 1) < _SETTLED)
        hopeless = choice.ripple.rms == solution.model.ripple.rms == roughest > 0
        if choice.response:
            space = with_response(space, choice.response, measurement.optics, solution.scale)
        elif as_it_was or settled or hopeless:
            break
        model = replace(solution.model, measurement=measurement, ripple=choice.ripple)
        solution = Solution.at(model, solution.parameters, solution.kept)
        before = float(choice.noises[0])
        solution = polish(solution, space, steps=5, tolerance=2, noise=before)
    return solution, space


def _choose(solution: Solution, space: Space, roughest: float) -> _Choice:
    kept, model = solution.kept, solution.model
    untried = [] if set(RESPONSES) & set(space.names) else RESPONSES
    wider = space
    for name in untried:
        wider = with_response(wider, name, model.optics, solution.scale)
    slopes = dict(zip(wider.names, solution.slopes(wider)[kept].T, strict=True))
    explained = orth(np.column_stack([*(slopes[n] for n in space.names), solution.columns[kept]]))

    def unexplained(values: Array) -> Array:
        return np.asarray(values - explained @ (explained.T @ values))

    orders = min(MOST_ORDERS, max(model.optics.shape))
    by_weight = solution.ripple_slopes(orders)[kept]
    residuals = solution.residuals[kept]
    if model.ripple:
        residuals = residuals + model.ripple.by_vector(by_weight) @ model.ripple.vector
    residuals, freedom = unexplained(residuals), max(1, len(residuals) - explained.shape[1])

    trials = []
    for reach in _REACHES if model.measurement.empty.any() else _REACHES[:-1]:
        shape = model.ripple.under(envelope(orders, reach))
        ripples = unexplained(shape.by_vector(by_weight))
        trials.append((likeliest_sizes(residuals, ripples, freedom), shape, ripples))
    sizes, shape, ripples = max(trials, key=lambda trial: trial[0].evidence)
    rms = min(sizes.ripple, roughest) if sizes.evidence > _RIPPLE_EVIDENCE else 0
    ripples = ripples * rms / sizes.white
    to_weights = np.linalg.solve(ripples.T @ ripples + np.eye(ripples.shape[1]), ripples.T)

    def left_by_ripple(values: Array) -> Array:
        return np.asarray(values - ripples @ (to_weights @ values))

    left = left_by_ripple(residuals)
    freedoms = 1 - np.sum(explained**2, axis=1) - np.sum(ripples * to_weights.T, axis=1)
    groups = model.measurement.empty[kept]
    noises = np.sqrt(np.bincount(groups, left**2) / np.bincount(groups, freedoms).clip(min=1))
    noises = noises.clip(min=FINEST_SCATTER)

    def evidence_for(name: str) -> float:
        slope = unexplained(slopes[name])
        pull, power = slope @ left, slope @ left_by_ripple(slope)
        if name == "compression" and pull < 0:  # No detector does the opposite.
            return 0.0
        return float(pull**2 / (power + noises[0] ** 2) / noises.max() ** 2)

    response = max(untried, key=evidence_for, default=None)
    clear = response and evidence_for(response) > _RESPONSE_EVIDENCE
    ripple = shape.under(shape.spreads, rms, float(noises[0])) if rms else Ripple()
    return _Choice(ripple, noises, response if clear else None)
