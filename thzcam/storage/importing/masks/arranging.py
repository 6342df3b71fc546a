"""Tells which of a file's arrays holds the masks, and which of its axes counts them."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError, unknown_name
from thzcam.storage.importing.arrays import listing
from thzcam.storage.importing.masks.frames import MaskFrames, on_grid
from thzcam.storage.importing.masks.levels import coded
from thzcam.storage.importing.masks.recipes import Grid
from thzcam.storage.importing.options import ChoiceError, ImportOptions
from thzcam.storage.importing.stored import StoredArray

MAX_FRAME_PIXELS = 4_000_000_000  # In all the frames of one array.


class MaskStack(NamedTuple):
    """Masks that are counted, but not yet loaded."""

    count: int  # type: ignore[assignment]
    load: Callable[[], tuple[NDArray[Any], list[str]]]  # The masks, and how they were taken.
    variable: str | None = None


class _Layout(NamedTuple):
    misfit: int  # 0 for masks on the grid, 1 for enlarged ones, and more for frames with a border.
    axis: int  # That counts the masks.
    frame: Grid


def stack_among(arrays: dict[str, StoredArray], grid: Grid, options: ImportOptions) -> MaskStack:
    if (wanted := options.variable) is not None:
        names = [wanted] if wanted in arrays else [n for n in arrays if n.endswith(f".{wanted}")]
        if not names:
            raise unknown_name("variable", wanted, filter(None, arrays))
        arrays = {name: arrays[name] for name in names}
    arrays = {n: a.reshaped(*a.long_sides) if len(a.shape) > 3 else a for n, a in arrays.items()}
    layouts = {name: found for name in arrays if (found := _layout(arrays[name], grid))}
    if not layouts:
        rows, cols = grid
        raise InputError(
            f"The optics have {rows} x {cols} pixels, so the masks need the shape (count, {rows}, "
            f"{cols}), ({rows}, {cols}, count) or (count, {rows * cols}), but this holds "
            f"{listing(arrays)}. Check shape in [optics]."
        )
    # Beside the masks, a vector with as many readings as pixels looks like one flat mask.
    ranks = {n: (arrays[n].shape[found.axis] == 1, found.misfit) for n, found in layouts.items()}
    name, *others = (name for name in ranks if ranks[name] == min(ranks.values()))
    if others:
        choices = {each: each for each in (name, *others)}
        raise ChoiceError(f"{' and '.join(choices)} could be the masks.", "variable", choices)
    return _stack(name, arrays[name], layouts[name], grid, options)


def _layout(array: StoredArray, grid: Grid) -> _Layout | None:
    """Where both ends of the shape fit equally well, the writer's custom decides."""
    shape = array.shape
    if len(shape) == 4 and shape[3] in (3, 4):  # In colour.
        shape, axes = shape[:3], [0]
    else:
        axes = [-1, 0] if array.from_matlab and len(shape) == 3 else [0, -1]
    layouts = []
    for axis in axes:
        frame = shape[:-1] if axis else shape[1:]
        if len(frame) == 1:
            scale = math.isqrt(frame[0] // math.prod(grid))
            if scale and scale**2 * math.prod(grid) == frame[0]:
                layouts.append(_Layout(scale > 1, axis, (scale * grid[0], scale * grid[1])))
        elif len(frame) == 2 and frame[0] >= grid[0] and frame[1] >= grid[1]:
            is_alike = frame[0] * grid[1] == frame[1] * grid[0]
            is_roomy = frame[0] >= 2 * grid[0] and frame[1] >= 2 * grid[1]
            if is_alike or is_roomy or axis == axes[0]:
                misfit = (frame != grid) + (not is_alike) * (2 - is_roomy)
                layouts.append(_Layout(misfit, axis, (frame[0], frame[1])))
    return min(layouts, key=lambda layout: layout.misfit, default=None)


def _stack(
    name: str, array: StoredArray, layout: _Layout, grid: Grid, options: ImportOptions
) -> MaskStack:
    count, is_flat = array.shape[layout.axis], len(array.shape) == 2
    by_columns = is_flat and array.runs_by_columns(options.flatten)
    how = [listing({name: array}), f"counted along the {'last' if layout.axis else 'first'} axis"]
    how += [f"each flattened {'column by column' if by_columns else 'row by row'}"] * is_flat
    if array.size > MAX_FRAME_PIXELS:
        raise InputError(f"{how[0]} is beyond the limit of {MAX_FRAME_PIXELS:,} pixels.")

    def load() -> tuple[NDArray[Any], list[str]]:
        stored, where = np.moveaxis(array.load(), layout.axis, 0), list[str]()
        if is_flat:
            stored = stored.reshape(count, *layout.frame, order="F" if by_columns else "C")

        def each_frame() -> Iterator[NDArray[Any]]:
            return (frame[..., :3].mean(2) if frame.ndim == 3 else frame for frame in stored)

        values = stored
        if stored.shape[1:] != grid and stored.dtype.kind != "c":
            values, where = on_grid(MaskFrames(count, each_frame, _numbered), grid, options.crop)
        masks, levels = coded(values, _numbered, 0, options.grey)
        return masks, [*how, *where, levels]

    return MaskStack(count, load, name)


def _numbered(place: int) -> str:
    return f"Mask {place + 1}"
