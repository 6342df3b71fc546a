"""A map's values along a line."""

import math
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.results.data import MapName, ResultData
from thzcam.results.export.formats import format_of, save_figure
from thzcam.results.export.panels import panels_of
from thzcam.results.grid import Grid, Point
from thzcam.results.measuring.ensemble import Ensemble, Measured, with_error
from thzcam.storage.files import StrPath, new_file
from thzcam.storage.nexus import check_replaceable
from thzcam.validation import checked

Curve = NDArray[np.float64]
_MAX_LENGTH_FIELDS = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class Profile(Measured):
    """Values are NaN where the line leaves the image."""

    along_mm: Curve = field(repr=False)  # From the start, in steps of about a pixel.
    points_mm: NDArray[np.float64] = field(repr=False)  # (steps, 2)
    values: Curve = field(repr=False)
    errors: Curve = field(repr=False)
    title: str

    def __str__(self) -> str:
        (y0, x0), (y1, x1) = self.points_mm[[0, -1]]
        return f"profile from (y, x) = ({y0:.3g}, {x0:.3g}) to ({y1:.3g}, {x1:.3g}) mm"

    @checked()
    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Write a table (.csv) or a plot (.png, .pdf, .svg)."""
        path = check_replaceable(path, overwrite)
        if format_of(Path(path), ("csv", "png", "pdf", "svg")) != "csv":
            from thzcam.results.export.figure import draw_curve

            curve = self.along_mm, self.values, self.errors
            return save_figure(draw_curve(*curve, self.title, self.warnings), path, overwrite)
        with new_file(path, overwrite) as content:
            content.write(self.csv().encode())
        return None

    def csv(self) -> str:
        table = np.column_stack([self.along_mm, self.points_mm, self.values, self.errors])
        header = f"along_mm,y_mm,x_mm,{self.of},error"
        np.savetxt(text := StringIO(), table, "%.9g", ",", header=header, comments="")
        return text.getvalue()


def line_profile(
    result: ResultData, start_mm: Point, end_mm: Point, of: MapName, width_mm: float
) -> Profile:
    along_mm, points_mm = steps_along(result.grid, start_mm, end_mm, per_pixel=1)
    values, errors = with_error(read_along(Ensemble.of(result, of), points_mm, width_mm))
    return Profile(
        along_mm=along_mm,
        points_mm=points_mm,
        values=values,
        errors=errors,
        title=panels_of(result)[of].title,
        of=of,
        outlines_mm=[points_mm[[0, -1]]],
        warnings=result.warnings[:],
    )


def steps_along(
    grid: Grid, start_mm: Point, end_mm: Point, per_pixel: int
) -> tuple[Curve, NDArray[np.float64]]:
    """Evenly spaced distances from the start, and the point at each."""
    length_mm = math.dist(start_mm, end_mm)
    if not 0 < length_mm <= _MAX_LENGTH_FIELDS * 2 * math.hypot(*grid.half_mm):
        raise InputError(f"A line cannot be {length_mm:g} mm long: {grid}.")
    count = max(1, round(per_pixel * length_mm / grid.pixel_mm)) + 1
    return np.linspace(0, length_mm, count), np.linspace(start_mm, end_mm, count)


def read_along(
    ensemble: Ensemble, points_mm: NDArray[np.float64], width_mm: float
) -> NDArray[np.float64]:
    """Each map along a line, averaged over a strip of `width_mm`."""
    grid, (down_mm, across_mm) = ensemble.grid, points_mm[-1] - points_mm[0]
    if width_mm > 2 * math.hypot(*grid.half_mm):
        raise InputError(f"A line cannot be {width_mm:g} mm wide: {grid}.")
    sideways_mm = width_mm * np.array([across_mm, -down_mm]) / math.hypot(down_mm, across_mm)
    count = max(1, math.ceil(width_mm / grid.pixel_mm))
    offsets_mm = ((np.arange(count) + 0.5) / count - 0.5)[:, None] * sideways_mm
    return np.asarray(
        sum(grid.interpolated(ensemble.maps, points_mm + offset) for offset in offsets_mm) / count
    )
