"""The randomized Kaczmarz method (Tan and Vershynin): meet one random reading at a time."""

import numpy as np

from thzcam.control import checkpoint
from thzcam.errors import InputError
from thzcam.retrieval.published.problem import MatrixProblem, Vector
from thzcam.validation import Whole

_ENTRIES_AT_ONCE = 2**28  # About 0.1 s of work, since compiled code cannot be interrupted.


def kaczmarz(
    problem: MatrixProblem,
    x: Vector,
    *,
    rng: np.random.Generator,
    iterations: Whole = 100_000,
    clip: bool = False,
) -> Vector:
    """`clip` keeps a real x within [0, 1] after every step, which the paper does not."""
    from thzcam.retrieval.published.kaczmarz_steps import project  # Loading numba takes a while.

    if clip and not problem.real:
        raise InputError("Only a real signal can be clipped to [0, 1]. Pass real=True as well.")
    matrix, precision = problem.matrix, problem.matrix.real.dtype
    rows = np.stack([matrix.real, matrix.imag], axis=1)
    parts = np.array([x.real] if problem.real else [x.real, x.imag], precision)
    amplitudes = np.sqrt(problem.intensities.clip(min=0))
    usable = np.flatnonzero(problem.row_powers)
    at_once = _ENTRIES_AT_ONCE // problem.unknowns + 1
    for done in range(0, iterations, at_once):
        checkpoint()
        order = rng.choice(usable, min(at_once, iterations - done))
        project(rows, problem.row_powers, amplitudes, problem.background, order, parts, clip)
    return np.asarray(np.array([1, 1j][: len(parts)], x.dtype) @ parts)
