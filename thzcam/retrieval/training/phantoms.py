"""Randomised Shepp-Logan head phantoms."""

import numpy as np
from numpy.typing import NDArray

from thzcam.retrieval.training.canvas import CIRCLE, Drawing, stretched

# Shepp and Logan's ellipses at Toft's contrast, in the order of painting:
# level, half-width, half-height, centre (column + i * row), turn in degrees.
_SKULL = ((1.0, 0.69, 0.92, 0j, 0), (0.2, 0.6624, 0.874, 0.0184j, 0))
_FEATURES = (
    (0.3, 0.21, 0.25, -0.35j, 0),
    (0.0, 0.11, 0.31, 0.22, 18),
    (0.0, 0.16, 0.41, -0.22, -18),
    (0.3, 0.046, 0.046, -0.1j, 0),
    (0.3, 0.046, 0.046, 0.1j, 0),
    (0.3, 0.046, 0.023, -0.08 + 0.605j, 0),
    (0.3, 0.023, 0.023, 0.606j, 0),
    (0.3, 0.023, 0.046, 0.06 + 0.605j, 0),
)


def draw_phantom(
    canvas: Drawing, rng: np.random.Generator, turn: complex = 1, level_spread: float = 0.0
) -> None:
    """Paint a phantom whose ellipses vary in place and size, and by `level_spread` in level."""
    width, height = rng.uniform(0.8, 1.05, 2)
    middle = complex(*rng.normal(0, 0.025, 2))
    for ellipses, looseness in ((_SKULL, 0.008), (_FEATURES, 0.15)):
        for level, half_width, half_height, centre, turn_deg in ellipses:
            jitter = rng.normal(0, looseness, 5)
            ellipse = stretched(CIRCLE, half_width * (1 + jitter[0]), half_height * (1 + jitter[1]))
            ellipse *= np.exp(1j * (np.radians(turn_deg) + jitter[2]))
            ellipse += centre + 0.25 * complex(*jitter[3:])
            shade = float(np.clip(level + rng.normal() * level_spread, 0, 1))
            canvas.fill(middle + turn * stretched(ellipse, width, height), shade)


def shepp_logan_phantoms(count: int, seed: int = 0) -> NDArray[np.float32]:
    """Upright 28 x 28 phantoms, (count, 28, 28): the data set of the `shepp-logan` generator."""
    rng = np.random.default_rng(seed)

    def phantom() -> NDArray[np.float32]:
        canvas = Drawing()
        draw_phantom(canvas, rng)
        return canvas.pixels()

    return np.stack([phantom() for _ in range(count)])
