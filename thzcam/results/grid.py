"""Places on a map: (y, x) in mm from the middle of the grid, with y downwards."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from thzcam.validation import Finite

_FARTHEST_MM = 1e5  # Far beyond any field of view, and far from overflow.
Coordinate = Annotated[Finite, Field(ge=-_FARTHEST_MM, le=_FARTHEST_MM)]
Length = Annotated[Coordinate, Field(gt=0)]
Point = tuple[Coordinate, Coordinate]


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, int]
    pixel_mm: float

    @property
    def axes_mm(self) -> dict[str, NDArray[np.float64]]:
        """The centres of the rows and of the columns."""
        y_mm, x_mm = ((np.arange(side) - (side - 1) / 2) * self.pixel_mm for side in self.shape)
        return {"y_mm": y_mm, "x_mm": x_mm}

    @property
    def half_mm(self) -> NDArray[np.float64]:
        return np.asarray(np.multiply(self.shape, self.pixel_mm / 2))

    def indices(self, points_mm: ArrayLike) -> NDArray[np.float64]:
        """(row, column), which are whole at a pixel's centre."""
        return np.asarray(np.add(points_mm, self.half_mm) / self.pixel_mm - 0.5)

    def points_mm(self, indices: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.add(indices, 0.5) * self.pixel_mm - self.half_mm)

    def pixel_at(self, point_mm: Point) -> tuple[int, int] | None:
        """The row and column, or None outside the grid."""
        row, col = np.floor(self.indices(point_mm) + 0.5).astype(int).tolist()
        return (row, col) if 0 <= row < self.shape[0] and 0 <= col < self.shape[1] else None

    def interpolated(self, maps: NDArray[Any], points_mm: NDArray[Any]) -> NDArray[Any]:
        """Maps (..., rows, cols), read linearly at points (..., 2). NaN outside the grid."""
        last = np.subtract(self.shape, 1)
        indices = self.indices(points_mm).clip(0, last)
        low = indices.astype(int)
        (top, left), (bottom, right), (down, across) = (
            np.moveaxis(part, -1, 0) for part in (low, np.minimum(low + 1, last), indices - low)
        )
        upper, lower = (
            maps[..., row, left] * (1 - across) + maps[..., row, right] * across
            for row in (top, bottom)
        )
        inside = (abs(points_mm) <= self.half_mm * (1 + 1e-9)).all(axis=-1)
        return np.where(inside, upper * (1 - down) + lower * down, np.nan)

    def outlines_mm(self, shares: NDArray[Any]) -> list[NDArray[np.float64]]:
        """Closed lines, each (points, 2), about the pixels whose share is over a half."""
        from skimage.measure import find_contours

        return [self.points_mm(line - 1) for line in find_contours(np.pad(shares, 1), 0.5, "high")]

    def __str__(self) -> str:
        y_mm, x_mm = self.half_mm
        return f"the image spans y = ±{y_mm:g} mm and x = ±{x_mm:g} mm"
