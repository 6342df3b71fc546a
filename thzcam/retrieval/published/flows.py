"""Wirtinger flow (Candès, Li and Soltanolkotabi) and its truncated form (Chen and Candès).

Their fixed steps suit Gaussian matrices and diverge on the camera's, so by default each step is
fitted along the gradient. That is free: the product which it needs also updates the field.
"""

import numpy as np

from thzcam.control import checkpoint
from thzcam.errors import InputError
from thzcam.retrieval.published.problem import MatrixProblem, Vector
from thzcam.validation import NotNegative, Whole

_RAMP_ITERATIONS = 330  # Candès, Li and Soltanolkotabi's τ₀.
_RELAXATION = 0.85  # Steps that end at the very bottom zigzag, and need twice the iterations.


def wirtinger_flow(
    problem: MatrixProblem, x: Vector, *, iterations: Whole = 50, step: NotNegative | None = None
) -> Vector:
    """Descend on ‖y - |field|²‖². `step` is where the published ramp ends: there, 0.2."""
    field, rows = problem.field(x), len(problem.intensities)
    unit_step = 1 / (rows * problem.entry_power**2 * (_power(x).sum() or 1))
    for iteration in range(1, iterations + 1):
        checkpoint()
        misfit = _power(field) - problem.intensities
        descent = -problem.adjoint(misfit * field)
        change = problem.forward(descent)
        if step is None:
            length = _RELAXATION * _best_length(misfit, field, change)
        else:
            length = min(1 - np.exp(-iteration / _RAMP_ITERATIONS), step) * unit_step
        x, field = x + length * descent, _bounded(field + length * change)
    return x


def truncated_wirtinger_flow(
    problem: MatrixProblem,
    x: Vector,
    *,
    iterations: Whole = 200,
    step: NotNegative | None = None,
    lower_bound: NotNegative = 0.3,
    upper_bound: NotNegative = 5.0,
    misfit_bound: NotNegative = 5.0,
) -> Vector:
    """Climb the Poisson likelihood of the readings within bounds. The published `step` is 0.2."""
    if lower_bound >= upper_bound:
        raise InputError(f"lower_bound ({lower_bound}) must be below upper_bound ({upper_bound}).")
    field, rows = problem.field(x), len(problem.intensities)
    known_power = _power(problem.background)
    for _ in range(iterations):
        checkpoint()
        power = _power(field)
        misfit = problem.intensities - power
        expected = problem.row_powers * _power(x).mean() + known_power
        size = np.sqrt(np.divide(power, expected, out=np.zeros(rows), where=expected > 0))
        kept = (lower_bound < size) & (size <= upper_bound)
        kept &= abs(misfit) <= misfit_bound * abs(misfit).mean() * size
        weights = np.divide(1, power, out=np.zeros(rows), where=kept)
        ascent = problem.adjoint(weights * misfit * field)
        change = problem.forward(ascent)
        if step is None:  # Newton's, with the Fisher information as the curvature.
            curvature = 2 * weights @ (field.conj() * change).real ** 2
            length = _RELAXATION * _power(ascent).sum() / (curvature or 1)
        else:
            length = 2 * step / (rows * problem.entry_power)
        x, field = x + length * ascent, _bounded(field + length * change)
    return x


def _best_length(misfit: Vector, field: Vector, change: Vector) -> float:
    """The t at the first minimum downhill of ‖misfit + linear t + square t²‖²."""
    linear, square = 2 * (field.conj() * change).real, _power(change)
    slope = misfit @ linear
    roots = np.roots(
        [2 * square @ square, 3 * linear @ square, linear @ linear + 2 * misfit @ square, slope]
    )
    downhill = roots.real[(roots.imag == 0) & (roots.real * slope < 0)]
    return float(min(downhill, key=abs, default=0))


def _bounded(field: Vector) -> Vector:
    if not _power(field).max() < 1e60:
        raise InputError("The flow diverged. Give a smaller step, or none to have it fitted.")
    return field


def _power(values: Vector) -> Vector:
    return np.asarray(values.real**2 + values.imag**2)
