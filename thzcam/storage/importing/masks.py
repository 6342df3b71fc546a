"""Finds the masks in an array file or a folder of pictures, and codes them as 0, 1 and -1."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thzcam.errors import InputError, require_choice
from thzcam.optics.limits import check_size
from thzcam.optics.masks import Masks
from thzcam.storage.importing.arrays import (
    ARRAY_SUFFIXES,
    Source,
    StoredArray,
    list_arrays,
    listing,
)
from thzcam.storage.pictures import list_pictures, read_picture

_PIXELS_AT_ONCE = 2**22
_JPEG_RIPPLE = 0.25


class MaskStack(NamedTuple):
    """Masks that are counted and within the limits, but not yet loaded."""

    count: int  # type: ignore[assignment]
    description: str
    load: Callable[[], Masks]


def find_masks(source: Source, grid: tuple[int, int], variable: str | None) -> MaskStack:
    stack = _find(source, grid, variable)
    check_size(grid, stack.count)
    if not stack.count:
        raise InputError("There are no masks in it.")
    return stack


def _find(source: Source, grid: tuple[int, int], variable: str | None) -> MaskStack:
    if isinstance(source, str | os.PathLike):
        if Path(source).is_dir():
            files = list_pictures(source)
            span = f"pictures from {files[0].name} to {files[-1].name}"
            return MaskStack(len(files), span, partial(_load_pictures, files, grid))
        if Path(source).stat() and Path(source).suffix.lower() not in ARRAY_SUFFIXES:
            raise InputError(
                f"Masks come as a folder of pictures or in a file that ends in "
                f"{', '.join(ARRAY_SUFFIXES)}."
            )
    arrays = list_arrays(source)
    if variable is not None:
        require_choice("variable", variable, filter(None, arrays))
        arrays = {variable: arrays[variable]}
    stacks = {name: stack for name in arrays if (stack := _arrange(name, arrays[name], grid))}
    # Beside the masks, a vector with as many readings as pixels looks like one flat mask.
    stacks = {name: stack for name, stack in stacks.items() if stack.count > 1} or stacks
    if len(stacks) > 1:
        raise InputError(f"{' and '.join(stacks)} could be the masks. Name one with --variable.")
    if not stacks:
        rows, cols = grid
        raise InputError(
            f"The optics have {rows} x {cols} pixels, so the masks need the shape (count, {rows}, "
            f"{cols}), ({rows}, {cols}, count) or (count, {rows * cols}), but this holds "
            f"{listing(arrays)}. Check shape in [optics]."
        )
    return next(iter(stacks.values()))


def _arrange(name: str, array: StoredArray, grid: tuple[int, int]) -> MaskStack | None:
    """Where both ends of the shape could count the masks, the writer's custom decides."""
    shape, one_mask = array.shape, (grid, (grid[0] * grid[1],))
    first, last = shape[1:] in one_mask, shape[:-1] in one_mask
    if not (first or last):
        return None
    axis = -1 if last and (not first or (array.from_matlab and len(shape) == 3)) else 0
    by_columns = array.from_matlab and len(shape) == 2
    words = [f"{name} {shape}".strip(), f"counted along the {'last' if axis else 'first'} axis"]
    if len(shape) == 2:
        words.append(f"each flattened {'column by column' if by_columns else 'row by row'}")

    def load() -> Masks:
        stored = np.moveaxis(array.load(), axis, 0)
        masks, step = np.empty((len(stored), *grid), np.int8), _PIXELS_AT_ONCE // np.prod(grid)
        levels = np.array([-1, 0, 1])
        if stored.dtype.kind != "c" and stored.max() == 255:
            levels = np.array([0, 255])
        for start in range(0, len(stored), step):
            part = stored[start : start + step]
            part = part.reshape(len(part), *grid, order="F" if by_columns else "C")
            is_open, is_signed = part == levels[-1], part == -1
            wrong = ~(is_open | (part == 0) | (is_signed & (-1 in levels)))
            if wrong.any():
                raise InputError(
                    f"Mask {start + wrong.any((1, 2)).argmax() + 1} holds {part[wrong][0]:g}. "
                    "Masks are coded 0/1, 0/255 or ±1, all in the same way."
                )
            masks[start : start + step] = is_open.view(np.int8) - is_signed.view(np.int8)
        return masks

    return MaskStack(shape[axis], ", ".join(words), load)


def _load_pictures(files: list[Path], grid: tuple[int, int]) -> Masks:
    """White transmits. A picture may show each pixel as a block, as the projector did."""
    masks, (rows, cols) = np.empty((len(files), *grid), np.int8), grid
    for mask, file in zip(masks, files, strict=True):
        grey = read_picture(file)
        if grey.shape[0] % rows or grey.shape[1] % cols:
            raise InputError(
                f"{file.name} has {grey.shape[0]} x {grey.shape[1]} pixels, but the optics have "
                f"{rows} x {cols}. Crop it to the mask, or check shape in [optics]."
            )
        if grey.max() < 1.5 / 255:  # Coded 0/1, and so black to the eye.
            grey = np.sign(grey)
        blocks = grey.reshape(rows, -1, cols, grey.shape[1] // cols)
        mask[:] = blocks[:, 0, :, 0] > 0.5
        if abs(blocks - mask[:, None, :, None]).max() > _JPEG_RIPPLE:
            raise InputError(
                f"{file.name} is not a black and white pattern of {rows} x {cols} cells. Move it "
                "out of the folder if it is no mask."
            )
    return masks
