"""The distance between two edges, or between the centres of two holes."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.results.data import MapName, ResultData
from thzcam.results.grid import Point
from thzcam.results.measuring.ensemble import Ensemble, Measured, level_of, plus_minus, with_error
from thzcam.results.measuring.holes import (
    LEAST_STEP,
    LEAST_STEP_ERRORS,
    centres_mm,
    hole_shares,
    unresolved,
)
from thzcam.results.measuring.profiles import read_along, steps_along

Landmarks = Literal["edges", "holes"]
Ends = NDArray[np.float64]  # (maps, 2 ends, 2)

_PER_PIXEL = 8
# A sharp edge, averaged over a pixel and read linearly, reaches 1.5 pixels to either side.
_REACH = 3 * _PER_PIXEL // 2
_LEAST_OF_LARGEST = 0.25  # Smaller steps on the same line are texture, not edges.


@dataclass(frozen=True, kw_only=True, eq=False)
class Distance(Measured):
    length_mm: float
    error_mm: float
    ends_mm: tuple[Point, Point]  # Where the two edges or centres were found.

    def __str__(self) -> str:
        return f"distance {plus_minus(self.length_mm, self.error_mm, 'mm')}"


def find_distance(
    result: ResultData,
    start_mm: Point,
    end_mm: Point,
    between: Landmarks,
    of: MapName,
    width_mm: float,
) -> Distance:
    ensemble = Ensemble.of(result, of)
    if between == "holes":
        shares = [hole_shares(ensemble, point_mm)[0] for point_mm in (start_mm, end_mm)]
        ends_mm, warnings = (
            np.stack([centres_mm(ensemble, each) for each in shares], axis=1),
            list[str](),
        )
        if math.dist(*ends_mm[0]) < result.optics.pixel_mm:
            raise InputError("Both points lie in the same hole.")
    else:
        ends_mm, warnings = _outer_edges(ensemble, start_mm, end_mm, width_mm)
    length_mm, error_mm = with_error(np.linalg.norm(ends_mm[:, 1] - ends_mm[:, 0], axis=1))
    first, last = map(tuple, ends_mm[0].tolist())
    return Distance(
        length_mm=length_mm,
        error_mm=error_mm,
        ends_mm=(first, last),
        of=of,
        outlines_mm=[ends_mm[0]],
        warnings=result.warnings + warnings,
    )


def _outer_edges(
    ensemble: Ensemble, start_mm: Point, end_mm: Point, width_mm: float
) -> tuple[Ends, list[str]]:
    """The first and the last edge on a line."""
    points_mm = steps_along(ensemble.grid, start_mm, end_mm, _PER_PIXEL)[1]
    curves = read_along(ensemble, points_mm, width_mm)
    on_image = np.isfinite(curves[0])
    curves, points_mm = curves[:, on_image], points_mm[on_image]
    edges = _edges(curves, LEAST_STEP * float(np.ptp(ensemble.values)))
    if len(edges) < 2:
        raise InputError(
            f"The line crosses {'one edge' if edges else 'no edge'}, and a distance needs two. "
            "Let it begin and end two pixels beyond them."
        )
    # Each edge has the stretch up to halfway to the next to itself.
    first = _edge_place(curves, edges[0], 0, (edges[0] + edges[1]) // 2)
    last = _edge_place(curves, edges[-1], (edges[-2] + edges[-1]) // 2, len(points_mm) - 1)
    ends_mm = points_mm[0] + np.stack([first, last], axis=1)[..., None] * (
        points_mm[1] - points_mm[0]
    )
    narrow = min(edges[1] - edges[0], edges[-1] - edges[-2]) < 2 * _REACH
    return ends_mm, [unresolved("A feature on the line")] * narrow


def _edges(curves: NDArray[np.float64], least_step: float) -> list[int]:
    """The samples at which the first curve rises or falls most steeply."""
    from scipy.signal import find_peaks

    half = _PER_PIXEL * 3 // 4
    if curves.shape[1] <= 2 * half:
        return []
    steps, errors = with_error(curves[:, 2 * half :] - curves[:, : -2 * half])
    least_step = max(least_step, _LEAST_OF_LARGEST * abs(steps).max())
    height = np.fmax(least_step, LEAST_STEP_ERRORS * np.median(errors))
    found = (find_peaks(s * steps, height, prominence=least_step / 2)[0] for s in (1, -1))
    return sorted(int(peak) + half for peaks in found for peak in peaks)


def _edge_place(curves: NDArray[np.float64], near: int, low: int, high: int) -> NDArray[np.float64]:
    """Where in each curve a sharp step between the same levels would enclose the same area."""
    left, right = max(low, near - _REACH), min(high, near + _REACH)
    before = level_of(curves[:, max(low, left - _REACH) : left + 1])[:, None]
    after = level_of(curves[:, right : min(high, right + _REACH) + 1])[:, None]
    shares = (after - curves[:, left : right + 1]) / (after - before)
    return np.asarray(left + np.trapezoid(shares, axis=1))
