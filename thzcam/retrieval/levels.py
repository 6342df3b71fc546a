"""The level of an image's open area."""

import numpy as np

from thzcam.retrieval.operators import Array

_MOSTLY_OPEN = 0.8  # Of the area. Plastic absorbs little, and a stencil blocks a good part.


def plateau(image: Array) -> float:
    """The level of the brightest area, which a few overshooting pixels do not move."""
    bright = image[image >= 0.7 * np.quantile(image[image >= 0.3 * image.max()], 0.95)]
    return float(np.median(bright))


def is_mostly_open(scene: Array) -> bool:
    sizes = abs(scene)
    return bool(np.mean(sizes > 0.5 * np.quantile(sizes, 0.9)) > _MOSTLY_OPEN)
