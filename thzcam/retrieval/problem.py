"""A scene's misfit to the readings, and its linearisation."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from thzcam.retrieval.operators import Array, Operator

TINY = np.float32(1e-20)
_LEVEL_STEPS = 4  # Of Gauss and Newton, which then change the level by under a per cent.


@dataclass(frozen=True, eq=False)
class Problem:
    """Readings = |A x + background|² + noise, or the real part of that field if `linear`.

    The readings should be of such a size that the scene's values are of the order of 1.
    """

    operator: Operator
    readings: Array
    used: NDArray[np.bool_]  # The other readings have no say, but must be finite.
    linear: bool = False
    nuisance: Array | None = None  # (terms, count): any mixture of these may add to the readings.
    least_noise: float = 0.0  # Of a reading. A scene can follow a few readings, noise and all.

    @property
    def pixels(self) -> int:
        return math.prod(self.operator.shape)

    @cached_property
    def degrees_of_freedom(self) -> int:
        return max(1, int(self.used.sum()) - len(self._nuisance_basis))

    @cached_property
    def amplitudes(self) -> Array:
        return np.asarray(np.sqrt(self.readings.clip(min=0)), np.float32)

    @cached_property
    def reading_scale(self) -> Array:
        """The change of each reading that counts as a unit of misfit."""
        if self.linear:
            return np.ones(len(self.used), np.float32)
        return np.asarray(2 * np.maximum(self.amplitudes, self._dim_amplitude))

    @cached_property
    def least_variance(self) -> float:
        """Of a misfit."""
        return float(np.mean((self.least_noise / self.reading_scale[self.used]) ** 2))

    def fields(self, scenes: Array) -> Array:
        return np.asarray(self.operator.forward(scenes) + self.operator.background)

    def predict(self, scene: Array) -> Array:
        """The noise-free readings of one scene."""
        fields: Array = self.fields(scene[None])[0]
        return fields.real if self.linear else abs(fields) ** 2

    def compare(self, fields: Array) -> tuple[Array, Array]:
        """The misfit of every reading, and the factor that takes a change of field to its change.

        Bright readings are compared as amplitudes, which is nearly linear. Dim ones are compared
        as intensities, whose noise is even and may make them negative.
        """
        if self.linear:
            return self._single - fields.real, np.ones(fields.shape, np.float32)
        fields = fields + self._faint_light
        sizes = abs(fields)
        scale = np.maximum(self.amplitudes + sizes, 2 * self._dim_amplitude)
        slopes = fields.conj() / np.maximum(sizes, self._least_size)
        return (self._single - sizes * sizes) / scale, slopes

    def relevant(self, misfit: Array) -> Array:
        """The part of a misfit that the scene has to explain."""
        misfit, basis = misfit * self.used, self._nuisance_basis
        return misfit - misfit @ basis.T @ basis if len(basis) else misfit

    @cached_property
    def flat_level(self) -> float:
        """The transmission of the featureless scene that explains the readings best."""
        response, background, level = self.operator.open_response, self.operator.background, 1.0
        # Without a background the amplitude is linear in the level, and one step is exact.
        for _ in range(_LEVEL_STEPS if background.any() and not self.linear else 1):
            fields = level * response + background
            if self.linear:
                slopes, excess = response.real, self.readings - fields.real
            else:
                slopes = (response * np.sign(fields).conj()).real
                excess = self.amplitudes - abs(fields)
            slopes = slopes * self.used
            level = max(0.0, level + float(excess @ slopes / (slopes @ slopes + TINY)))
        return level

    def flat_fields(self, level: float) -> Array:
        """As `fields` for one featureless scene."""
        return np.asarray(level * self.operator.open_response + self.operator.background)[None]

    @cached_property
    def _least_size(self) -> Array:
        return np.where(self.amplitudes > self._dim_amplitude, TINY, self._dim_amplitude)

    @cached_property
    def _faint_light(self) -> Array:
        """Gives the fields of a black scene a phase, so that a solver can leave it."""
        return np.asarray(np.float32(1e-9) * self.operator.open_response)

    @cached_property
    def _single(self) -> Array:
        return self.readings.astype(np.float32)

    @cached_property
    def _dim_amplitude(self) -> np.float32:
        return np.float32(np.sqrt(np.mean(abs(self.readings[self.used]))) / 2) + TINY

    @cached_property
    def _nuisance_basis(self) -> Array:
        if self.nuisance is None or not len(self.nuisance):
            return np.zeros((0, len(self.used)), np.float32)
        terms = self.nuisance * self.used / self.reading_scale
        terms /= np.linalg.norm(terms, axis=1, keepdims=True) + TINY
        _, strengths, basis = np.linalg.svd(terms, full_matrices=False)
        return np.asarray(basis[strengths > 1e-4], np.float32)


class Jacobian:
    """How the fit to the readings changes with a batch of real maps, (batch, maps, rows, cols).

    `tangents` is the change of the scene with each map, and broadcasts against the maps.
    """

    def __init__(self, problem: Problem, fields: Array, tangents: Array) -> None:
        self.problem, self._tangents = problem, tangents
        misfit, self._slopes = problem.compare(fields)
        self.misfit = problem.relevant(misfit)

    def push(self, maps: Array) -> Array:
        return self.push_fields(self.problem.operator.forward((maps * self._tangents).sum(axis=1)))

    def push_fields(self, fields: Array) -> Array:
        """As `push`, for a change whose fields are known."""
        return self.problem.relevant((fields * self._slopes).real)

    def pull(self, misfit: Array) -> Array:
        """The transpose of `push`, for a misfit that is all relevant."""
        scenes = self.problem.operator.transpose(misfit * self._slopes)
        return np.asarray((scenes[:, None] * self._tangents).real)


def at_best_level(problem: Problem, scene: Array) -> tuple[Array, Array]:
    """The scene times the factor that fits best, and its misfit. Every prior darkens a little."""
    fields = problem.fields(scene[None])
    jacobian = Jacobian(problem, fields, np.ones(1, np.float32))
    brighter = jacobian.push_fields(fields - problem.operator.background)
    excess = float(np.vdot(brighter, jacobian.misfit) / (np.vdot(brighter, brighter) + TINY))
    return scene * max(1 + excess, 0), jacobian.misfit - excess * brighter
