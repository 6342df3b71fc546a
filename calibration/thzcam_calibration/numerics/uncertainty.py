"""How much of the residual is noise, and what that and the rest do to the fitted values.

Noise averages out over the readings, but an error of the model does not: a ripple on the beam
moves the fit as far after 4,000 masks as after 400. So the two are told apart and added.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from thzcam.control import checkpoint
from thzcam.optics.parameters import Array, Parameters, Space
from thzcam_calibration.numerics.noise import measured_noise
from thzcam_calibration.numerics.polishing import Solution
from thzcam_calibration.numerics.sizing import likeliest_sizes
from thzcam_calibration.numerics.space import standard_errors

_RIPPLE_ORDERS = 7  # Their 98 weights are few enough for a usual run to tell from noise.
_RIPPLE_EVIDENCE = 5.0  # Twice the gain in log-likelihood that counts as seeing a ripple.
_RIVAL_CHI2 = 12.0  # Within 3.5 standard deviations of the best.
_MISFIT_MODES = 25  # What is neither noise nor ripple is assumed to have this many shapes.


@dataclass(frozen=True)
class Uncertainty:
    """In the units of `Measurement.signal`."""

    errors: Parameters
    gain_error: float
    offset_error: float
    scatter: float  # The standard deviation of the residuals.
    noise: float
    noise_is_measured: bool  # Rather than inferred from the residuals alone.


def assess(
    solution: Solution, minima: list[Solution], refined: Solution, space: Space
) -> Uncertainty:
    """`minima` are on the camera's own grid. `solution` extends the first, once `refined`."""
    kept = solution.kept
    slopes, columns = solution.all_slopes(space)[kept], solution.columns[kept]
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
    # The empty beam is weighted to scatter like the target, and would only dilute its misfit.
    own = ~solution.model.measurement.empty[kept]
    evidence, white, ripple = likeliest_sizes(
        residuals[own], (ripples - design @ moves)[own], freedom * float(own.mean())
    )
    if evidence <= _RIPPLE_EVIDENCE:
        white, ripple = float(scatter), 0.0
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
    by_grid = (space.vector(refined.parameters) - space.vector(minima[0].parameters)) / 2
    with_grid = np.hypot(deviations[: len(by_grid)], by_grid)
    return Uncertainty(
        standard_errors(space, np.maximum(with_grid, _ambiguity(minima, space))),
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
    fading = 1 / np.hypot(2, np.arange(_RIPPLE_ORDERS))
    slopes = solution.ripple_slopes(_RIPPLE_ORDERS) * np.outer(fading, fading)
    changes = slopes.reshape(len(slopes), -1).view(float)
    # Runs at other stand-offs see other errors of the target and the detector.
    apart = block_diag(*(changes[part] for part in solution.model.measurement.readings.parts))
    return np.hstack([changes, apart])
