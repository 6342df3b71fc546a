"""Fits the bench to the sample's own readings: a simple scene leaves the optics little freedom.

Each step solves for the scene, and takes the misfit that is left for an error of the parameters.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.ndimage import laplace

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.correct.least_squares import solve_bounded
from thzcam.imaging.correct.observations import Observations
from thzcam.optics.parameters import Parameters, Space
from thzcam.optics.ripple import Ripple
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import Chosen
from thzcam.retrieval.levels import plateau
from thzcam.retrieval.operators import Array
from thzcam.retrieval.probes import fixed_noise
from thzcam.retrieval.problem import TINY, Problem

Solver = Callable[[Problem, Array], Array]  # Finds the scene anew, from the last one.

_NUDGE = 0.01  # Of finite differences, in spreads: well above single precision, and still linear.
_LONGEST_STEP = 1.5  # In spreads.
_OVERSHOT = 1.02  # A cost rises by this much through the solver's own roughness.
_TV_BIAS = 0.03  # What a search gains on a right bench, beyond chance.
# On a right bench, no small move lowers the cost below the first less the second over the root of
# the readings.
_SUSPECT, _SUSPECT_BY_CHANCE = 0.985, 0.6
_MOMENTUM = 0.5  # Which doubles the pace along what the scene takes up more of.
_BIAS = 1.5  # The misfit is not all noise: 1.5 to 4 times its size give the same images.
_LEARNED_BIAS = 2.5  # Less keeps parameters that are false, and more drops ones that are true.
# How far a solver's scene is off in ways that mimic the optics: in scale, floor and sharpness.
_SCALE_SD, _FLOOR_SD, _SHARPNESS_SD = 10.0, 0.03, 0.05


class Critic(Protocol):
    """Knows real scenes better than the quick fit does."""

    def solve(self, problem: Problem, scene: Array) -> Array: ...

    def scene(self, corrected: Corrected) -> Array: ...

    def expected_ssim(self, corrected: Corrected) -> float: ...

    def is_convinced(self, corrected: Corrected) -> bool:
        """Whether the image is so clearly right that no other bench could add much."""

    def may_be_blurred(self, corrected: Corrected) -> bool:
        """Whether the image is soft, and has readings enough to show a blur."""

    def can_draw(self, corrected: Corrected) -> bool:
        """Whether a scene of a kind that it knows explains the readings."""


class Step(NamedTuple):
    change: Values  # Of the vector, and then of the ripple's.
    covariance: Values  # Of the vector.
    ripple_chi2: float  # What the ripple alone would gain, for each direction that is seen.

    def chi2(self, groups: Iterable[Chosen]) -> Iterator[float]:
        """What each group of parameters would gain if it alone were free: Rao's score test."""
        precision = np.linalg.pinv(self.covariance, hermitian=True)
        slope = precision @ self.change[: len(precision)]
        for group in groups:
            block = precision[np.ix_(group, group)]
            yield float(slope[group] @ np.linalg.lstsq(block, slope[group])[0])


