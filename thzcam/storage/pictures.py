"""Reads picture files as grey levels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence

from thzcam.errors import StorageError
from thzcam.storage.files import StrPath, list_files, reporting

MAX_PIXELS = 50_000_000
SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".gif", ".jpg", ".jpeg", ".pbm", ".pgm", ".webp")


def read_picture(path: StrPath) -> NDArray[np.float32]:
    """Black is 0 and white is 1. What is transparent counts as white, as on paper."""
    with _opened(path) as stored:
        return _grey(stored)


def read_frames(path: StrPath) -> Iterator[NDArray[np.float32]]:
    """Each page of a stack or an animation, as `read_picture` gives it."""
    with _opened(path) as stored:
        yield from map(_grey, ImageSequence.Iterator(stored))


def count_frames(path: StrPath) -> int:
    with _opened(path) as stored:
        return int(getattr(stored, "n_frames", 1))


def list_pictures(folder: StrPath) -> list[Path]:
    if not (files := list_files(folder, SUFFIXES)):
        raise StorageError(f"{folder} holds no pictures ({', '.join(SUFFIXES)}).")
    return files


@contextmanager
def _opened(path: StrPath) -> Iterator[Image.Image]:
    too_large = StorageError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels.")
    with (
        reporting(f"read the picture {path}"),
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        try:
            with Image.open(path) as stored:
                if stored.width * stored.height > MAX_PIXELS:
                    raise too_large
                yield stored
        except Image.DecompressionBombError:
            raise too_large from None
        except (
            SyntaxError,
            ValueError,
            TypeError,
            EOFError,
        ) as error:  # A broken file.
            raise StorageError(f"The picture {path} is damaged: {error}.") from None


def _grey(stored: Image.Image) -> NDArray[np.float32]:
    picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture, np.float32) / np.float32(1 if picture.mode == "F" else 65535)
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    if picture.mode not in ("1", "L"):  # Whole grey levels would round a dim blue to black.
        picture = picture.convert("RGB").convert("F")
    return np.asarray(picture.convert("F"), np.float32) / np.float32(255)
