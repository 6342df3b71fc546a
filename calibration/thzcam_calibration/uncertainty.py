"""How much of the residual is noise, and what that and the rest do to the fitted values.

Noise averages out over the readings, but an error of the model does not: a ripple on the beam
moves the fit as far after 4,000 masks as after 400. So the two are told apart and added.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.stats import chi2

from thzcam_calibration.model import under_masks
from thzcam_calibration.parameters import Array, Parameters, Space
from thzcam_calibration.polishing import FINEST_SCATTER, Solution, robust_sd

_RIPPLE_ORDERS = 7
_RIPPLE_EVIDENCE = 5.0  # Twice the gain in log-likelihood that counts as seeing a ripple.
_MISFIT_MODES = 25  # What is neither noise nor ripple is taken to have this many shapes.


@dataclass(frozen=True)
class Uncertainty:
    """In the units of `Readings.signal`."""

    errors: Parameters
    gain_error: float
    offset_error: float
    scatter: float  # The standard deviation of the residuals.
    noise: float
    noise_is_measured: bool  # Rather than inferred from the residuals alone.


def assess(solution: Solution, space: Space) -> Uncertainty:
    kept = solution.kept
    slopes, columns = solution.slopes(space)[kept], solution.columns[kept]
    design, count = np.hstack([slopes, columns]), slopes.shape[1]
    prior = np.eye(count, design.shape[1]) * solution.scatter
    estimator = np.linalg.pinv(np.vstack([design, prior]))
    from_readings, from_prior = estimator[:, : len(design)], estimator[:, len(design) :]
    freedom = max(1.0, len(design) - float(np.sum(design.T * from_readings)))
    residuals = solution.residuals[kept]
    scatter = solution.scatter * np.sqrt(len(design) / freedom)

    ripples = _ripples(solution)[kept]
    moves = from_readings @ ripples
    white, ripple = _split(residuals, ripples - design @ moves, freedom)
    noise, is_measured = _noise(solution, white)
    misfit = max(0.0, white**2 - noise**2) * max(1.0, freedom / _MISFIT_MODES)
    by_prior = np.sum(from_prior**2, axis=1) * solution.scatter**2
    deviations = np.sqrt(
        (noise**2 + misfit) * np.sum(from_readings**2, axis=1)
        + ripple**2 * np.sum(moves**2, axis=1)
        + by_prior
    )
    return Uncertainty(
        space.errors(deviations[:count]),
        gain_error=float(deviations[count + 1]) / solution.scale,
        offset_error=float(deviations[count]),
        scatter=float(scatter),
        noise=noise,
        noise_is_measured=is_measured,
    )


def _ripples(solution: Solution) -> Array:
    """What smooth ripples on the beam's amplitude and phase do to the readings."""
    model, parameters = solution.model, solution.parameters
    readings, orders = model.readings, np.arange(_RIPPLE_ORDERS)
    down, across = (
        np.cos(np.pi * np.outer(np.arange(side) + 0.5, orders) / side) / np.hypot(2, orders)
        for side in readings.optics.shape
    )
    shapes = np.einsum("ri,cj->rcij", down, across).reshape(*readings.optics.shape, -1)
    changes = []
    for run, travel_mm in zip(readings.runs, readings.travels_mm, strict=True):
        weights, constant = model.weights(parameters, travel_mm)
        sums = under_masks(run.masks, weights[..., None] * shapes)
        if run.optics.detection == "coherent":
            sums *= (sums[:, :1] / shapes[0, 0, 0] + constant).conj()
        changes.append(np.hstack([sums.real, sums.imag]))
    # Runs at other stand-offs see other errors of the target and the detector.
    return solution.as_read(np.hstack([np.concatenate(changes), block_diag(*changes)]))


def _split(residuals: Array, ripples: Array, freedom: float) -> tuple[float, float]:
    """The likeliest sizes of white scatter and of `ripples` in the residuals."""
    powers, directions = np.linalg.eigh(ripples.T @ ripples)
    powers, along = powers.clip(min=0), directions.T @ (ripples.T @ residuals)
    ratios = np.r_[0, np.geomspace(1e-2, 1e6, 81)] / (powers.max() or 1)
    spread = 1 + ratios[:, None] * powers
    left = residuals @ residuals - ratios * np.sum(along**2 / spread, axis=1)
    variances = np.maximum(left / freedom, FINEST_SCATTER**2)
    deviance = freedom * np.log(variances) + np.log(spread).sum(axis=1)
    best = np.argmin(deviance + _RIPPLE_EVIDENCE * (ratios > 0))
    return float(np.sqrt(variances[best])), float(np.sqrt(variances[best] * ratios[best]))


def _noise(solution: Solution, white: float) -> tuple[float, bool]:
    """The white scatter, unless repeated masks and the idle channel show the noise to be less."""
    readings = solution.model.readings
    groups = [solution.residuals[group[solution.kept[group]]] for group in readings.repeats]
    groups = [group - group.mean() for group in groups if len(group) > 1]
    idle = readings.across_phase()
    floor = robust_sd(idle) if len(idle) else FINEST_SCATTER
    # The source's own noise is not in the idle channel, so that alone settles nothing.
    if (freedom := sum(len(group) - 1 for group in groups)) < 2:
        return white, False
    squares = sum(float(group @ group) for group in groups)
    highest = max(np.sqrt(squares / chi2.ppf(0.002, freedom)), 1.2 * floor)
    return (white if white <= highest else max(float(np.sqrt(squares / freedom)), floor)), True
