"""Tells which differences between two maps go beyond their errors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.results.comparing.alignment import Pose
from thzcam.results.data import Image
from thzcam.results.measuring.ensemble import Ensemble

Pixels = NDArray[np.bool_]

# A faint change shows only in the mean of many pixels, so each is judged at several blurs.
_BLURS_PX = (0.0, 1.0, 2.0, 4.0)
_FALSE_ALARMS = 1e-3  # The share of like pairs that would differ, if the errors were Gaussian.
# They are not: the prior sometimes misplaces an edge with confidence. In benchmarks/measuring.py,
# like parts differ by up to 1.3 times the Gaussian threshold, and cracked ones by 2 times or more.
_LONG_TAILS = 1.45
_ADJOINING = 3.0  # Standard errors that suffice for a pixel next to one that has changed.
# Moving a map by part of a pixel errs at its edges. The same script checks these.
_RESAMPLING = 0.08  # Of the edge's height.
_POSE_ERROR_PX = 0.05


@dataclass(frozen=True, eq=False)
class Difference:
    """One map less another, and the errors that this may well have."""

    values: Image
    errors: list[NDArray[Any]]  # For each independent cause, (draws, rows, cols).
    compared: Pixels

    @classmethod
    def between(cls, good: Ensemble, other: Ensemble, pose: Pose, factor: float = 1.0) -> Self:
        """`other` less `good`, which is first moved and multiplied by `factor`."""
        moved = factor * pose.moved(good.values)
        errors = [
            other.maps[1:] - other.values,
            factor * np.array([pose.moved(draw, order=0) for draw in good.maps[1:] - good.values]),
        ]
        if pose != Pose():
            errors.append(_errors_of_moving(moved, len(errors[0])))
        return cls(other.values - moved, errors, pose.covered(moved.shape))

    @property
    def threshold(self) -> float:
        """In standard errors. It rises with the number of places at which chance may strike."""
        from scipy.special import stdtrit

        tests = self.compared.sum() * sum(1 / (1 + 2 * np.pi * blur**2) for blur in _BLURS_PX)
        return -_LONG_TAILS * float(
            stdtrit(sum(map(len, self.errors[:2])), _FALSE_ALARMS / (2 * tests))
        )

    def error_at(self, blur_px: float) -> Image:
        """The standard error of the local mean."""
        variances = [np.mean(self._blurred(e, blur_px) ** 2, axis=0) for e in self.errors]
        return np.asarray(np.sqrt(sum(variances)))

    def judged(self, tolerance: float) -> tuple[Pixels, Image, float]:
        """The pixels that changed, each one's error, and the least broad change that would show."""
        from scipy.ndimage import binary_propagation

        changed, errors = np.zeros_like(self.compared), list(map(self.error_at, _BLURS_PX))
        for blur_px, error in zip(_BLURS_PX, errors, strict=True):
            # A blur would spread a sharp change to pixels that have no part in it. So what has
            # been found is left out, and a pixel must itself show half of what is found about it.
            mean = self._blurred(self.values * ~changed, blur_px)
            beyond = abs(mean) > tolerance + self.threshold * error
            changed |= beyond & (self.values * np.sign(mean) > abs(mean) / 2) & self.compared
        doubtful = (abs(self.values) > tolerance + _ADJOINING * errors[0]) & self.compared
        changed = binary_propagation(changed, mask=changed | doubtful)
        least = tolerance + self.threshold * float(np.median(errors[1][self.compared]))
        return changed, errors[0], least

    def _blurred(self, maps: NDArray[Any], blur_px: float) -> NDArray[Any]:
        from scipy.ndimage import gaussian_filter

        sums, weights = (
            gaussian_filter(each, blur_px, mode="constant", axes=(-2, -1))
            for each in (maps * self.compared, self.compared.astype(float))
        )
        return np.asarray(sums / np.maximum(weights, 1e-9))


def _errors_of_moving(moved: Image, draws: int) -> NDArray[Any]:
    from scipy.ndimage import morphological_gradient

    rng = np.random.default_rng(0)
    edges = morphological_gradient(moved, 3, mode="nearest")
    misplaced = np.tensordot(
        _POSE_ERROR_PX * rng.standard_normal((draws, 2)), np.gradient(moved), 1
    )
    return np.asarray(_RESAMPLING * edges * rng.standard_normal((draws, *moved.shape)) + misplaced)
