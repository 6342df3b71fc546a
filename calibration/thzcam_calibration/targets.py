"""The known target, drawn on any grid wherever it may lie."""

from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage

from thzcam.errors import InputError
from thzcam.optics.model import Optics
from thzcam.optics.parameters import Array
from thzcam.optics.target import apertures_mm
from thzcam.storage.files import StrPath
from thzcam.storage.pictures import read_picture

TargetSource = ArrayLike | StrPath | None
_DOTS_PER_PIXEL = 9  # Three to a cell of the finest grid that the fit uses.
_MAX_STRETCH = 1.05  # Lets a picture be cropped by eye, but not to other proportions.
# How the target appears, for each (mirrored left to right, then quarter turns anticlockwise).
_ORIENTATIONS = {
    (True, 0): "flipped left to right",
    (True, 2): "flipped top to bottom",
    (False, 2): "turned by 180°",
    (False, 1): "turned anticlockwise by 90°",
    (False, 3): "turned clockwise by 90°",
    (True, 1): "flipped about the diagonal from top left",
    (True, 3): "flipped about the diagonal from top right",
}


class Target:
    """A picture that fills the field of view. Beyond it, its edge goes on."""

    def __init__(self, dots: NDArray[np.float32], optics: Optics, orientation: str = "") -> None:
        self.dots, self.optics, self.orientation = dots, optics, orientation
        self._averaged: dict[int, NDArray[np.float32]] = {}

    @classmethod
    def load(cls, source: TargetSource, optics: Optics) -> Self:
        """From an array, a picture file in which white transmits, or None for the standard one."""
        rows, cols = (side * _DOTS_PER_PIXEL for side in optics.shape)
        if source is None:
            return cls(_standard_dots(optics), optics)
        picture = read_picture(source) if isinstance(source, str | PathLike) else np.asarray(source)
        _check(picture, optics)
        resized = Image.fromarray(picture.astype(np.float32)).resize(
            (cols, rows), Image.Resampling.BOX
        )
        return cls(np.asarray(resized), optics)

    @cached_property
    def removed(self) -> "Target":
        """The empty beam."""
        return Target(np.ones_like(self.dots), self.optics)

    def placed(self, placement: tuple[float, float, float], refinement: int = 1) -> Array:
        """The mean over each cell, when moved (down, across) in mm and turned anticlockwise."""
        step = _DOTS_PER_PIXEL // refinement
        if step not in self._averaged:
            self._averaged[step] = ndimage.uniform_filter(self.dots, step, mode="nearest")
        shape = np.multiply(self.optics.shape, refinement)
        cos, sin = np.cos(np.radians(placement[2])), np.sin(np.radians(placement[2]))
        matrix = step * np.array([[cos, sin], [-sin, cos]])
        middle = (shape - 1) / 2 + np.array(placement[:2]) * refinement / self.optics.pixel_mm
        offset = (np.array(self.dots.shape) - 1) / 2 - matrix @ middle
        return np.asarray(
            ndimage.affine_transform(
                self._averaged[step], matrix, offset, tuple(shape), float, order=1, mode="nearest"
            )
        )

    def reoriented(self) -> Iterator["Target"]:
        """The target flipped and turned in every way that looks different and fits the grid."""
        seen = [self.dots]
        for (mirrored, turns), orientation in _ORIENTATIONS.items():
            dots = np.rot90(self.dots[:, ::-1] if mirrored else self.dots, turns)
            if dots.shape == self.dots.shape and all(abs(dots - d).mean() > 1e-3 for d in seen):
                seen.append(dots)
                yield Target(dots, self.optics, orientation)


def _standard_dots(optics: Optics) -> NDArray[np.float32]:
    def covered(side: int, edges_mm: Array) -> NDArray[Any]:
        edges = (edges_mm / optics.pixel_mm + side / 2) * _DOTS_PER_PIXEL
        beyond = np.clip(edges[..., None] - np.arange(side * _DOTS_PER_PIXEL), 0, 1)
        return np.asarray(beyond[:, 1] - beyond[:, 0], np.float32)

    apertures, (rows, cols) = apertures_mm(optics), optics.shape
    return np.asarray(covered(rows, apertures[:, :2]).T @ covered(cols, apertures[:, 2:]))


def _check(picture: NDArray[Any], optics: Optics) -> None:
    if picture.ndim != 2 or picture.dtype.kind not in "biuf" or not picture.size:
        raise InputError(
            f"The target must be a picture file or a 2-D array of real numbers, not "
            f"{picture.dtype} of shape {picture.shape}."
        )
    if not (picture.min() >= 0 and 0 < picture.max() <= 1):
        raise InputError(
            "The target is a transmission from 0 (foil, black) to 1 (open, white), and not all "
            f"foil. This one goes from {float(picture.min()):g} to {float(picture.max()):g}."
        )
    scales = np.divide(picture.shape, optics.shape)
    if scales.max() > _MAX_STRETCH * scales.min():
        raise InputError(
            f"The target has {picture.shape[0]} x {picture.shape[1]} points, but must fill the "
            f"field of view of {optics.shape[0]} x {optics.shape[1]} pixels. Crop or pad it to "
            "those proportions."
        )
