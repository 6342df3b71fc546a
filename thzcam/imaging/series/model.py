"""The one model of a series: layers on a canvas, which moves along a path.

The first layer is always there. Each other is a change, and has a course that says how much of it
there is at each time. With the courses known, every reading is linear in the layers, so the
solvers for a still scene serve as they are: they see the layers as one tall image.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thzcam.imaging.series.canvas import Canvas
from thzcam.imaging.series.courses import Course, CourseFit
from thzcam.imaging.series.footage import Footage, contrast
from thzcam.readings.lockin_phase import Values
from thzcam.retrieval.operators import Array, MatrixOperator, Operator
from thzcam.retrieval.problem import Problem
from thzcam.retrieval.tv import STEPS, solve_tv

# How much each kind of course usually bends at a knot: a path in pixels, the source's level as a
# share, and a change in transmission.
PATH_BEND_PX, LEVEL_BEND, CHANGE_BEND = 0.3, 0.002, 0.002
_NOISE_IN_FIT = 1.25  # A new reading errs by its own noise, and by what the fit took up.
_MAX_LAG, _LAG_RATE_IN_PURSUIT = 0.8, 0.05  # A few beats tell the lag only roughly.
_FAINTEST = 0.2  # An empty beam has no features, and is judged against this share of its own.


class LayerOperator(Operator):
    """Each reading sees the sum of the layers, with the `weights` (layers, count) of its time."""

    def __init__(self, rows: Array, weights: Array, background: Array) -> None:
        count, height, width = rows.shape
        self._matrix, self._weights = rows.reshape(count, -1), weights.astype(np.float32)
        self.shape, self.block_sizes = (len(weights) * height, width), [count]
        self.background = background

    def forward(self, scenes: Array) -> Array:
        seen = scenes.reshape(-1, self._matrix.shape[1]) @ self._matrix.T
        return np.asarray((seen.reshape(-1, *self._weights.shape) * self._weights).sum(axis=1))

    def transpose(self, factors: Array) -> Array:
        shares = (factors[:, None] * self._weights).reshape(-1, len(self._matrix))
        return np.asarray(shares @ self._matrix).reshape(-1, *self.shape)


@dataclass(frozen=True, eq=False)
class Film:
    footage: Footage
    canvas: Canvas
    rows: Array  # Of the footage, moved against the path.
    placed: Array  # The pose by which each was moved.
    level: Course  # By which share the readings are stronger than the layers explain.
    layers: Array | None = None  # (1 + changes, *canvas.shape), once there has been a fit.
    path: tuple[Course, ...] = ()  # The three parts of the pose, or none if the sample stays.
    changes: tuple[Course, ...] = ()
    lag: float = 0.0
    steady: bool = False  # Whether the source is taken to be, so that the level stays as it is.
    in_pursuit: bool = False  # Its fits are then quick and cautious.
    slack_px: float = 0.03  # By how much a row may lag behind the path.
    cost: float = np.inf  # Of the last fit.

    @classmethod
    def still(cls, footage: Footage) -> Self:
        level = Course.flat(footage.times, LEVEL_BEND)
        return cls(footage, Canvas(footage.grid), footage.rows, np.zeros((len(footage), 3)), level)

    @property
    def maps(self) -> Array:
        assert self.layers is not None
        return self.layers

    def poses(self, times: Array) -> Array:
        if not self.path:
            return np.zeros((len(times), 3))
        return np.stack([course(times) for course in self.path], axis=1)

    def apart_px(self, poses: Array, others: Array) -> Array:
        return np.asarray(abs((poses - others) * [1, 1, max(self.footage.grid) / 3]).max(axis=1))

    def weights(self, times: Array) -> Array:
        return np.array([np.ones(len(times)), *(course(times) for course in self.changes)])

    def along(self, path: Sequence[Course], footage: Footage | None = None) -> Self:
        """The same layers on another path, and if need be under other `footage`."""
        footage = self.footage if footage is None else footage
        moved = replace(self, footage=footage, path=tuple(c.over(footage.times) for c in path))
        poses = moved.poses(footage.times)
        canvas = Canvas.under(footage.grid, poses)
        # To move the rows is the dearest step, so those that hardly move stay as they are.
        before = np.searchsorted(self.footage.numbers, footage.numbers).clip(max=len(self.rows) - 1)
        placed = self.placed[before]
        moves_px = self.apart_px(poses, placed)
        stale = (self.footage.numbers[before] != footage.numbers) | (moves_px > self.slack_px)
        placed[stale] = poses[stale]
        return replace(
            moved,
            canvas=canvas,
            rows=canvas.spread(
                footage.rows, poses, self.canvas, self.rows, np.where(stale, -1, before)
            ),
            placed=placed,
            level=self.level.over(footage.times),
            layers=None if self.layers is None else canvas.taking(self.layers, self.canvas),
        )

    @cached_property
    def readings(self) -> Values:
        """With the lag and the level undone."""
        footage = self.footage
        settled = footage.readings - self.lag * footage.previous
        usual = np.convolve(np.pad(settled, 20, "symmetric"), np.full(41, 1 / 41), "valid")
        return np.asarray(
            (usual + (settled - usual) / (1 - self.lag)) / (1 + self.level(footage.times)).clip(0.1)
        )

    def problem(self, weights: Array | None = None, nuisance: Array | None = None) -> Problem:
        footage = self.footage
        weights = self.weights(footage.times) if weights is None else weights
        operator = LayerOperator(self.rows, weights, footage.background)
        return Problem(operator, self.readings, footage.used, footage.linear, nuisance)

    @cached_property
    def compared(self) -> tuple[Array, Array]:
        """The misfit of every reading, and the factor that takes a change of field to it."""
        problem = self.problem()
        misfit, slopes = problem.compare(problem.fields(self.maps[None]))
        return misfit[0], slopes[0]

    @cached_property
    def lingering(self) -> Values:
        """The misfit that a lag leaves."""
        return np.asarray(self.footage.previous / self.problem().reading_scale)

    @cached_property
    def contrast(self) -> float:
        """The rms misfit that a featureless scene would leave."""
        problem = self.problem(np.ones((1, len(self.footage))))
        plain = problem.predict(np.full(self.canvas.shape, problem.flat_level, np.float32))
        both = np.array([contrast(self.readings - plain), _FAINTEST * contrast(plain)])
        return float((both / problem.reading_scale)[:, problem.used].std(axis=1).max()) + 1e-30

    def share_of(self, error: float) -> float:
        """The share of the contrast that an rms `error` on new readings is, beyond their noise."""
        noise = np.mean(self.footage.noise / self.problem().reading_scale)
        return math.sqrt(max(0, error**2 - (_NOISE_IN_FIT * noise) ** 2)) / self.contrast

    @cached_property
    def responses(self) -> Array:
        """How the level, each change and each part of the path alter the fit to each reading."""
        times, (_, slopes), problem = self.footage.times, self.compared, self.problem()
        maps = [*self.maps[1:], *(self.canvas.slopes(self.maps).reshape(-1, *self.canvas.shape))]
        maps = maps if self.path else maps[: len(self.changes)]
        matrix = self.rows.reshape(len(times), -1)
        seen = (np.reshape(maps, (len(maps), matrix.shape[1])) @ matrix.T * slopes).real
        brighter = self.readings / problem.reading_scale / (1 + self.level(times)).clip(0.1)
        responses = [brighter, *seen[: len(self.changes)]]
        if self.path:
            slid = seen[len(self.changes) :].reshape(3, -1, len(times))
            down, across, turn = (slid * self.weights(times)).sum(axis=1)
            shifted = -(across + 1j * down) * np.exp(-1j * self.path[2](times))
            responses += [shifted.imag, shifted.real, turn]
        return np.array(responses)

    def nuisance(self) -> Array:
        """What the next fit of the courses may add, so that the layers take none of it up."""
        times, used, scale = self.footage.times, self.footage.used, self.problem().reading_scale
        brighter = self.readings / scale * used
        free = [] if self.steady else [(self.level, brighter)]
        if self.path and self.layers is not None:
            free += zip(self.path, self.responses[-3:], strict=True)
        patterns = np.vstack([self.lingering, *(c.shares(times) * each for c, each in free)])
        # The overall brightness is the scene's own.
        patterns -= np.outer(patterns @ brighter, brighter) / (brighter @ brighter + 1e-30)
        return np.asarray(patterns * scale)

    def scene_problem(self) -> Problem:
        """For the first layer, with the changes as they are."""
        problem = self.problem(nuisance=self.nuisance())
        changes = np.concatenate([0 * self.maps[:1], self.maps[1:]]) if self.changes else None
        known = self.footage.background if changes is None else problem.fields(changes[None])[0]
        matrix = self.rows.reshape(len(self.rows), -1)
        return replace(problem, operator=MatrixOperator(matrix, self.canvas.shape, known))

    def with_scene(self, scene: Array) -> Self:
        changes = [] if self.layers is None else list(self.layers[1:])
        return replace(self, layers=np.array([scene, *changes], np.float32))

    def with_scene_fitted(self, steps: int = STEPS) -> Self:
        start = None if self.layers is None else self.layers[0].clip(min=0)
        fit = solve_tv(self.scene_problem(), start=start, steps=steps, steep=self.steady)
        return replace(self.with_scene(fit.scene), cost=fit.cost)

    def course_fit(self) -> CourseFit:
        times, used, misfit = self.footage.times, self.footage.used, self.compared[0]
        if self.path:
            misfit = misfit - np.sum(self.responses[-3:] * (self.poses(times) - self.placed).T, 0)
        free = slice(int(self.steady), None)
        courses = [self.level, *self.changes, *self.path][free]
        return CourseFit(
            courses, times[used], self.responses[free, used], misfit[used], not self.in_pursuit
        )

    def with_courses_fitted(self) -> Self:
        """After one step of Gauss and Newton."""
        if self.steady and not (self.changes or self.path):
            return self
        fit, lingering = self.course_fit(), self.lingering[self.footage.used]
        level, *others = [self.level] * self.steady + fit.courses
        more = (1 - self.lag) * (fit.left @ lingering) / (lingering @ lingering + 1e-30)
        lag = self.lag + more * (_LAG_RATE_IN_PURSUIT if self.in_pursuit else 1)
        changes, path = others[: len(self.changes)], others[len(self.changes) :]
        fitted = replace(
            self, level=level, changes=tuple(changes), lag=float(np.clip(lag, -_MAX_LAG, _MAX_LAG))
        )._normalised()
        return fitted.along(path) if path else fitted

    def refined(self, rounds: int, steps: int = STEPS // 2) -> Self:
        film = self
        for _ in range(rounds):
            film = film.with_scene_fitted(steps).with_courses_fitted()
        return film

    def _normalised(self) -> Self:
        """With the mean scene as the first layer, each change at a peak of 1, and no mean level."""
        times, layers, changes = self.footage.times, self.maps.copy(), []
        for layer, course in zip(layers[1:], self.changes, strict=True):
            mean, peak = course(times).mean(), layer.flat[abs(layer).argmax()] or 1.0
            layers[0] += mean * layer
            layer /= peak
            changes.append(replace(course, values=(course.values - mean) * peak))
        brighter = max(1 + self.level(times).mean(), 0.1)
        level = replace(self.level, values=(1 + self.level.values) / brighter - 1)
        layers *= brighter if self.footage.linear else math.sqrt(brighter)
        return replace(self, layers=layers, changes=tuple(changes), level=level)
