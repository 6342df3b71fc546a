"""The standard calibration target: a few apertures in foil, with no symmetry."""

import numpy as np
from numpy.typing import NDArray

from thzcam.optics.model import Optics

# Top, bottom, left and right of each aperture, in 28ths of the field of view from its middle.
_APERTURES = ((-10, -2, -9, -5), (-9, -5, 0, 9), (3, 7, -10, -6), (0, 10, 3, 9), (7, 10, -2, 3))


def apertures_mm(optics: Optics) -> NDArray[np.float64]:
    """Top, bottom, left and right of each aperture, from the middle of the field of view."""
    return np.asarray(np.array(_APERTURES) * np.repeat(optics.shape, 2) * optics.pixel_mm / 28)


def standard_target(
    optics: Optics, down_mm: NDArray[np.float64], across_mm: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The target's transmission at the given places."""
    hits = [
        (top <= down_mm) & (down_mm < bottom) & (left <= across_mm) & (across_mm < right)
        for top, bottom, left, right in apertures_mm(optics)
    ]
    return np.asarray(np.any(hits, axis=0), np.float64)
