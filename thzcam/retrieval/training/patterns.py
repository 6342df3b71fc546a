"""Training scenes that repeat or fill the field: gratings, lattices, textures and photographs."""

from functools import cache

import numpy as np
from matplotlib.cbook import get_sample_data
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from thzcam.retrieval.training.canvas import FINE_SIDE, SIDE, SUPERSAMPLING, stretched
from thzcam.retrieval.training.parts import random_turn

Scene = NDArray[np.float32]
_FREQUENCIES = np.fft.fftfreq(2 * SIDE)[:, None] * 1j + np.fft.rfftfreq(2 * SIDE)
_STEPS_PX = (np.arange(FINE_SIDE, dtype=np.float32) + 0.5) / SUPERSAMPLING - SIDE / 2
_POINTS_PX = _STEPS_PX + 1j * _STEPS_PX[:, None]


def texture(rng: Generator, zoom: float, roughness: float) -> Scene:
    """A random field of unit variance with a power-law spectrum, often streaky."""
    along_grain = _FREQUENCIES * random_turn(rng, upright_share=0.7)
    frequency = zoom * abs(stretched(along_grain, 1, np.exp(rng.normal(0, 0.9))))
    envelope = (frequency + 0.04) ** (roughness - 2) / (1 + (frequency / 0.6) ** 6)
    spectrum = envelope * (rng.normal(size=(*envelope.shape, 2)) @ [1, 1j])
    field = np.fft.irfft2(spectrum)[:SIDE, :SIDE]
    return np.asarray((field - field.mean()) / field.std(), dtype=np.float32)


def waves(rng: Generator) -> Scene:
    """Stripes, rings or a maze: a few waves of about one period, shaded or cut to two levels."""
    count = rng.choice([1, 1, 2, 3, 8])
    period_px, bend = np.exp(rng.uniform(1, 2.8)), rng.choice([0, 0, 0.03, 0.1])
    field = np.zeros(_POINTS_PX.shape, np.float32)
    for _ in range(count):
        points = (_POINTS_PX - complex(*rng.normal(0, 4, 2))) * random_turn(rng)
        path_px = abs(points) if rng.random() < 0.2 else points.real
        path_px = path_px + bend * rng.uniform(-0.5, 0.5) * abs(points) ** 2
        turns = path_px / (period_px * np.exp(rng.normal(0, 0.2))) + rng.random()
        field += np.cos(2 * np.pi * turns.astype(np.float32)) / np.sqrt(count)
    if rng.random() < 0.4:
        return _averaged(0.5 + rng.uniform(0.2, 0.5) * field)
    return _averaged(field > rng.uniform(-0.4, 0.6))


def lattice(rng: Generator) -> Scene:
    """Holes or tiles at a regular pitch, all alike or each with its own level."""
    pitch_px = np.exp(rng.uniform(0.8, 2.1) + rng.normal(0, 0.1, 2))
    points = (_POINTS_PX + complex(*rng.uniform(0, 8, 2))) * random_turn(rng, upright_share=0.6)
    cells = np.stack([points.real, points.imag]) / pitch_px[:, None, None]
    index = np.floor(cells).astype(int)
    levels = (np.ones((32, 32)), rng.random((32, 32)), rng.random((32, 32)) < 0.5)[rng.integers(3)]
    within = abs(cells - index - 0.5)
    reach = np.hypot(*within) if rng.random() < 0.5 else within.max(axis=0)
    size = (
        rng.uniform(0.2, 0.42) if levels.all() and levels.min() == 1 else rng.choice([0.35, 1, 1])
    )
    return _averaged(levels[index[0], index[1]] * (reach < size))


def grain(rng: Generator) -> Scene:
    """A material with no edges, such as wood, paper or foam."""
    field = texture(rng, 1, rng.uniform(-0.5, 1.2))
    if rng.random() < 0.3:
        field = 1.5 * np.tanh(field * rng.uniform(1, 3))
    return np.asarray(rng.uniform(0.3, 0.7) + rng.uniform(0.05, 0.22) * field, np.float32)


def photograph(rng: Generator) -> Scene:
    """A detail of a photograph, at some magnification and exposure."""
    picture = _sample_photograph()
    side = SIDE * rng.uniform(1.5, 6)  # Never the whole face, which would be learned by heart.
    left, top = rng.uniform(0, np.array(picture.size) - side)
    box = (left, top, left + side, top + side)
    detail = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BOX, box), np.float32)
    darkest = detail.min() * rng.random()
    detail = (detail - darkest) / max(detail.max() - darkest, 40) * rng.uniform(0.7, 1)
    return np.asarray(detail ** np.exp(rng.normal(0, 0.3)), np.float32)


@cache
def _sample_photograph() -> Image.Image:
    """The public-domain portrait that comes with Matplotlib."""
    return Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).convert("L")


def _averaged(fine: NDArray[np.floating | np.bool_]) -> Scene:
    blocks = fine.reshape(SIDE, SUPERSAMPLING, SIDE, SUPERSAMPLING)
    return np.asarray(blocks.mean(axis=(1, 3)), np.float32)
