"""How good a real image is likely to be, from signs that need no truth."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import laplace

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.judge.thresholds import ERROR_POWERS, ERROR_SCALE
from thzcam.imaging.solve.doubt import structure_in_doubt
from thzcam.results.data import Image

_FLAT = 0.008  # Of the peak, a pixel. Gentler slopes than this are no edges.


class Signs(NamedTuple):
    """Wrong optics and missing masks both leave soft edges, even where the error bars are small."""

    doubt: float  # The share of the structure.
    sharpness: float  # Curvature over slope: 2 for a step, and less as it spreads.
    contrast: float  # The slope of a typical edge, in peaks a pixel.
    busyness: float  # The mean slope, likewise.
    unexplained: float  # By the quick fit, of a new reading.
    shading: float  # Grows from 1 with the ripple that was fitted, whose amplitude stays in doubt.
    grain: float  # Of a typical mask. Coarse ones miss detail, of which no misfit then tells.

    @classmethod
    def of(cls, corrected: Corrected, image: Image, sd: Image) -> Self:
        scene = image / (image.max() + 1e-30)
        slopes = np.hypot(*np.gradient(np.pad(scene, 1, "edge")))[1:-1, 1:-1]
        busyness = slopes.mean() + _FLAT
        return cls(
            structure_in_doubt(image, sd),
            (abs(laplace(scene)).mean() + _FLAT) / busyness,
            (np.mean(slopes**2) + _FLAT / 2) / busyness,  # A flat image counts as one of steps.
            busyness,
            corrected.quick.unexplained,
            math.exp(corrected.ripple_rms),
            float(np.median(corrected.observations.readings.traits.grain)),
        )

    @property
    def logarithms(self) -> Image:
        return np.log(np.maximum(self, 1e-3))

    @property
    def expected_ssim(self) -> float:
        return 1 - ERROR_SCALE * float(np.exp(self.logarithms @ ERROR_POWERS))
