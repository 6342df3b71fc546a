"""Decodes the DLPC900's images."""

import struct
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

Row = NDArray[np.uint32]
_HEADER_BYTES, _ENHANCED_RLE = 48, 2


def decode(image: bytes) -> list[Row]:
    """The rows of 24-bit pixels, of which equal ones may be one array. ValueError if malformed."""
    signature, width, height, size = struct.unpack_from("<4sHHI", image)
    if (signature, size) != (b"Spld", len(image) - _HEADER_BYTES) or image[25] != _ENHANCED_RLE:
        raise ValueError("a wrong header")
    read = BytesIO(image[_HEADER_BYTES:]).read

    def count() -> int:
        low = read(1)[0]
        return low if low < 128 else low & 0x7F | read(1)[0] << 7

    rows: list[Row] = []
    row: list[int] = []
    while True:
        if repeats := count():
            row += [int.from_bytes(read(3))] * repeats
        elif (literals := count()) > 1:
            row += [int.from_bytes(read(3)) for _ in range(literals)]
        elif literals == 0:  # The optional end of a row.
            if row:
                raise ValueError("a short row")
        elif (copies := count()) == 0:
            break
        elif copies == width and not row:
            rows.append(rows[-1])
        else:
            row += rows[-1][len(row) : len(row) + copies].tolist()
        if len(row) == width:
            rows.append(np.array(row, np.uint32))
            row = []
    if row or len(rows) != height:
        raise ValueError("a wrong size")
    return rows
