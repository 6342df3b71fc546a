"""Packs patterns into the ALP's binary pictures: top row first, and bit 7 on the left."""

import numpy as np
from numpy.typing import NDArray

from thzcam_drivers.layout import Tiles

_SPARE_BYTES = {1400: (1, 0), 1920: (0, 16)}  # Before and after each row, by the DMD's width.


def packed(patterns: Tiles) -> NDArray[np.uint8]:
    """Of shape (pictures, the display's rows, bytes in a row)."""
    rows = np.packbits(patterns.values.repeat(patterns.widths_px, axis=2), axis=2)
    spare = _SPARE_BYTES.get(int(patterns.widths_px.sum()), (0, 0))
    rows = np.pad(rows, [(0, 0), (0, 0), spare])
    return np.ascontiguousarray(rows.repeat(patterns.heights_px, axis=1))
