"""Reads a map at places in mm: x to the right and y downwards, from the middle of the grid."""

import math

import numpy as np
from numpy.typing import NDArray

Place = tuple[float, float]  # (x, y)


def pixel_at(shape: tuple[int, ...], pixel_mm: float, place_mm: Place) -> tuple[int, int] | None:
    """The row and column, or None outside the grid."""
    row, col = (
        math.floor(at_mm / pixel_mm + side / 2)
        for at_mm, side in zip(place_mm[::-1], shape, strict=True)
    )
    return (row, col) if 0 <= row < shape[0] and 0 <= col < shape[1] else None


def line_profile(
    values: NDArray[np.float64], pixel_mm: float, start_mm: Place, end_mm: Place
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Distances along a line in steps of about a pixel, and the value of the pixel at each."""
    length_mm = math.dist(start_mm, end_mm)
    shares = np.linspace(0, 1, min(round(length_mm / pixel_mm), 2000) + 1)
    places = np.add(start_mm, shares[:, None] * np.subtract(end_mm, start_mm))
    pixels = [pixel_at(values.shape, pixel_mm, (x, y)) for x, y in places.tolist()]
    return shares * length_mm, np.array([values[p] if p else np.nan for p in pixels])
