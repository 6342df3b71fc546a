"""The level of an image's open area."""

import numpy as np

from thzcam.retrieval.operators import Array


def plateau(image: Array) -> float:
    """The level of the brightest area, which a few overshooting pixels do not move."""
    bright = image[image >= 0.7 * np.quantile(image[image >= 0.3 * image.max()], 0.95)]
    return float(np.median(bright))
