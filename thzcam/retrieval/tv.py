"""Total variation with no learned prior: accelerated proximal steps on a whitened misfit."""

import math
from dataclasses import dataclass

import numpy as np

from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import TINY, Jacobian, Problem
from thzcam.retrieval.tv_denoising import denoise, new_dual, total_variation
from thzcam.retrieval.whitening import Spectrum

STEPS = 26
_STEP_SIZE, _MOMENTUM, _LEADING_WEIGHT = 0.68, 0.93, 0.35
# The penalty follows the misfit, and so the noise, but keeps above a share of the readings'
# contrast. That share rises: the first steps fit the readings, and the last ones clean up.
_PENALTY_PER_MISFIT, _PENALTY_PER_CONTRAST = 0.55, (0.02, 0.1)
_DARKNESS = 0.6  # The weight of an L1 penalty beside that of the total variation.
_MAX_DARKENING = 0.08  # In a step, over the mean level: readings that fit badly must not go black.
_REAL_TANGENTS = np.ones((1, 1, 1, 1), np.float32)
_COMPLEX_TANGENTS = np.array([1, 1j], np.complex64).reshape(1, 2, 1, 1)


@dataclass(frozen=True)
class TvFit:
    scene: Array
    cost: float  # Misfit plus complexity: of two models of the same readings, the better has less.


def solve_tv(
    problem: Problem,
    *,
    is_complex: bool = False,
    ceiling: float = math.inf,
    start: Array | None = None,
    steps: int = STEPS,
) -> TvFit:
    """A scene with values from 0 to `ceiling`, or a complex one."""
    tangents = _COMPLEX_TANGENTS if is_complex else _REAL_TANGENTS
    flat = np.zeros((1 + is_complex, *problem.operator.shape), np.float32)
    flat[0] = level = min(problem.flat_level, ceiling)
    jacobian = Jacobian(problem, problem.flat_fields(level), tangents)
    spectrum = Spectrum.of(problem, problem.flat_fields(level + 0.01), tangents)
    factors = np.minimum(1, _LEADING_WEIGHT * spectrum.rest_edge / spectrum.values)
    step = _STEP_SIZE / spectrum.rest_edge
    gradient_noise = math.sqrt(spectrum.rest_mean / problem.pixels)  # Under a misfit of size 1.
    weighted = spectrum.scaled(jacobian.misfit, factors)
    flat_misfit = _size(jacobian.misfit, weighted)
    contrast = flat_misfit * (4 * problem.degrees_of_freedom / problem.pixels) ** -0.3
    floor, darkness = (-math.inf, 0.0) if is_complex else (0.0, _DARKNESS)

    maps = ahead = flat if start is None else np.stack([start.real, start.imag][: len(flat)])
    dual, before = new_dual(maps), None
    for share in np.geomspace(*_PENALTY_PER_CONTRAST, steps).tolist():
        if ahead is not flat:
            jacobian = Jacobian(problem, problem.fields(_scene(ahead)[None]), tangents)
            weighted = spectrum.scaled(jacobian.misfit, factors)
        if before is not None:  # The edge of the spectrum is only an estimate.
            moved = ahead - before[0]
            bend = _size(jacobian.misfit - before[1], weighted - before[2]) ** 2
            step = min(step, (float(np.vdot(moved, moved)) + 1e-6) / (bend + 1e-20))
        before = ahead, jacobian.misfit, weighted
        misfit_size = min(_size(jacobian.misfit, weighted), flat_misfit)
        weight = step * gradient_noise * max(_PENALTY_PER_MISFIT * misfit_size, share * contrast)
        noisy = (
            ahead
            + step * jacobian.pull(weighted)[0]
            - min(darkness * weight, _MAX_DARKENING * level)
        )
        previous, maps = maps, denoise(noisy, dual, weight + float(TINY), floor, ceiling)
        ahead = maps + _MOMENTUM * (maps - previous)
    # The penalties darken the whole scene a little, which one factor undoes.
    jacobian = Jacobian(problem, problem.fields(_scene(maps)[None]), tangents)
    brighter = jacobian.push(maps[None])
    excess = float(np.vdot(brighter, jacobian.misfit) / (np.vdot(brighter, brighter) + TINY))
    maps, misfit = (
        np.minimum(maps * max(1 + excess, 0), ceiling),
        jacobian.misfit - excess * brighter,
    )
    complexity = _PENALTY_PER_MISFIT * gradient_noise * total_variation(maps)
    return TvFit(_scene(maps), _size(misfit, spectrum.scaled(misfit, factors)) + complexity)


def _scene(maps: Array) -> Array:
    return np.asarray(maps[0] + 1j * maps[1] if len(maps) == 2 else maps[0])


def _size(misfit: Array, weighted: Array) -> float:
    return math.sqrt(abs(float(np.vdot(misfit, weighted))))
