"""A convolution with an even kernel, as small real matrix products in single precision.

Such a kernel keeps apart the four parts of a field that are even or odd, down and across. Each is
known from a quarter of the grid, and its cosines or sines make the convolution diagonal.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from thzcam.compiling import compiled

Reals = NDArray[np.float32]
Fields = NDArray[np.complex64]


class MirrorProducts:
    def __init__(self, kernel: NDArray[Any]) -> None:
        spectrum = scipy.fft.dctn(kernel, type=3)
        self._spectrum = np.stack([spectrum.real, spectrum.imag], axis=1, dtype=np.float32)
        self._waves = [waves for side in kernel.shape for waves in _waves(side)]

    def __call__(self, fields: NDArray[Any]) -> Fields:
        """Of (..., rows, cols)."""
        batch = fields.astype(np.complex64, "C").reshape(-1, *fields.shape[-2:])
        _convolve(batch, self._spectrum, *self._waves)
        return batch.reshape(fields.shape)


@lru_cache(maxsize=16)
def _waves(side: int) -> tuple[Reals, Reals]:
    """Cosines and sines over half a side: (2, side, half) to the spectrum, and the way back."""
    places = np.arange((side + 1) // 2) - (side - 1) / 2
    angles = np.pi / side * np.outer(np.arange(side) + 0.5, places)
    waves = np.array([np.cos(angles), np.sin(angles)]) / np.sqrt(side)
    once = np.where(places, 1, 0.5)  # A middle pixel is its own mirror image.
    return (waves * once).astype(np.float32), waves.mT.astype(np.float32, "C")


@compiled(fastmath={"contract"})
def _convolve(
    fields: Fields, spectrum: Reals, down: Reals, up: Reals, across: Reals, back: Reals
) -> None:
    (_, rows, height), (_, cols, width) = down.shape, across.shape
    parts = np.empty((4, height, 2 * width), np.float32)  # Each row: real, then imaginary.
    halfway, waves = np.empty((rows, 2 * width), np.float32), np.empty((2 * rows, cols), np.float32)
    lines = halfway.reshape(2 * rows, width)
    for item in range(len(fields)):
        _fold(fields[item], parts)
        for part in range(4):
            np.dot(down[part // 2], parts[part], halfway)
            np.dot(lines, across[part % 2].T, waves)
            for r in range(rows):
                x, y, u, v = waves[2 * r], waves[2 * r + 1], spectrum[r, 0], spectrum[r, 1]
                for c in range(cols):
                    x[c], y[c] = x[c] * u[c] - y[c] * v[c], x[c] * v[c] + y[c] * u[c]
            np.dot(waves, back[part % 2].T, lines)
            np.dot(up[part // 2], halfway, parts[part])
        _unfold(parts, fields[item])


@compiled()
def _fold(field: Fields, parts: Reals) -> None:
    width = parts.shape[2] // 2
    for r in range(parts.shape[1]):
        top, bottom = field[r], field[-1 - r]
        for c in range(width):
            folded = _symmetries(top[c], top[-1 - c], bottom[c], bottom[-1 - c])
            for part in range(4):
                parts[part, r, c], parts[part, r, width + c] = folded[part].real, folded[part].imag


@compiled()
def _unfold(parts: Reals, field: Fields) -> None:
    width = parts.shape[2] // 2
    for r in range(parts.shape[1]):
        top, bottom, row = field[r], field[-1 - r], parts[:, r]
        for c in range(width):
            top[c], top[-1 - c], bottom[c], bottom[-1 - c] = _symmetries(
                complex(row[0, c], row[0, width + c]),
                complex(row[1, c], row[1, width + c]),
                complex(row[2, c], row[2, width + c]),
                complex(row[3, c], row[3, width + c]),
            )


@compiled()
def _symmetries(a: complex, b: complex, c: complex, d: complex) -> tuple[complex, ...]:
    """From four mirror images to the four symmetries, or back."""
    return a + b + c + d, a - b + c - d, a + b - c - d, a - b - c + d
