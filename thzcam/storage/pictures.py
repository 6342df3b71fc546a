"""Reads picture files as grey levels."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from thzcam.errors import StorageError
from thzcam.storage.files import StrPath, list_files, reporting

MAX_PIXELS = 50_000_000
SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".gif", ".jpg", ".jpeg", ".pbm", ".pgm", ".webp")


def read_picture(path: StrPath) -> NDArray[np.float32]:
    """Black is 0 and white is 1. What is transparent counts as white, as on paper."""
    too_large = StorageError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels.")
    with (
        reporting(f"read the picture {path}"),
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        try:
            with Image.open(path) as stored:
                if stored.width * stored.height > MAX_PIXELS:
                    raise too_large
                picture = ImageOps.exif_transpose(stored)
        except Image.DecompressionBombError:
            raise too_large from None
        except (SyntaxError, ValueError) as error:  # How Pillow reports some broken files.
            raise StorageError(f"The picture {path} is damaged: {error}.") from None
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture, np.float32) / np.float32(1 if picture.mode == "F" else 65535)
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return np.asarray(picture.convert("L"), np.float32) / np.float32(255)


def list_pictures(folder: StrPath) -> list[Path]:
    if not (files := list_files(folder, SUFFIXES)):
        raise StorageError(f"{folder} holds no pictures ({', '.join(SUFFIXES)}).")
    return files
