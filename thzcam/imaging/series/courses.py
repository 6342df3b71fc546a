"""Quantities that vary in time, as broken lines, and their fit to the readings.

Time is counted in beats: stretches with enough readings to place a known part.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import cho_solve_banded, cholesky_banded

from thzcam.readings.noise import robust_sd
from thzcam.retrieval.operators import Array

_LOOSENING = (30, 10, 3, 1, 1)  # Of the prior, round by round, so that a step can find its place.
_CAUTION = 2.0  # A scene that rests on few readings errs more than its misfit shows.
_FASTEST = 10.0  # Times the usual bend: a greater step is a jump, and does not go on.
# A bound on each step, where nothing else holds a knot: times the usual bend, and at the least.
_FREE, _LEAST_FREE = 10.0, 0.4


@dataclass(frozen=True, eq=False)
class Course:
    """Straight between its knots. It usually bends by `bend` at each, but may also jump."""

    knots: Array  # Evenly spaced, and at least three.
    values: Array
    bend: float

    @classmethod
    def flat(cls, times: Array, bend: float, per_beat: int = 1) -> Self:
        first = math.floor(times.min() * per_beat)
        knots = np.arange(first, max(math.ceil(times.max() * per_beat), first + 2) + 1) / per_beat
        return cls(knots, np.zeros(len(knots)), bend)

    def __call__(self, times: Array) -> Array:
        return np.asarray(np.interp(times, self.knots, self.values))

    def over(self, times: Array, known: Array | None = None) -> Self:
        """With the knots that `times` need. Past the `known` times it goes on at its last speed."""
        knots = Course.flat(times, self.bend, round(1 / (self.knots[1] - self.knots[0]))).knots
        if known is None:
            return replace(self, knots=knots, values=self(knots))
        # The last knot may rest on a few readings, so the speed is taken well inside.
        ends = knots.clip(known[0], known[-1])
        speeds = self(ends) - self(ends - np.sign(knots - ends))
        beyond = speeds.clip(-_FASTEST * self.bend, _FASTEST * self.bend) * abs(knots - ends)
        return replace(self, knots=knots, values=self(ends) + beyond)

    def neighbours(self, times: Array) -> tuple[Array, Array]:
        """The two knots round each time, and how much each adds, both (times, 2)."""
        places = np.interp(times, self.knots, np.arange(len(self.knots)))[:, None]
        pairs = np.minimum(places.astype(int), len(self.knots) - 2) + np.arange(2)
        return pairs, 1 - abs(places - pairs)

    def shares(self, times: Array) -> Array:
        """How much each knot adds at each time, (knots, times)."""
        (pairs, shares), table = self.neighbours(times), np.zeros((len(self.knots), len(times)))
        np.put_along_axis(table, pairs.T, shares.T, axis=0)
        return table


class _Rows(NamedTuple):
    """A matrix whose rows have a few entries each, which lie close together."""

    columns: Array
    entries: Array

    def times(self, vector: Array) -> Array:
        return np.asarray((self.entries * vector[self.columns]).sum(axis=1))

    def back(self, vector: Array, size: int) -> Array:
        return np.bincount(self.columns.ravel(), (self.entries * vector[:, None]).ravel(), size)

    def gram(self, weights: Array, bands: int, size: int) -> Array:
        """The lower bands of its transpose times itself, with each row weighted."""
        left, right = np.triu_indices(self.columns.shape[1])
        one, other = self.columns[:, left], self.columns[:, right]
        places = abs(one - other) * size + np.minimum(one, other)
        products = self.entries[:, left] * self.entries[:, right] * weights[:, None]
        return np.bincount(places.ravel(), products.ravel(), bands * size).reshape(bands, size)


class CourseFit:
    """The courses that explain a `misfit`, if each changes it by its row of `responses`.

    Unless it is `searching`, it keeps to the bends and jumps that the courses have.
    """

    def __init__(
        self,
        courses: Sequence[Course],
        times: Array,
        responses: Array,
        misfit: Array,
        searching: bool = True,
    ) -> None:
        # With all knots in the order of time, the equations are banded.
        order = np.argsort(np.concatenate([course.knots for course in courses]), kind="stable")
        size, counts = len(order), [len(course.knots) for course in courses]
        self._columns = np.split(np.argsort(order), np.cumsum(counts)[:-1])
        pairs, shares = zip(*(course.neighbours(times) for course in courses), strict=True)
        design = _Rows(
            np.hstack([own[pair] for own, pair in zip(self._columns, pairs, strict=True)]),
            np.hstack([*np.multiply(shares, responses[..., None])]),
        )
        bends = np.repeat([course.bend for course in courses], counts)[order]
        triples = np.vstack([sliding_window_view(own, 3) for own in self._columns])
        bending = _Rows(triples, np.array([1, -2, 1]) / bends[triples])
        bands = 1 + max(int(np.ptp(rows.columns, axis=1).max()) for rows in (design, bending))
        normal, pull = design.gram(np.ones(len(times)), bands, size), design.back(misfit, size)
        normal[0] *= 1 + 1e-9  # Against rounding, where two courses have the same response.

        before = after = np.concatenate([course.values for course in courses])[order]
        self.left = misfit
        for loosening in _LOOSENING if searching else (1,):
            self._noise = (
                robust_sd(self.left) if searching else _CAUTION * misfit.std()
            ) ** 2 + 1e-12
            # Each bend is weighted as by a Cauchy prior, under which a few may be large.
            weights = self._noise / (loosening**2 + bending.times(after) ** 2)
            matrix = normal + bending.gram(weights, bands, size)
            matrix[0] += self._noise / np.maximum(_FREE * bends, _LEAST_FREE) ** 2
            self._factor = cholesky_banded(matrix, lower=True), True
            straightening = bending.back(weights * bending.times(before), size)
            after = before + cho_solve_banded(self._factor, pull - straightening)
            self.left = misfit - design.times(after - before)
        self.courses = [
            replace(course, values=after[own])
            for course, own in zip(courses, self._columns, strict=True)
        ]

    def errors(self, times: Array) -> Array:
        """The standard error of each course at `times`, (courses, times)."""
        variances = []
        for course, own in zip(self.courses, self._columns, strict=True):
            picked = np.zeros((self._factor[0].shape[1], len(times)))
            picked[own] = course.shares(times)
            variances.append(np.sum(picked * cho_solve_banded(self._factor, picked), axis=0))
        return np.asarray(np.sqrt(self._noise * np.array(variances)))
