"""Total variation with no learned prior: accelerated proximal steps on a whitened misfit."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from thzcam.control import checkpoint
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import TINY, Jacobian, Problem, at_best_level
from thzcam.retrieval.tv_denoising import denoise, new_dual, total_variation
from thzcam.retrieval.whitening import Spectrum

# These were searched for the best SSIM on the scenes of benchmarks/masks.py, which judges a change.
STEPS = 16
_STEP_SIZE, _LEADING_WEIGHT = 1.59, 0.465
# At these steps. The usual count ends in a rush, which a longer run cannot keep up without ringing.
_MARKS, _STRIDES, _MOMENTA = (1, STEPS, 2 * STEPS), (0.85, 1.17, 1.0), (0.79, 1.0, 0.94)
# The penalty follows the misfit, and so the noise, but keeps above a share of the readings'
# contrast. That share rises: the first steps fit the readings, and the last ones clean up.
_PENALTY_PER_MISFIT, _PENALTY_PER_CONTRAST = 0.64, (0.016, 0.092)
_OVER_NOISE = 1.6  # The least misfit that counts, over the known noise.
_DARKNESS = 0.7  # The weight of an L1 penalty beside that of the total variation.
_OPEN_BEAM, _STENCIL = 0.25, 0.55  # Shares of dark pixels. In an open beam it would dig holes.
_MAX_DARKENING = 0.1  # In a step, over the mean level: readings that fit badly must not go black.
_REAL_TANGENTS = np.ones((1, 1, 1, 1), np.float32)
_COMPLEX_TANGENTS = np.array([1, 1j], np.complex64).reshape(1, 2, 1, 1)


@dataclass(frozen=True)
class TvFit:
    scene: Array
    cost: float  # Misfit plus complexity: of two models of the same readings, the better has less.
    steep: bool  # How the misfit was weighted. Costs compare only where this is the same.


class _Metric:
    """Weights a misfit so that no direction is much stronger than the bulk."""

    def __init__(self, problem: Problem, level: float, tangents: Array, steep: bool | None) -> None:
        fields = problem.flat_fields(level + 0.01)  # A black scene's would have no phase.
        self._spectrum = spectrum = Spectrum.of(problem, fields, tangents, steep)
        self._factors = np.minimum(1, _LEADING_WEIGHT * spectrum.rest_edge / spectrum.values)
        self.steep = spectrum.steep
        self.curvature = spectrum.rest_edge
        # How noisy a misfit of size 1 makes the gradient in each pixel.
        self.gradient_noise = math.sqrt(spectrum.rest_mean / problem.pixels)

    def weighted(self, misfit: Array) -> Array:
        return self._spectrum.scaled(misfit, self._factors)

    def size(self, misfit: Array) -> float:
        return _size(misfit, self.weighted(misfit))


def solve_tv(
    problem: Problem,
    *,
    is_complex: bool = False,
    ceiling: float = math.inf,
    start: Array | None = None,
    steps: int = STEPS,
    steep: bool | None = None,
) -> TvFit:
    """A scene with values from 0 to `ceiling`, or a complex one."""
    tangents = _COMPLEX_TANGENTS if is_complex else _REAL_TANGENTS
    floor, darkness = (-math.inf, 0.0) if is_complex else (0.0, _DARKNESS)
    flat = np.zeros((1 + is_complex, *problem.operator.shape), np.float32)
    flat[0] = level = min(problem.flat_level, ceiling)
    metric = _Metric(problem, level, tangents, steep)

    def linearised(maps: Array) -> Jacobian:
        fields = problem.flat_fields(level) if maps is flat else problem.fields(_scene(maps)[None])
        return Jacobian(problem, fields, tangents)

    flat_size = metric.size(linearised(flat).misfit)
    contrast = flat_size * (4 * problem.degrees_of_freedom / problem.pixels) ** -0.3
    least_size = _OVER_NOISE * math.sqrt(problem.least_variance * problem.degrees_of_freedom)
    maps = ahead = flat if start is None else _maps(start, is_complex)
    unit_step, dual, last = _STEP_SIZE / metric.curvature, new_dual(maps), None
    for share, stride, momentum in _schedule(steps):
        checkpoint()
        jacobian = linearised(ahead)
        misfit, weighted = jacobian.misfit, metric.weighted(jacobian.misfit)
        if last is not None:  # The curvature is only an estimate, so check it along the last move.
            moved, bend = ahead - last[0], _size(misfit - last[1], weighted - last[2]) ** 2
            unit_step = min(unit_step, (float(np.vdot(moved, moved)) + 1e-6) / (bend + 1e-20))
        last, step = (ahead, misfit, weighted), stride * unit_step
        noise = _PENALTY_PER_MISFIT * max(min(_size(misfit, weighted), flat_size), least_size)
        weight = step * metric.gradient_noise * max(noise, share * contrast) + float(TINY)
        dark_share = np.count_nonzero(maps < maps.max() / 2) / maps.size
        opaque = min(max((dark_share - _OPEN_BEAM) / (_STENCIL - _OPEN_BEAM), 0), 1)
        darkening = min(darkness * opaque * weight, _MAX_DARKENING * level)
        noisy = ahead + step * jacobian.pull(weighted)[0] - darkening
        previous, maps = maps, denoise(noisy, dual, weight, floor, ceiling)
        ahead = maps + momentum * (maps - previous)

    scene, misfit = at_best_level(problem, _scene(maps))
    maps = np.minimum(_maps(scene, is_complex), ceiling)
    complexity = _PENALTY_PER_MISFIT * metric.gradient_noise * total_variation(maps)
    return TvFit(_scene(maps), metric.size(misfit) + complexity, metric.steep)


@cache
def _schedule(steps: int) -> list[tuple[float, ...]]:
    paces = (np.interp(range(1, steps + 1), _MARKS, each) for each in (_STRIDES, _MOMENTA))
    columns = np.geomspace(*_PENALTY_PER_CONTRAST, steps), *paces
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _maps(scene: Array, is_complex: bool) -> Array:
    return np.stack([scene.real, scene.imag][: 1 + is_complex])


def _scene(maps: Array) -> Array:
    return np.asarray(maps[0] + 1j * maps[1] if len(maps) == 2 else maps[0])


def _size(misfit: Array, weighted: Array) -> float:
    return math.sqrt(abs(float(np.vdot(misfit, weighted))))
