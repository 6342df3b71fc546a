"""Reads a picture file as grey levels."""

import warnings

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from thzcam.errors import StorageError
from thzcam.storage.files import StrPath, reporting


def read_picture(path: StrPath) -> NDArray[np.float32]:
    """Black is 0 and white is 1. What is transparent counts as white, as on paper."""
    with (
        reporting(f"read the picture {path}"),
        warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
    ):
        try:
            with Image.open(path) as stored:
                picture = ImageOps.exif_transpose(stored)
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise StorageError(f"{path} is too large: {error}") from None
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture, np.float32) / np.float32(1 if picture.mode == "F" else 65535)
    paper = Image.new("RGBA", picture.size, "white")
    grey = Image.alpha_composite(paper, picture.convert("RGBA")).convert("L")
    return np.asarray(grey, np.float32) / np.float32(255)
