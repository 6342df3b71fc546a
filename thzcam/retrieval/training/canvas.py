"""A supersampled canvas on which training scenes are drawn."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

SIDE = 28
SUPERSAMPLING = 4
FINE_SIDE = SIDE * SUPERSAMPLING

# A point is a complex number, column + i * row, so that a product turns and scales a shape.
Outline = NDArray[np.complex128]
CIRCLE: Outline = np.exp(2j * np.pi * np.arange(48) / 48)
SQUARE: Outline = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])


def stretched(outline: Outline, width: float, height: float) -> Outline:
    return np.asarray(outline.real * width + 1j * outline.imag * height)


class Drawing:
    """A scene that spans -1 to 1, seen magnified by `zoom` around `centre`."""

    def __init__(self, zoom: float = 1.0, centre: complex = 0j, background: float = 0.0) -> None:
        self.zoom, self.centre = zoom, centre
        self._image = Image.new("F", (FINE_SIDE, FINE_SIDE), background)
        self._draw = ImageDraw.Draw(self._image)

    def fill(self, outline: Outline, level: float) -> None:
        self._draw.polygon(self._to_fine_pixels(outline), fill=level)

    def stroke(self, path: Outline, width: float, level: float) -> None:
        width_px = max(1, round(width * self.zoom * FINE_SIDE / 2))
        self._draw.line(self._to_fine_pixels(path), fill=level, width=width_px, joint="curve")
        for end in (path[0], path[-1]):
            self.fill(end + CIRCLE * width / 2, level)

    def paste(self, picture: ArrayLike, turn: complex = 1) -> None:
        """Replace the scene by a square picture, turned and scaled by `turn`."""
        source = Image.fromarray(np.asarray(picture, dtype=np.float32))
        step = source.width / (FINE_SIDE * self.zoom * turn)
        corner = ((self.centre - (1 + 1j) / self.zoom) / turn + 1 + 1j) * source.width / 2
        affine = (step.real, -step.imag, corner.real, step.imag, step.real, corner.imag)
        self._image.paste(
            source.transform(
                self._image.size, Image.Transform.AFFINE, affine, Image.Resampling.BICUBIC
            )
        )

    def pixels(self) -> NDArray[np.float32]:
        return np.array(self._image.reduce(SUPERSAMPLING))

    def _to_fine_pixels(self, outline: Outline) -> list[float]:
        points = ((outline - self.centre) * self.zoom + 1 + 1j) * FINE_SIDE / 2
        return list(points.view(np.float64).tolist())
