"""From a film to the frames of a series: image, uncertainty and verdict."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thzcam.imaging.information import error_models
from thzcam.imaging.series.model import Film
from thzcam.imaging.solve.doubt import structure_in_doubt
from thzcam.notes import Note
from thzcam.readings.lockin_phase import Values
from thzcam.results.error_model import ErrorModel
from thzcam.retrieval.operators import Array, MatrixOperator
from thzcam.retrieval.problem import Problem

_NEAREST = 30  # A frame with fewer readings is judged by so many round it.
_SHRINKAGE = 0.1  # The share by which a change's size may be off, through its penalty.
_OPTIMISM = 2.0  # The errors of the courses leave out those of the layers.
_LEVEL_ERROR = 0.015  # Relative, of a large region's mean in the films of benchmarks/series.py.
# The share of the contrast that may stay unforeseen in a frame: of a still scene; of one whose
# model has more freedom to be wrong; and if the frame is also in doubt, or unlike the others.
# Fine, hard edges alone leave up to a third.
_UNEXPLAINED, _UNFOLLOWED, _SUSPECT = 0.8, 0.5, 0.3
_STANDS_OUT = 2.2
_TOO_DOUBTFUL = 0.19  # As for a still image.
POOR_FIT = Note(
    "No moving or changing scene explains the readings well. The sample may move too fast or "
    "bend, the readings may be very noisy, or the optics may not describe the bench.",
    "not-followed",
)
_TOO_FEW = Note(
    "The readings do not determine this scene. Take more masks for each frame, or a slower sample.",
    "too-few-masks",
)


@dataclass(frozen=True, eq=False)
class Frames:
    """In the units of the film."""

    film: Film
    layer_sds: Array
    times: Values
    counts: Array  # Of the readings that belong to each frame.
    error: float  # The rms misfit of readings that the fit had not seen.

    @cached_property
    def images(self) -> Array:
        return self._seen(np.tensordot(self._weights.T, self.film.maps, 1)).clip(min=0)

    @cached_property
    def sds(self) -> Array:
        film, count = self.film, len(self.film.changes)
        variances = np.tensordot(self._weights.T**2, self.layer_sds**2, 1)
        errors = _OPTIMISM * replace(film, steady=False).course_fit().errors(self.times)[1:]
        sizes = errors[:count] ** 2 + (_SHRINKAGE * self._weights[1:]) ** 2
        variances += np.tensordot(sizes.T, film.maps[1:] ** 2, 1)
        if film.path:
            slopes = film.canvas.slopes(film.maps[0])
            variances += np.tensordot(errors[count:].T ** 2, slopes**2, 1)
        return abs(self._seen(np.sqrt(variances)))

    def warnings(self, frame: int) -> list[str]:
        share = self.film.share_of(self._misfits[frame] * self.error)
        doubt = structure_in_doubt(self.images[frame], self.sds[frame])
        rich = self.film.path or self.film.changes
        stands_out = self._misfits[frame] > _STANDS_OUT * np.median(self._misfits)
        if stands_out or (rich and doubt > _TOO_DOUBTFUL / 2):
            limit = _SUSPECT
        else:
            limit = _UNFOLLOWED if rich else _UNEXPLAINED
        if share > limit:
            return [POOR_FIT]
        starved = not self.counts[frame] or self.film.footage.used.sum() < _NEAREST
        return [_TOO_FEW] if doubt > _TOO_DOUBTFUL or starved else []

    def error_model(self, frame: int, gain_error: float) -> ErrorModel:
        """Only the frame's own readings get credit, since the others are in its σ."""
        film, footage, scene = self.film, self.film.footage, self.images[frame]
        own = self._own(frame)
        rows = footage.rows[own].reshape(len(own), -1)
        # What the scene did within the frame is known, and is no misfit.
        operator = MatrixOperator(rows, footage.grid, self._fields[own] - rows @ scene.ravel())
        problem = Problem(operator, film.readings[own], footage.used[own], footage.linear)
        tangents = np.ones((1, 1, 1), np.float32)
        [model] = error_models(problem, scene, tangents, self.sds[frame][None], gain_error)
        # So few readings cannot show what the prior has overruled, so its usual size stands in.
        level_error = float(np.hypot(model.bench_error, _LEVEL_ERROR))
        return replace(model, pull=0 * model.pull, too_dim=0.0, bench_error=level_error)

    @cached_property
    def _weights(self) -> Array:
        return self.film.weights(self.times)

    @cached_property
    def _fields(self) -> Array:
        return np.asarray(self.film.problem().fields(self.film.maps[None])[0])

    @cached_property
    def _misfits(self) -> Values:
        """The rms of each frame over that of all."""
        squares = self.film.compared[0] ** 2
        means = np.array([squares[self._own(frame)].mean() for frame in range(len(self.times))])
        return np.asarray(np.sqrt(means / (squares[self.film.footage.used].mean() + 1e-30)))

    def _own(self, frame: int) -> Array:
        used = np.flatnonzero(self.film.footage.used)
        apart = abs(self.film.footage.times[used] - self.times[frame])
        return np.asarray(used[np.argsort(apart)[: max(self.counts[frame], _NEAREST)]])

    def _seen(self, canvases: Array) -> Array:
        return self.film.canvas.views(canvases, self.film.poses(self.times))
