"""`solve`: phase retrieval with any matrix."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thzcam.errors import InputError, require_choice
from thzcam.retrieval.methods import METHODS
from thzcam.retrieval.published.drgd import generative_start
from thzcam.retrieval.published.flows import truncated_wirtinger_flow, wirtinger_flow
from thzcam.retrieval.published.kaczmarz import kaczmarz
from thzcam.retrieval.published.options import checked_options, taken_by
from thzcam.retrieval.published.problem import MatrixProblem, Vector, checked_vector
from thzcam.retrieval.published.starts import random_start, spectral_start
from thzcam.storage.files import StrPath
from thzcam.validation import Count, Whole, checked

_Step = Callable[..., Vector]
_STARTS: dict[str, _Step] = {
    "random": random_start,
    "spectral": spectral_start,
    "generative": generative_start,
}
# Each classical solver, and the preprocessing of the spectral start that it was published with.
_SOLVERS: dict[str, tuple[_Step, str]] = {
    "wf": (wirtinger_flow, "identity"),
    "twf": (truncated_wirtinger_flow, "truncation"),
    "rk": (kaczmarz, "truncation"),
}


@checked("matrix", "intensities", "start", "background", "options")
def solve(
    matrix: ArrayLike,
    intensities: ArrayLike,
    method: str = "twf",
    *,
    shape: tuple[Count, Count] | None = None,
    prior: StrPath | None = None,
    seed: Whole = 0,
    real: bool | None = None,
    start: str | ArrayLike | None = None,
    background: ArrayLike | None = None,
    **options: Any,
) -> Vector:
    """Find the vector x for which intensities = |matrix @ x + background|² + noise.

    Without a background or a prior, x is known only up to a global phase, or sign if it is `real`.
    By default it is real if a prior is used, and then an image of `shape` (or a square one) with
    values of 0 to 1. `start` is for wf, twf and rk: "spectral", "random", "generative" or a vector.
    The matrix sets the precision: complex64 is twice as fast, and good to about 1e-6.
    """
    require_choice("method", method, METHODS)
    published, own_start, solver, _ = METHODS[method]
    if start is not None and (own_start or not published):
        raise InputError(f"{method} has a start of its own. Give start= only to wf, twf or rk.")
    start = own_start or ("spectral" if start is None else start)
    is_image = not published or (isinstance(start, str) and start == "generative")
    real = is_image if real is None else real
    problem = MatrixProblem.checked(matrix, intensities, background, real)
    if is_image or shape is not None:
        shape = _checked_shape(shape, problem.unknowns)

    if not published:
        from thzcam.retrieval.any_matrix import solve_with_image_prior

        checked_options(method, options)
        if not problem.real:
            raise InputError(f"With a matrix, {method} finds only real images. Use twf or rk.")
        assert shape is not None
        known = None if background is None else problem.background
        return solve_with_image_prior(
            problem.matrix, problem.intensities, shape, method, prior, seed, known
        )

    begin = _start_step(start)
    refine, preprocessing = _SOLVERS[solver] if solver else (_keep, "noiseless")
    options = checked_options(method, options, begin, refine)
    # A stream of its own: from the seed's first one, the caller may have drawn the signal itself.
    [rng] = np.random.default_rng(seed).spawn(1)
    settings = {
        "rng": rng,
        "shape": shape,
        "prior": prior,
        "preprocessing": preprocessing,
    } | options
    x = begin(problem, **taken_by(begin, settings)).astype(float if problem.real else complex)
    return refine(problem, x, **taken_by(refine, settings))


def _start_step(start: str | ArrayLike) -> _Step:
    if not isinstance(start, str):
        return lambda problem: checked_vector("start", start, problem.unknowns, problem.real)
    require_choice("start", start, _STARTS)
    return _STARTS[start]


def _keep(problem: MatrixProblem, x: Vector) -> Vector:
    return x


def _checked_shape(shape: tuple[int, int] | None, unknowns: int) -> tuple[int, int]:
    shape = shape or (math.isqrt(unknowns), math.isqrt(unknowns))
    if math.prod(shape) == unknowns:
        return shape
    raise InputError(
        f"Give shape=(rows, cols) of an image with {unknowns} pixels, one for each column of the "
        "matrix."
    )
