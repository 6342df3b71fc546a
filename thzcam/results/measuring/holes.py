"""The size and place of a hole, or of any patch that stands out from what surrounds it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.notes import Note
from thzcam.results.data import Image, MapName, ResultData
from thzcam.results.grid import Point
from thzcam.results.measuring.ensemble import Ensemble, Measured, level_of, plus_minus, with_error

Pixels = NDArray[np.bool_]

# An edge is a step of at least this share of the map's range, and of so many standard errors.
LEAST_STEP, LEAST_STEP_ERRORS = 0.1, 3.0
_NEIGHBOURS = np.ones((3, 3), bool)
_ROUNDS = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class Hole(Measured):
    diameter_mm: float  # Of the circle with the same area.
    diameter_error_mm: float
    area_mm2: float
    area_error_mm2: float
    centre_mm: Point
    centre_error_mm: Point

    def __str__(self) -> str:
        y, x = map(plus_minus, self.centre_mm, self.centre_error_mm)
        return (
            f"diameter {plus_minus(self.diameter_mm, self.diameter_error_mm, 'mm')}, area "
            f"{plus_minus(self.area_mm2, self.area_error_mm2, 'mm²')}, at y = {y} mm, x = {x} mm"
        )


def find_hole(result: ResultData, inside_mm: Point, of: MapName) -> Hole:
    ensemble = Ensemble.of(result, of)
    shares, doubts = hole_shares(ensemble, inside_mm)
    areas_mm2 = shares.sum(axis=(1, 2)).clip(min=0) * result.optics.pixel_mm**2
    area_mm2, area_error_mm2 = with_error(areas_mm2)
    diameter_mm, diameter_error_mm = with_error(np.sqrt(4 * areas_mm2 / np.pi))
    centre_mm, centre_error_mm = with_error(centres_mm(ensemble, shares))
    return Hole(
        diameter_mm=diameter_mm,
        diameter_error_mm=diameter_error_mm,
        area_mm2=area_mm2,
        area_error_mm2=area_error_mm2,
        centre_mm=tuple(centre_mm.tolist()),
        centre_error_mm=tuple(centre_error_mm.tolist()),
        outlines_mm=result.grid.outlines_mm(shares[0]),
        of=of,
        warnings=result.warnings + doubts,
    )


def centres_mm(ensemble: Ensemble, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    moments = np.tensordot(shares, np.indices(ensemble.grid.shape), axes=([1, 2], [1, 2]))
    return ensemble.grid.points_mm(moments / shares.sum(axis=(1, 2))[:, None])


def hole_shares(ensemble: Ensemble, inside_mm: Point) -> tuple[NDArray[np.float64], list[str]]:
    """In each map, the share of each pixel that belongs to the hole; and any doubt about it.

    A pixel on the edge counts by where its value lies between the levels inside and outside. That
    finds an edge to a small part of a pixel, and blur does not move it.
    """
    from scipy.ndimage import binary_dilation, binary_erosion

    values, (hole, sign) = ensemble.values, _segmented(ensemble, inside_mm)
    core, reach = binary_erosion(hole, _NEIGHBOURS), binary_dilation(hole, _NEIGHBOURS)
    plateau, ring = _plateau(sign * values, hole), _ring(hole)
    # A neighbouring feature is no part of the surroundings.
    outside = np.quantile(values[ring], 0.5, method="lower")
    ring &= abs(values - outside) <= abs(values[plateau].mean() - outside) / 3
    inner, outer = (level_of(ensemble.maps[:, at])[:, None, None] for at in (plateau, ring))
    shares = np.where(reach & ~core, (ensemble.maps - outer) / (inner - outer), core)
    return shares, [] if binary_erosion(hole).any() else [unresolved("The hole")]


def unresolved(what: str) -> Note:
    return Note(
        f"{what} is under three pixels wide, so its width cannot be told from its contrast.",
        "unresolved",
    )


def _segmented(ensemble: Ensemble, inside_mm: Point) -> tuple[Pixels, int]:
    """The smallest closed patch about a point, and +1 if it is brighter than its surroundings."""
    if (seed := ensemble.grid.pixel_at(inside_mm)) is None:
        raise InputError(f"The point {inside_mm} is not on the image: {ensemble.grid}.")
    noise = np.nan_to_num(with_error(ensemble.maps[:, *seed])[1])
    step = max(LEAST_STEP * float(np.ptp(ensemble.values)), LEAST_STEP_ERRORS * noise)
    found = [
        (patch, sign)
        for sign in (1, -1)
        if (patch := _patch(sign * ensemble.values, seed, step)) is not None
    ]
    if not found:
        raise InputError(
            f"No closed edge surrounds (y, x) = {inside_mm} mm. Give a point well inside a hole "
            "that lies wholly on the image."
        )
    return min(found, key=lambda each: int(each[0].sum()))


def _patch(values: Image, seed: tuple[int, int], step: float) -> Pixels | None:
    """The bright patch about a pixel, out to half its height. None if it runs off the image."""
    from scipy.ndimage import label

    level = values[seed] - step
    for _ in range(_ROUNDS):
        labels = label(values > level)[0]
        patch = labels == labels[seed]
        if not labels[seed] or patch.sum() > patch[1:-1, 1:-1].sum() or not _ring(patch).any():
            return None
        inside, outside = values[_plateau(values, patch)].mean(), np.median(values[_ring(patch)])
        level = (inside + outside) / 2
        seed = np.unravel_index(np.where(patch, values, -np.inf).argmax(), values.shape)  # type: ignore[assignment]
    return np.asarray(patch) if inside - outside > step else None


def _plateau(values: Image, patch: Pixels) -> Pixels:
    """A bright patch's pixels that its edge does not touch, or else its brightest."""
    from scipy.ndimage import binary_erosion

    brightest = patch & (values == values[patch].max())
    choices = binary_erosion(patch, _NEIGHBOURS), binary_erosion(patch), brightest
    return np.asarray(next(pixels for pixels in choices if pixels.any()))


def _ring(patch: Pixels) -> Pixels:
    """The two pixels' width beyond those that a patch's edge may touch."""
    from scipy.ndimage import binary_dilation

    return np.asarray(binary_dilation(patch, _NEIGHBOURS, 3) & ~binary_dilation(patch, _NEIGHBOURS))
