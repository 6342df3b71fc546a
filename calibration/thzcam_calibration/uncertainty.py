"""How much of the residual is noise, and what that and the rest do to the fitted values.

Noise averages out over the readings, but an error of the model does not: a ripple on the beam
moves the fit as far after 4,000 masks as after 400. So the two are told apart and added.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from thzcam.control import checkpoint
from thzcam.optics.parameters import Array, Parameters, Space
from thzcam_calibration.model import under_masks
from thzcam_calibration.noise import measured_noise
from thzcam_calibration.polishing import FINEST_SCATTER, Solution
from thzcam_calibration.space import standard_errors

_RIPPLE_ORDERS = 7
_RIPPLE_EVIDENCE = 5.0  # Twice the gain in log-likelihood that counts as seeing a ripple.
_RIVAL_CHI2 = 12.0
_MISFIT_MODES = 25  # What is neither noise nor ripple is taken to have this many shapes.


@dataclass(frozen=True)
class Uncertainty:
    """In the units of `Measurement.signal`."""

    errors: Parameters
    gain_error: float
    offset_error: float
    scatter: float  # The standard deviation of the residuals.
    noise: float
    noise_is_measured: bool  # Rather than inferred from the residuals alone.


def assess(solution: Solution, minima: list[Solution], space: Space) -> Uncertainty:
    """`minima` are those on the camera's own grid, of which `solution` refines the first."""
    kept = solution.kept
    slopes, columns = solution.slopes(space)[kept], solution.columns[kept]
    design, count = np.hstack([slopes, columns]), slopes.shape[1]
    prior = np.eye(count, design.shape[1]) * solution.scatter
    estimator = np.linalg.pinv(np.vstack([design, prior]))
    from_readings, from_prior = estimator[:, : len(design)], estimator[:, len(design) :]
    freedom = max(1.0, len(design) - float(np.sum(design.T * from_readings)))
    residuals = solution.residuals[kept]
    scatter = solution.scatter * np.sqrt(len(design) / freedom)

    checkpoint()
    ripples = _ripples(solution)[kept]
    moves = from_readings @ ripples
    white, ripple = _split(residuals, ripples - design @ moves, freedom)
    measured = measured_noise(solution)
    noise = white  # The sharper estimate, unless there is reason to think that it holds misfit too.
    if measured and (white > measured.at_most or scatter > 1.5 * white):
        noise = min(white, measured.likely)
    misfit = max(0.0, white**2 - noise**2) * max(1.0, freedom / _MISFIT_MODES)
    by_prior = np.sum(from_prior**2, axis=1) * solution.scatter**2
    deviations = np.sqrt(
        (noise**2 + misfit) * np.sum(from_readings**2, axis=1)
        + ripple**2 * np.sum(moves**2, axis=1)
        + by_prior
    )
    # The finer grid is a grid too. It leaves well under half of the error that it removed.
    by_grid = (space.vector(solution.parameters) - space.vector(minima[0].parameters)) / 2
    return Uncertainty(
        standard_errors(
            space, np.maximum(np.hypot(deviations[:count], by_grid), _ambiguity(minima, space))
        ),
        gain_error=float(deviations[count + 1]) / solution.scale,
        offset_error=float(deviations[count]),
        scatter=float(scatter),
        noise=noise,
        noise_is_measured=measured is not None,
    )


def _ambiguity(minima: list[Solution], space: Space) -> Array:
    """How far away the minima lie that fit about as well as the best."""
    best = minima[0]
    tied = [
        space.vector(rival.parameters) - space.vector(best.parameters)
        for rival in minima
        if best.kept.sum() * ((rival.scatter / best.scatter) ** 2 - 1) < _RIVAL_CHI2
    ]
    return np.asarray(np.abs(tied).max(axis=0))


def _ripples(solution: Solution) -> Array:
    """What smooth ripples on the beam's amplitude and phase do to the readings."""
    model, parameters = solution.model, solution.parameters
    measurement, orders = model.measurement, np.arange(_RIPPLE_ORDERS)
    down, across = (
        np.cos(np.pi * np.outer(np.arange(side) + 0.5, orders) / side) / np.hypot(2, orders)
        for side in measurement.optics.shape
    )
    shapes = np.einsum("ri,cj->rcij", down, across).reshape(*measurement.optics.shape, -1)
    changes = []
    for run, travel_mm in zip(measurement.runs, measurement.travels_mm, strict=True):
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
