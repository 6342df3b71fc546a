"""The samples that can be put on the virtual bench, as amplitude transmission."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import unknown_name
from thzcam.optics.model import Optics
from thzcam.optics.target import standard_target
from thzcam.storage.pictures import read_picture

Map = NDArray[Any]
POLYETHYLENE_INDEX = 1.53
_DRY_LEAF = 0.85  # Made up, like its water: the leaf shows a change, and has no phase.


@dataclass(frozen=True)
class Points:
    """Places on the sample, measured from its middle."""

    down_mm: Map
    across_mm: Map
    optics: Optics
    age: float = 0.0  # For how many time constants it has been drying.

    @property
    def scaled(self) -> tuple[Map, Map]:
        """The same with the shorter side of the field of view spanning -1 to 1."""
        half_mm = min(self.optics.shape) * self.optics.pixel_mm / 2
        return self.down_mm / half_mm, self.across_mm / half_mm

    def inside(self, *boxes: tuple[float, float, float, float]) -> Map:
        """1 in any of the (top, bottom, left, right) boxes, in scaled units."""
        y, x = self.scaled
        hits = [(t <= y) & (y < b) & (left <= x) & (x < right) for t, b, left, right in boxes]
        return np.asarray(np.any(hits, axis=0), float)


def stencil(points: Points) -> Map:
    """The letters THz, cut from foil."""
    y, x = points.scaled
    t = [(-0.8, -0.6, -0.85, -0.1), (-0.8, 0.05, -0.58, -0.37)]
    h = [(-0.8, 0.05, 0.1, 0.3), (-0.8, 0.05, 0.6, 0.8), (-0.47, -0.28, 0.1, 0.8)]
    z = [(0.22, 0.39, -0.36, 0.36), (0.7, 0.87, -0.36, 0.36)]
    diagonal = (abs(y - 0.545) < 0.17) & (abs(x + 1.3 * (y - 0.545)) < 0.16)
    return np.asarray(np.maximum(points.inside(*t, *h, *z), diagonal))


def letter_f(points: Points) -> Map:
    """A letter with no symmetry, which shows any flip or turn."""
    return points.inside((-0.7, 0.7, -0.5, -0.2), (-0.7, -0.4, -0.5, 0.5), (-0.1, 0.2, -0.5, 0.25))


def star(points: Points) -> Map:
    y, x = points.scaled
    return np.asarray((np.hypot(y, x) < 0.85) & (np.cos(6 * np.arctan2(y, x)) > 0), float)


def phantom(points: Points) -> Map:
    """A bright shell round a grey body with two voids and an inclusion."""
    (y, x), scene = points.scaled, np.zeros_like(points.down_mm)
    for level, down, across, half_height, half_width in (
        (1.0, 0, 0, 0.88, 0.7),
        (0.35, 0.01, 0, 0.78, 0.61),
        (0.0, 0.08, -0.27, 0.36, 0.15),
        (0.0, 0.05, 0.26, 0.26, 0.12),
        (0.7, -0.42, 0.03, 0.18, 0.2),
    ):
        scene[np.hypot((y - down) / half_height, (x - across) / half_width) < 1] = level
    return scene


def leaf(points: Points) -> Map:
    """A leaf in the open beam. Its water absorbs; the rim dries first, and the veins last."""
    y, x = points.scaled
    along, across = 0.8 * y - 0.6 * x, abs(0.6 * y + 0.8 * x)
    inwards = 1 - across / (0.55 * (1 - ((along + 0.1) / 0.85) ** 2)).clip(min=1e-9)
    stalk = (across < 0.07) & (along > -0.8) & (along < 1.1)
    vein = stalk | ((inwards > 0.15) & ((along + across) % 0.45 < 0.1))
    water = np.where(vein, 2.2, 1.3) * np.exp(
        -points.age / np.where(vein, 3, 0.4 + inwards.clip(0))
    )
    return np.asarray(np.where(stalk | (inwards > 0), _DRY_LEAF * np.exp(-water), 1))


def target(points: Points) -> Map:
    return standard_target(points.optics, points.down_mm, points.across_mm)


def _polyethylene(points: Points, thickness_mm: Map) -> Map:
    delay_rad = 2 * np.pi * (POLYETHYLENE_INDEX - 1) * thickness_mm / points.optics.wavelength_mm
    # What the two faces reflect, 4 n / (n + 1)², is lost. The bulk absorbs next to nothing.
    passed = 4 * POLYETHYLENE_INDEX / (POLYETHYLENE_INDEX + 1) ** 2
    return np.asarray(np.where(thickness_mm > 0, passed, 1) * np.exp(1j * delay_rad))


def wedge(points: Points) -> Map:
    """Five steps of polyethylene, 0.1 to 0.5 mm thick from left to right."""
    edges = np.linspace(-5 / 7, 5 / 7, 6)
    steps = sum(points.inside((-4 / 7, 4 / 7, left, edges[-1])) for left in edges[:-1])
    return _polyethylene(points, np.asarray(0.1 * steps))


def lens(points: Points) -> Map:
    """A plano-convex lens of polyethylene, 0.6 mm thick in the middle."""
    return _polyethylene(points, 0.6 * (1 - (np.hypot(*points.scaled) / 0.7) ** 2).clip(min=0))


def void(points: Points) -> Map:
    """A polyethylene sheet 0.4 mm thick that hides a void 2 mm wide and 0.2 mm deep."""
    hollow = np.hypot(points.down_mm + 1, points.across_mm - 1.5) < 1
    return _polyethylene(points, points.inside((-0.7, 0.7, -0.7, 0.7)) * (0.4 - 0.2 * hollow))


SCENES: dict[str, Callable[[Points], Map]] = {
    "stencil": stencil,
    "letter-f": letter_f,
    "star": star,
    "phantom": phantom,
    "leaf": leaf,
    "target": target,
    "wedge": wedge,
    "lens": lens,
    "void": void,
    "empty": lambda points: np.ones_like(points.down_mm),
    "blocked": lambda points: np.zeros_like(points.down_mm),
}
DRYING = (leaf,)


def find_scene(scene: str | Map, folder: Path) -> Callable[[Points], Map]:
    """A scene by its name, or a picture file or an array that fills the field of view."""
    if isinstance(scene, str):
        if scene.lower() in SCENES:
            return SCENES[scene.lower()]
        if not Path(scene).suffix:
            raise unknown_name("scene", scene, SCENES)
    picture = read_picture(folder / scene) if isinstance(scene, str) else np.asarray(scene)

    def sampled(points: Points) -> Map:
        row, col = (
            np.floor((at_mm / (side * points.optics.pixel_mm) + 0.5) * size).astype(int)
            for at_mm, side, size in zip(
                (points.down_mm, points.across_mm), points.optics.shape, picture.shape, strict=True
            )
        )
        return np.asarray(picture[row.clip(0, len(picture) - 1), col.clip(0, picture.shape[1] - 1)])

    return sampled
