"""Masks that come as a file each, or as the pages of one picture file."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.storage import pictures
from thzcam.storage.files import list_files
from thzcam.storage.importing.arrays import list_arrays, naming
from thzcam.storage.importing.masks.arranging import MaskStack, stack_among
from thzcam.storage.importing.masks.frames import MaskFrames, on_grid
from thzcam.storage.importing.masks.levels import coded
from thzcam.storage.importing.masks.recipes import Grid
from thzcam.storage.importing.masks.tables import table_arrays
from thzcam.storage.importing.options import ImportOptions
from thzcam.storage.importing.stored import StoredArray, decoding
from thzcam.storage.importing.text.tables import TEXT_SUFFIXES

_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".webp")
_RIPPLE, _LOSSY_RIPPLE = 0.1, 0.25  # Of the range from black to white.


def in_folder(folder: Path, grid: Grid, options: ImportOptions) -> MaskStack:
    files = list_files(folder, pictures.SUFFIXES) or list_files(folder, (".npy", *TEXT_SUFFIXES))
    if not files:
        raise InputError("It holds no pictures, .npy files or tables.")

    def read(file: Path) -> NDArray[Any]:
        if file.suffix.lower() in pictures.SUFFIXES:
            return pictures.read_picture(file)
        with naming(file.name, ""):
            is_array = file.suffix.lower() == ".npy"
            arrays = list_arrays(file) if is_array else table_arrays(file, None, options.decimal)
            if len((array := next(iter(arrays.values()))).shape) != 2:
                raise InputError(f"A mask has rows and columns, not the shape {array.shape}.")
            return array.load()

    frames = MaskFrames(len(files), partial(map, read, files), lambda place: files[place].name)
    return _of_frames(frames, files[0], f"{files[0].name} to {files[-1].name}", grid, options)


def in_picture_stack(path: Path, grid: Grid, options: ImportOptions) -> MaskStack:
    if array := _array_in_tiff(path):
        return stack_among({"": array}, grid, options)
    count = pictures.count_frames(path)
    frames = MaskFrames(
        count, partial(pictures.read_frames, path), lambda place: f"Page {place + 1}"
    )
    return _of_frames(frames, path, f"{count} pages", grid, options)


def _array_in_tiff(path: Path) -> StoredArray | None:
    """A TIFF that was written from one array, whose type may be one that pictures cannot have."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return None
    import tifffile

    with decoding(), tifffile.TiffFile(path) as tiff:
        is_readable = tiff.pages.first.compression in tifffile.TIFF.DECOMPRESSORS
        if not (is_readable and (tiff.is_shaped or tiff.is_imagej)):
            return None
        if len({series.shape for series in tiff.series}) > 1:
            return None
        pages, shape = len(tiff.series), tiff.series[0].shape

    def read() -> NDArray[Any]:
        with tifffile.TiffFile(path) as tiff:
            if pages == 1:
                return tiff.asarray(out="memmap")
            return np.stack([series.asarray() for series in tiff.series])

    return StoredArray(shape if pages == 1 else (pages, *shape), read)


def _of_frames(
    frames: MaskFrames, file: Path, span: str, grid: Grid, options: ImportOptions
) -> MaskStack:
    suffix = file.suffix.lower()
    ripple = (_LOSSY_RIPPLE if suffix in _LOSSY_SUFFIXES else _RIPPLE) * (
        suffix in pictures.SUFFIXES
    )

    def load() -> tuple[NDArray[Any], list[str]]:
        values, where = on_grid(frames, grid, options.crop)
        masks, levels = coded(values, frames.name_of, ripple, options.grey)
        return masks, [span, *where, levels]

    return MaskStack(frames.count, load)
