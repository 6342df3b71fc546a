"""How likely a real image is to be wrong, from three signs that need no truth."""

import numpy as np
from scipy.ndimage import laplace

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.judge.thresholds import RISK_WEIGHTS
from thzcam.imaging.solve.doubt import structure_in_doubt
from thzcam.results.data import Image

_FLAT = 0.002  # Of the peak, a pixel. Gentler slopes than this are no edges.


def signs_of(corrected: Corrected, image: Image, sd: Image) -> Image:
    """The logarithms of the structure in doubt, of the edges' sharpness and of the misfit, and 1.

    Wrong optics and missing masks both leave soft edges, even where the error bars are small.
    """
    flat = _FLAT * image.max() * image.size + 1e-30
    slopes = np.hypot(*np.gradient(np.pad(image, 1, "edge")))[1:-1, 1:-1]
    sharpness = (abs(laplace(image)).sum() + flat) / (slopes.sum() + flat)
    misfit = corrected.quick.relative_misfit_of(image.astype(np.float32))
    return np.append(
        np.log(np.maximum([structure_in_doubt(image, sd), sharpness, misfit], 1e-4)), 1
    )


def risk_of(corrected: Corrected, image: Image, sd: Image) -> float:
    """The logarithm of the odds, shifted so that an image above 0 deserves a warning."""
    return float(signs_of(corrected, image, sd) @ RISK_WEIGHTS)
