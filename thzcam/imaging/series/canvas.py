"""The canvas, which moves with the sample, and the way between it and the camera's grid.

A pose is (down, across, turn): a shift in pixels, and an anticlockwise turn in radians about the
shifted middle of the grid. At the pose 0 the camera's pixels lie on the canvas's.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from thzcam.compiling import compiled
from thzcam.retrieval.operators import Array


@dataclass(frozen=True)
class Canvas:
    grid: tuple[int, int]  # The camera's.
    before: tuple[int, int] = (0, 0)  # Pixels above and to the left of the grid at the pose 0,
    after: tuple[int, int] = (0, 0)  # and below and to the right. Any may be negative.

    @classmethod
    def under(cls, grid: tuple[int, int], poses: Array) -> Self:
        """The smallest one that holds what the camera sees at each of `poses`, (count, 3)."""
        half = (np.array(grid) - 1) / 2
        corners = np.array([-1, 1, -1, 1]) * half[1] + 1j * np.array([-1, -1, 1, 1]) * half[0]
        seen = (corners - poses[:, 1:2] - 1j * poses[:, :1]) * np.exp(1j * poses[:, 2:])
        (top, bottom), (left, right) = (
            (round(-along.min() - middle), round(along.max() - middle))
            for along, middle in zip((seen.imag, seen.real), half, strict=True)
        )
        return cls(grid, (top, left), (bottom, right))

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = np.sum([self.before, self.grid, self.after], axis=0).tolist()
        return rows, cols

    @property
    def middle(self) -> Array:
        """Where the middle of the grid lies at the pose 0."""
        return np.asarray(np.add(self.before, (np.array(self.grid) - 1) / 2))

    def taking(self, maps: Array, other: "Canvas") -> Array:
        """The maps of another canvas on this one. What is new continues their rim."""
        down, across = (
            (np.arange(side) - mine + theirs).clip(0, known - 1)
            for side, mine, theirs, known in zip(
                self.shape, self.before, other.before, other.shape, strict=True
            )
        )
        return np.ascontiguousarray(maps[..., down[:, None], across])

    def views(self, maps: Array, poses: Array) -> Array:
        """What the camera sees of each of `maps` at its pose."""
        views = np.zeros((len(maps), *self.grid), np.float32)
        _resample(
            views,
            maps.astype(np.float32, order="C"),
            poses,
            np.arange(len(maps)),
            self.middle,
            False,
        )
        return views

    def spread(
        self, rows: Array, poses: Array, other: "Canvas", known: Array, sources: Array
    ) -> Array:
        """The transpose of `views`: what each reading's row sees of the canvas.

        Where `sources` is not -1, that is the one of the `known` rows on an `other` canvas.
        """
        spread, stale = np.zeros((len(rows), *self.shape), rows.dtype), np.flatnonzero(sources < 0)
        _copy(known, spread, sources, *np.subtract(self.before, other.before))
        _resample(rows, spread, poses, stale, self.middle, True)
        return spread

    def slopes(self, maps: Array) -> Array:
        """How maps change (down, across, turn) when the camera's view of them slides and turns."""
        down, across = (
            np.gradient(maps, axis=axis) if maps.shape[axis] > 1 else 0 * maps for axis in (-2, -1)
        )
        y, x = np.indices(self.shape) - self.middle[:, None, None]
        return np.array([down, across, x * down - y * across], np.float32)


@compiled(fastmath=True)
def _resample(
    views: Array,
    maps: Array,
    poses: Array,
    items: Array,
    middle: Array,
    backwards: bool,
) -> None:
    """Cubic convolution, since linear interpolation would blur each frame by its own amount."""
    rows, cols = views.shape[1:]
    (height, width), middle_y, middle_x = maps.shape[1:], middle[0], middle[1]
    for item in items:
        cos, sin = math.cos(poses[item, 2]), math.sin(poses[item, 2])
        for row in range(rows):
            y = row - (rows - 1) / 2 - poses[item, 0]
            for col in range(cols):
                x = col - (cols - 1) / 2 - poses[item, 1]
                downs, down_weights = _taps(middle_y + x * sin + y * cos, height)
                acrosses, weights = _taps(middle_x + x * cos - y * sin, width)
                for i in range(4):
                    if backwards:
                        share = views[item, row, col] * down_weights[i]
                        for j in range(4):
                            maps[item, downs[i], acrosses[j]] += share * weights[j]
                    else:
                        for j in range(4):
                            weight = down_weights[i] * weights[j]
                            views[item, row, col] += maps[item, downs[i], acrosses[j]] * weight


@compiled(inline="always", fastmath=True)
def _taps(place: float, size: int) -> tuple[tuple[np.uint32, ...], tuple[np.float32, ...]]:
    """The four pixels round a place, and their weights in a Catmull-Rom spline."""
    at, last = math.floor(place), size - 1
    past, half, one = np.float32(place - at), np.float32(0.5), np.float32(1)
    short = one - past
    first, fourth = -half * past * short * short, -half * past * past * short
    third = past + first - fourth - fourth
    return (
        np.uint32(min(max(at - 1, 0), last)),
        np.uint32(min(max(at, 0), last)),
        np.uint32(min(max(at + 1, 0), last)),
        np.uint32(min(max(at + 2, 0), last)),
    ), (first, one - first - third - fourth, third, fourth)


@compiled()
def _copy(known: Array, maps: Array, sources: Array, down: int, across: int) -> None:
    first, last = max(0, across), min(maps.shape[2], known.shape[2] + across)
    for item in range(len(maps)):
        if sources[item] >= 0:
            for row in range(max(0, down), min(maps.shape[1], known.shape[1] + down)):
                source, target = (
                    known[sources[item], row - down, first - across :],
                    maps[item, row, first:],
                )
                for col in range(last - first):
                    target[col] = source[col]
