"""Finds the grid in frames that show each of its pixels as a block, perhaps within a border."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.storage.importing.masks.recipes import Grid

Box = tuple[int, int, int, int]  # Top, left, height and width.

_EVENNESS = 0.5  # Of a frame's range. JPEG's ripple is less, and an edge within a block is more.


class MaskFrames(NamedTuple):
    count: int  # type: ignore[assignment]
    read: Callable[[], Iterator[NDArray[Any]]]  # One by one, since a DMD's frames are large.
    name_of: Callable[[int], str]


def on_grid(frames: MaskFrames, grid: Grid, crop: Box | None) -> tuple[NDArray[Any], list[str]]:
    """The mean of each block, and where the blocks were found."""
    values, misfit = np.empty((frames.count, *grid), np.float32), ""
    for box in [crop] if crop else _likely_boxes(frames, grid):
        for place, frame in enumerate(frames.read()):
            top, left, height, width = box or (0, 0, *frame.shape)
            window = frame[top : top + height, left : left + width]
            means = _block_means(window, grid) if window.shape == (height, width) else None
            if means is None:
                misfit = misfit or "{} has {} x {}".format(frames.name_of(place), *frame.shape)
                break
            values[place] = means
        else:
            where = f"{height} x {width} pixels from row {top}, column {left} of each frame"
            return values, [where] if frame.shape != grid else []
    raise InputError(
        f"{misfit} pixels, and they show no pattern of the {grid[0]} x {grid[1]} cells that the "
        "optics have. Check shape in [optics], or say with --crop where in a frame the mask lies."
    )


def _likely_boxes(frames: MaskFrames, grid: Grid) -> Iterator[Box | None]:
    """The whole frame, then what differs from the border, then what differs between frames."""
    yield None
    first = next(frames.read()).astype(np.float32)
    unlike_corner, unlike_first = np.zeros((2, *first.shape), bool)
    for frame in frames.read():
        if frame.shape != first.shape:
            return
        frame = np.asarray(frame, np.float32)
        if contrast := np.ptp(frame) * _EVENNESS:
            unlike_corner |= abs(frame - frame[0, 0]) > contrast
            unlike_first |= abs(frame - first) > contrast
    for used in (unlike_corner, unlike_first):
        rows, cols = np.flatnonzero(used.any(1)), np.flatnonzero(used.any(0))
        if len(rows):
            height, width = rows[-1] - rows[0] + 1, cols[-1] - cols[0] + 1
            # Masks that leave a side unused give a box too small, whose blocks are not square.
            if abs(height * grid[1] - width * grid[0]) < max(grid):
                yield int(rows[0]), int(cols[0]), int(height), int(width)


def _block_means(frame: NDArray[Any], grid: Grid) -> NDArray[Any] | None:
    """None unless each block is even."""
    if frame.shape == grid:
        return frame
    for axis, (size, cells) in enumerate(zip(frame.shape, grid, strict=True)):
        if size % cells:  # Resizing programs differ on the pixels at the blocks' rims.
            if (inner := size // cells - 2) < 1:
                return None
            starts = np.ceil(np.arange(cells) * size / cells + 0.5).astype(int)
            frame = frame.take((starts[:, None] + np.arange(inner)).ravel(), axis)
    blocks = frame.reshape(grid[0], -1, grid[1], frame.shape[1] // grid[1])
    lows, highs = blocks.min(1).min(2).astype(float), blocks.max(1).max(2).astype(float)
    if (highs - lows > _EVENNESS * (highs.max() - lows.min())).any():
        return None
    return np.asarray(blocks.mean(1, dtype=float).mean(2))
