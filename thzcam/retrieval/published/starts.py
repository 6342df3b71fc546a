"""The starts that need no prior: a random one, and the spectral method."""

from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from thzcam.control import checkpoint
from thzcam.retrieval.published.problem import MatrixProblem, Vector
from thzcam.retrieval.spectral.preprocessing import mean_intensity, preprocess
from thzcam.validation import NotNegative


def random_start(problem: MatrixProblem, *, rng: np.random.Generator) -> Vector:
    return _as_bright_as_readings(problem, _as_signal(problem, _noise(problem, rng)))


def spectral_start(
    problem: MatrixProblem,
    *,
    rng: np.random.Generator,
    preprocessing: str = "noiseless",
    variance: NotNegative | None = None,
    tolerance: NotNegative = 1e-3,
) -> Vector:
    """The top eigenvector of Σ T(y) a aᴴ, to a residual of `tolerance`.

    `variance` is that of the noise, in the readings' own units, for the preprocessing "gaussian".
    """
    weights = preprocess(problem.intensities, preprocessing, variance)
    if not problem.background.any():
        return _top_eigenvector(problem, weights, tolerance, rng)
    # The known field is the column of one more unknown, which is 1 and so sets the phase.
    matrix = np.column_stack([problem.matrix, problem.background.astype(problem.matrix.dtype)])
    x = _top_eigenvector(replace(problem, matrix=matrix), weights, tolerance, rng)
    return np.asarray(x[:-1] / (np.sign(x[-1]) or 1))


def _top_eigenvector(
    problem: MatrixProblem, weights: Vector, tolerance: NotNegative, rng: np.random.Generator
) -> Vector:
    """By Lanczos iteration on the real and imaginary parts, from products with the matrix."""
    weights = weights / (len(weights) * problem.entry_power)

    def times(parts: Vector) -> Vector:
        checkpoint()
        x = _as_signal(problem, parts.ravel())
        # The tolerance is relative to the eigenvalue, which without the shift can be 0.
        return np.asarray(problem.adjoint(weights * problem.forward(x)) + x).view(np.float64)

    parts = _noise(problem, rng)
    if problem.unknowns > 1:
        operator = LinearOperator((len(parts),) * 2, times, dtype=np.float64)
        parts = eigsh(operator, 1, which="LA", v0=parts, tol=tolerance)[1].ravel()
    return _as_bright_as_readings(problem, _as_signal(problem, parts))


def _noise(problem: MatrixProblem, rng: np.random.Generator) -> Vector:
    return rng.standard_normal(problem.unknowns * (1 if problem.real else 2))


def _as_signal(problem: MatrixProblem, parts: Vector) -> Vector:
    return parts if problem.real else parts.view(np.complex128)


def _as_bright_as_readings(problem: MatrixProblem, x: Vector) -> Vector:
    brightness = np.mean(abs(problem.forward(x)) ** 2)
    return np.asarray(x * np.sqrt(mean_intensity(problem.intensities) / (brightness or 1)))
