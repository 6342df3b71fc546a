"""Packs up to 24 binary patterns into one of the DLPC900's run-length encoded images."""

import struct

import numpy as np
from numpy.typing import NDArray

from thzcam_drivers.layout import Tiles

PLANES = 24
_END_OF_IMAGE, _COPY_FROM_ABOVE = b"\0\1\0", b"\0\1"
_ENHANCED_RLE = 2


def encode(patterns: Tiles, columns: range, copy_rows: bool) -> bytes:
    """The image, with its header, of the given columns of the display."""
    weights = 1 << np.arange(len(patterns.values))
    colours = np.tensordot(weights, patterns.values, 1)
    edges = np.cumsum([0, *patterns.widths_px]).clip(columns.start, columns.stop)
    visible = np.diff(edges) > 0
    starts = edges[:-1][visible]
    rows = []
    for row_colours, height in zip(colours[:, visible], patterns.heights_px, strict=True):
        if height:
            row = _runs(row_colours, starts, columns.stop)
            repeat = _COPY_FROM_ABOVE + _count(len(columns)) if copy_rows else row
            rows.append(row + repeat * (height - 1))
    data = b"".join(rows) + _END_OF_IMAGE
    data += bytes(-len(data) % 4)
    size = struct.pack("<HHI", len(columns), patterns.heights_px.sum(), len(data))
    header = b"Spld" + size + b"\xff" * 8 + bytes(4) + bytes([1, _ENHANCED_RLE, 1, 0, 0, 1])
    return header.ljust(48, b"\0") + data


def _runs(colours: NDArray[np.int64], starts: NDArray[np.int64], end: int) -> bytes:
    changes = np.diff(colours, prepend=-1) != 0
    lengths = np.diff(starts[changes], append=end)
    runs = zip(lengths.tolist(), colours[changes].tolist(), strict=True)
    return b"".join(_count(length) + colour.to_bytes(3, "big") for length, colour in runs)


def _count(pixels: int) -> bytes:
    return bytes([pixels] if pixels < 128 else [pixels & 0x7F | 0x80, pixels >> 7])
