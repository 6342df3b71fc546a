"""Finds how far a part lies shifted and turned from where another lay."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.results.data import Image

MAX_SHIFT_SHARE, MAX_TURN_DEG = 0.2, 15.0  # The shift is of the field's longer side.
_COARSE_SIDE_PX, _TURN_STEP_DEG = 64, 2.5
_BLUR_PX = 0.8  # Hides the steps in which pixels draw a slanted edge.
_OUTLIER = 0.05  # Of the map's range. A larger misfit is a defect, which must not steer the fit.
_WORTH_MOVING = 0.7  # A pose must cut the cost to this share; errors alone rarely allow 0.8.
_RELUCTANCE = 0.02  # Settles what the picture leaves open, such as the turn of a round hole.


@dataclass(frozen=True)
class Pose:
    """A turn about the middle of the grid, anticlockwise as displayed, and then a shift."""

    down_px: float = 0.0
    across_px: float = 0.0
    turn_deg: float = 0.0

    def sources(self, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """The row and column from which each pixel comes, (2, rows, cols)."""
        middle = (shape[1] - 1) / 2 + 1j * (shape[0] - 1) / 2
        rows, cols = np.indices(shape)
        places = cols - self.across_px + 1j * (rows - self.down_px) - middle
        places = places * np.exp(1j * np.radians(self.turn_deg)) + middle
        return np.stack([places.imag, places.real])

    def covered(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """The pixels that come from within the grid."""
        last = np.subtract(shape, 1)[:, None, None]
        return np.asarray((abs(self.sources(shape) - last / 2) <= last / 2 + 0.25).all(axis=0))

    def moved(self, values: NDArray[Any], order: int = 3) -> NDArray[Any]:
        from scipy.ndimage import map_coordinates

        if self == Pose():
            return values
        sources = self.sources(values.shape)
        return np.asarray(map_coordinates(values, sources, order=order, mode="nearest"))


def find_pose(good: Image, other: Image) -> Pose:
    """What brings `good` onto `other`. It is no move at all unless the pictures call for one."""
    from scipy.ndimage import gaussian_filter
    from scipy.optimize import least_squares

    unit = _OUTLIER * max(float(np.ptp(good)), float(np.ptp(other)))
    if min(good.shape) < 4 or not unit:
        return Pose()
    good, other = (gaussian_filter(m / unit, _BLUR_PX, mode="nearest") for m in (good, other))
    px_per_deg = np.radians(max(good.shape) / 2)
    scales = np.array([1, 1, px_per_deg])

    def misfit(moves_px: NDArray[np.float64]) -> NDArray[np.float64]:
        moved = Pose(*moves_px / scales).moved(good)
        return np.append(moved - other, _RELUCTANCE * np.sqrt(max(good.shape)) * moves_px)

    most_px = np.array([MAX_SHIFT_SHARE * max(good.shape)] * 2 + [MAX_TURN_DEG * px_per_deg])
    starts = np.unique([np.zeros(3), _coarse_pose(good, other) * scales], axis=0)
    fits = (
        least_squares(
            misfit, start.clip(-most_px, most_px) * 0.99 + 0.01, bounds=(-most_px, most_px),
            loss="cauchy", ftol=1e-3, max_nfev=20,
        )
        for start in starts
    )  # fmt: skip
    best = min(fits, key=lambda fit: float(fit.cost))
    still_cost = np.log1p((good - other) ** 2).sum() / 2
    return Pose(*(best.x / scales).tolist()) if best.cost < _WORTH_MOVING * still_cost else Pose()


def _coarse_pose(good: Image, other: Image) -> NDArray[np.float64]:
    """The best of all whole shifts, at each of a few turns, on a grid of limited size."""
    from scipy.ndimage import uniform_filter
    from skimage.feature import match_template

    step = -(-max(good.shape) // _COARSE_SIDE_PX)
    good, other = (uniform_filter(m, step)[::step, ::step] for m in (good, other))
    reach = int(MAX_SHIFT_SHARE * max(good.shape))
    turns_deg = np.arange(-MAX_TURN_DEG, MAX_TURN_DEG + 1, _TURN_STEP_DEG)
    padded = np.pad(other, reach, mode="edge")
    likeness = np.array([match_template(padded, Pose(0, 0, t).moved(good, 1)) for t in turns_deg])
    turn, down, across = np.unravel_index(likeness.argmax(), likeness.shape)
    return np.array([step * (down - reach), step * (across - reach), turns_deg[turn]])
