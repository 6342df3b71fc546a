"""The finest detail that the geometry of a bench lets through."""

import math

from thzcam.optics.model import Optics


def resolution_mm(optics: Optics) -> float:
    """The width of the finest bars that can be told apart in the middle of the image.

    It is Abbe's limit for the angle that the masks subtend at the sample, and a pixel at best.
    """
    half_width_mm = min(optics.shape) * optics.pixel_mm / 2
    numerical_aperture = half_width_mm / math.hypot(half_width_mm, optics.standoff_mm)
    return max(optics.pixel_mm, optics.wavelength_mm / (2 * numerical_aperture))
