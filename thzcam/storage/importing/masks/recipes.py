"""The masks that a lab can name, so that it needs no file of them."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.optics import masks as families
from thzcam.optics.masks import Masks

Grid = tuple[int, int]
Places = NDArray[np.int64]
_PIXELS_AT_ONCE = 2**22


def _sylvester(
    row_of: Callable[[Places, Grid], Places], grid: Grid, count: int, seed: int
) -> Masks:
    """Rows of `scipy.linalg.hadamard(pixels)`, in the order that `row_of` gives."""
    pixels = math.prod(grid)
    if pixels.bit_count() != 1:
        raise InputError(
            f"This order needs sides that are powers of two, not {grid[0]} x {grid[1]} pixels."
        )
    rows, masks = row_of(np.arange(count) % pixels, grid), np.empty((count, pixels), np.int8)
    for start in range(0, count, step := _PIXELS_AT_ONCE // pixels):
        shared_bits = np.bitwise_count(rows[start : start + step, None] & np.arange(pixels))
        masks[start : start + step] = shared_bits % 2 == 0
    return masks.reshape(count, *grid)


def _with_sign_changes(changes: Places, size: int) -> Places:
    """The row that changes sign so often: the Gray code of that number, read backwards."""
    bits, gray = size.bit_length() - 1, changes ^ (changes >> 1)
    return sum((((gray >> bit) & 1) << (bits - 1 - bit) for bit in range(bits)), 0 * changes)


def _walsh(places: Places, grid: Grid) -> Places:
    return _with_sign_changes(places, math.prod(grid))


def _walsh_2d(places: Places, grid: Grid) -> Places:
    down, across = np.divmod(places, grid[1])
    return _with_sign_changes(down, grid[0]) * grid[1] + _with_sign_changes(across, grid[1])


def _raster(grid: Grid, count: int, seed: int, snake: bool = False) -> Masks:
    rows, cols = np.divmod(np.arange(count) % math.prod(grid), grid[1])
    masks = np.zeros((count, *grid), np.int8)
    masks[np.arange(count), rows, np.where(snake & (rows % 2 == 1), -1 - cols, cols)] = 1
    return masks


# Each takes a grid, a count and a seed.
RECIPES: dict[str, Callable[[Grid, int, int], Masks]] = {
    "hadamard-natural": partial(_sylvester, lambda places, _: places),
    "hadamard-walsh": partial(_sylvester, _walsh),
    "hadamard-walsh-2d": partial(_sylvester, _walsh_2d),
    "hadamard-coarse-to-fine": lambda grid, count, _: families.hadamard(grid, count),
    "raster": _raster,
    "raster-snake": partial(_raster, snake=True),
    "bernoulli": families.bernoulli,
}
