"""The parts of a map that can be measured: a circle, a box, a polygon, or chosen pixels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from thzcam.errors import InputError
from thzcam.results.data import Image
from thzcam.results.grid import Grid, Length, Point
from thzcam.validation import check_fields

_LINES_PER_PIXEL = 32
_CIRCLE_CORNERS, _MAX_CORNERS = 256, 1000


class Outline(ABC):
    """A shape in mm. Points are (y, x) from the middle of the grid, with y downwards."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    @abstractmethod
    def outline_mm(self) -> NDArray[np.float64]:
        """Its corners in order, (corners, 2)."""

    def coverage(self, grid: Grid) -> Image:
        """The share of each pixel that lies inside."""
        (rows, cols), corners = grid.shape, grid.indices(self.outline_mm) + 0.5
        heights = (np.arange(rows * _LINES_PER_PIXEL) + 0.5) / _LINES_PER_PIXEL
        (y0, x0), (y1, x1) = corners.T, np.roll(corners, -1, axis=0).T
        line, side = np.nonzero((y0 <= heights[:, None]) != (y1 <= heights[:, None]))
        crossings = x0[side] + (heights[line] - y0[side]) * (x1 - x0)[side] / (y1 - y0)[side]
        # Along each line, the crossings lead in and out by turns.
        crossings = crossings[np.lexsort((crossings, line))].clip(0, cols)
        signs, col = 1 - 2 * (np.arange(len(line)) % 2), crossings.astype(int)
        steps = np.zeros((rows, cols + 2))
        np.add.at(steps, (line // _LINES_PER_PIXEL, col), signs * (col + 1 - crossings))
        np.add.at(steps, (line // _LINES_PER_PIXEL, col + 1), signs * (crossings - col))
        return np.asarray((steps.cumsum(axis=1)[:, :cols] / _LINES_PER_PIXEL).round(9))


@dataclass(frozen=True)
class Circle(Outline):
    centre_mm: Point
    diameter_mm: Length

    @property
    def outline_mm(self) -> NDArray[np.float64]:
        angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
        rim = np.stack([np.sin(angles), np.cos(angles)], axis=1)
        return np.asarray(self.centre_mm + self.diameter_mm / 2 * rim)


@dataclass(frozen=True)
class Box(Outline):
    corner_mm: Point
    opposite_mm: Point

    @property
    def outline_mm(self) -> NDArray[np.float64]:
        (top, left), (bottom, right) = self.corner_mm, self.opposite_mm
        return np.array([(top, left), (top, right), (bottom, right), (bottom, left)])


@dataclass(frozen=True)
class Polygon(Outline):
    corners_mm: Annotated[tuple[Point, ...], Field(min_length=3, max_length=_MAX_CORNERS)]

    @property
    def outline_mm(self) -> NDArray[np.float64]:
        return np.array(self.corners_mm)


Region = Outline | NDArray[Any] | Sequence[Sequence[bool]]


def coverage_of(region: Region, grid: Grid) -> Image:
    """The share of each pixel that a region takes. One that takes nothing is refused."""
    coverage = region.coverage(grid) if isinstance(region, Outline) else _chosen(region, grid)
    if not coverage.any():
        raise InputError(f"The region holds no pixel: {grid}.")
    return coverage


def _chosen(pixels: ArrayLike, grid: Grid) -> Image:
    expected = f"A region is a Circle, a Box, a Polygon or a boolean array of shape {grid.shape}"
    try:
        chosen = np.asarray(pixels, float)
    except (TypeError, ValueError):
        raise InputError(f"{expected}, not a {type(pixels).__name__}.") from None
    if chosen.shape != grid.shape:
        raise InputError(f"{expected}, not one of shape {chosen.shape}.")
    if not np.isin(chosen, (0, 1)).all():
        raise InputError(f"{expected}. This one holds values other than true and false.")
    return chosen
