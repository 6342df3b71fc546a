"""How much of an image its uncertainty leaves standing."""

import numpy as np
from scipy.ndimage import gaussian_filter

from thzcam.results.result import Image

_WINDOW_PX, _FAINTEST = 2, 0.03  # SSIM's own: the spread of its 7 pixels, and its constant K2.


def structure_in_doubt(values: Image, sd: Image) -> float:
    """The share of the local structure that the uncertainty puts in doubt: about 1 - SSIM."""
    unit = float(abs(values).max()) or 1.0
    maps = np.array([(sd / unit) ** 2, (values / unit) ** 2, values / unit])
    doubt, square, mean = gaussian_filter(maps, _WINDOW_PX, axes=(1, 2))
    return float(np.mean(doubt / (2 * (square - mean**2) + doubt + _FAINTEST**2)))