@dataclass(frozen=True, eq=False)
class BenchFit:
    """One point of the search: the readings under the parameters `vector` of `space`."""

    corrected: Corrected
    space: Space
    vector: Values
    unseen: float  # The scene takes up part of an error: this is the whole, over the misfit left.
    solved: Array | None = None  # By another solver than the quick fit's.
    last_step: Values | float = 0.0
    held: tuple[str, ...] = ()  # Parameters that steps leave alone.
    ripple: Ripple = field(default_factory=Ripple)

    @property
    def scene(self) -> Array:
        return self.corrected.quick.scene if self.solved is None else self.solved

    @property
    def parameters(self) -> Parameters:
        return self.space.parameters(self.vector)

    @property
    def cost(self) -> float:
        return self.corrected.quick.cost

    @property
    def score(self) -> float:
        return self.corrected.quick.score

    @property
    def is_free(self) -> bool:
        return bool(self.space.names or self.ripple)

    @property
    def is_blurred(self) -> bool:
        return "blur_mm2" in self.space.names and self.parameters.blur_mm2 > 0

    @property
    def may_hide_gap(self) -> bool:
        """A gap changes a real scene only in second order, so no linear test can rule it out."""
        return "standoff_mm" in self.space.names and not self.parameters.standoff_mm

    def beats(self, other: Self) -> bool:
        return self.corrected.quick.beats(other.corrected.quick, _TV_BIAS)

    def undercuts(self, other: Self) -> bool:
        """Whether it costs less than any small move would on a right bench: a hint, not a proof."""
        share = _SUSPECT - _SUSPECT_BY_CHANCE / math.sqrt(other.corrected.count)
        return self.cost < share * other.cost

    def at(self, vector: Values, solver: Solver | None = None) -> Self:
        vector, scene = vector.clip(*self.space.bounds), self.scene
        observations = self.corrected.observations
        if self.ripple:
            observations = observations.with_ripple(self.ripple)
        corrected = self.corrected.on(observations.under(self.space.parameters(vector), scene))
        solved = solver(corrected.quick.problem, scene) if solver else None
        return replace(self, corrected=corrected, vector=vector, solved=solved, last_step=0.0)

    def within(self, wider: Space) -> Self:
        return replace(self, space=wider, vector=wider.vector(self.parameters))

    def along(self, name: str, values: Values) -> list[Self]:
        """With each of these values of one parameter, if that is free."""
        vectors = (self.space.vector(self.parameters._replace(**{name: v})) for v in values)
        return list(map(self.at, vectors)) if name in self.space.names else []

    def descended(self, steps: int, solver: Solver | None = None) -> Self:
        fit = self
        for _ in range(steps):
            fit = fit._stepped(solver) if solver else fit._quickly_stepped
        return fit

    @cached_property
    def _quickly_stepped(self) -> Self:
        return self._stepped(None)

    def _stepped(self, solver: Solver | None) -> Self:
        fit = self.brightened()
        moved = fit._moved(fit.step.change + _MOMENTUM * fit.last_step, solver)
        if not solver and moved.cost > _OVERSHOT * fit.cost:
            return fit._moved(fit.step.change / 3, None)
        return moved

    def _moved(self, change: Values, solver: Solver | None) -> Self:
        of_vector, of_ripple = np.split(change, [len(self.vector)])
        rippled = replace(self, ripple=self.ripple.at(self.ripple.vector + of_ripple))
        moved = rippled.at(self.vector + of_vector, solver)
        return replace(moved, last_step=np.r_[moved.vector - self.vector, of_ripple])

    def brightened(self) -> Self:
        """With an unknown gain, make the brightest area 1: it reflects no echo."""
        corrected = self.corrected
        level = plateau(abs(self.scene))
        if corrected.observations.absolute or not level or abs(level - 1) < 0.03:
            return self
        factor = level ** -(1 if corrected.quick.problem.linear else 2)
        rescaled = corrected.on(corrected.observations.rescaled(factor))
        return replace(self, corrected=rescaled, solved=self.scene / np.float32(level))

    @cached_property
    def step(self) -> Step:
        problem, scene = self.corrected.quick.problem, self.scene
        readings = self.corrected.observations.readings
        # The solvers' own softness hides the slope of a blur.
        moving = ~np.isin(self.space.names, ("blur_mm2", *self.held))
        predicted, count = problem.predict(scene), int(moving.sum())
        flaws = (_FLOOR_SD * scene.mean(), _SHARPNESS_SD * laplace(scene))
        of_scene = [_SCALE_SD * predicted, *(problem.predict(scene + f) - predicted for f in flaws)]
        weights = 1 / (problem.reading_scale * readings.traits.grain)
        misfit = problem.relevant((problem.readings - predicted) * weights)
        misfit = np.where(readings.coding, self.unseen, 1) * misfit
        slopes = np.vstack([self._slopes(moving), of_scene, self._ripple_slopes()])
        bias = _BIAS if self.solved is None else _LEARNED_BIAS
        noise = bias * np.linalg.norm(misfit) / np.sqrt(problem.degrees_of_freedom) + TINY
        pull, lowest, highest = (
            np.r_[(place - self.vector)[moving], [rest] * len(of_scene)]
            for place, rest in zip((self.space.origin, *self.space.bounds), (0, -1, 1), strict=True)
        )
        bounds = lowest.clip(min=-_LONGEST_STEP), highest.clip(max=_LONGEST_STEP)
        columns = problem.relevant(slopes * weights) / noise
        found = solve_bounded(columns, misfit / noise, np.r_[pull, -self.ripple.vector], bounds)
        spread_out = np.eye(len(moving))[:, moving]
        return Step(
            np.r_[spread_out @ found.bounded[:count], found.free],
            spread_out @ found.covariance[:count, :count] @ spread_out.T,
            bias**2 * found.free_chi2,
        )

    def _ripple_slopes(self) -> Values:
        problem, scene = self.corrected.quick.problem, self.scene
        if not self.ripple:
            return np.zeros((0, len(problem.used)))
        changes = self.corrected.observations.ripple_fields(scene, len(self.ripple.spreads))
        slopes = 2 * changes.conj() * problem.fields(scene[None])[0]
        return self.ripple.by_vector(np.moveaxis(slopes, -1, 0)).T

    def _slopes(self, moving: Chosen) -> Values:
        """What each parameter adds to the readings, at a gain that keeps their sensitivity.

        Optics that merely pass more would otherwise win, by allowing a fainter, simpler scene.
        """
        scene, observations = self.scene, self.corrected.observations
        if not moving.any():
            return np.zeros((0, len(observations)))
        coding = self.corrected.used & observations.readings.coding
        grain = fixed_noise(*scene.shape)
        scenes = np.stack([scene, scene + np.float32(0.05 * abs(scene).max()) * grain])
        here = observations.under(self.parameters, scene)
        predicted = _intensities(here, scenes)
        read, changes = here.as_read(here.flipped(predicted)), []
        for nudged in self.vector + _NUDGE * np.eye(len(moving))[moving]:
            there = here.under(self.space.parameters(nudged), scene)
            changes.append(_intensities(there, scenes) - there.flipped(there.as_signal(read)))
        slopes = np.reshape(changes, (-1, *predicted.shape)) / _NUDGE
        response = predicted[1] - predicted[0]
        response = (response - response[coding].mean()) * coding
        gains = (slopes[:, 1] - slopes[:, 0]) @ response / (response @ response + TINY)
        return np.asarray(slopes[:, 0] - np.outer(gains, predicted[0]))


def _intensities(observations: Observations, scenes: Array) -> Values:
    operator = observations.operator
    fields = (operator.forward(scenes) + operator.background).astype(complex)
    return np.asarray(fields.real if observations.linear else abs(fields) ** 2)
