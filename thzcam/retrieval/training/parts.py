"""The parts of which stencils and test targets are made."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from thzcam.retrieval.training.canvas import CIRCLE, SQUARE, Drawing, Outline, stretched

Part = Callable[[Generator], list[Outline]]


def random_turn(rng: Generator, upright_share: float = 0.3) -> complex:
    if rng.random() < upright_share:
        return complex(1j ** rng.integers(4))
    return complex(np.exp(2j * np.pi * rng.random()))


def blob(rng: Generator) -> list[Outline]:
    orders = np.arange(2, 7)[:, None]
    ripple = rng.normal(0, rng.uniform(0.1, 0.4), (5, 2)) @ [[1], [1j]] / orders
    return [CIRCLE * np.exp((ripple * CIRCLE**orders).real.sum(0))]


def polygon(rng: Generator) -> list[Outline]:
    corners = rng.integers(3, 10)
    angles = 2 * np.pi * (np.arange(corners) + rng.uniform(-0.4, 0.4, corners)) / corners
    return [np.asarray(rng.uniform(0.55, 1.25, corners) * np.exp(1j * angles))]


def _disc(rng: Generator) -> list[Outline]:
    return [CIRCLE * rng.uniform(0.3, 0.9)]


def _ellipse(rng: Generator) -> list[Outline]:
    return [stretched(CIRCLE, 1, rng.uniform(0.3, 0.9))]


def _rectangle(rng: Generator) -> list[Outline]:
    return [stretched(SQUARE, *rng.uniform(0.35, 0.95, 2))]


def _slit(rng: Generator) -> list[Outline]:
    return [stretched(SQUARE, rng.uniform(0.8, 2), rng.uniform(0.08, 0.3))]


def _bars(rng: Generator) -> list[Outline]:
    count = rng.integers(2, 6)
    pitch = rng.uniform(1.8, 3) / count
    bar = stretched(SQUARE, pitch * rng.uniform(0.18, 0.32), rng.uniform(0.5, 1.1))
    return [bar + pitch * (i - (count - 1) / 2) for i in range(count)]


def _cross(rng: Generator) -> list[Outline]:
    arm = stretched(SQUARE, 1, rng.uniform(0.12, 0.35))
    slide = 0 if rng.random() < 0.6 else rng.uniform(-0.9, 0.9)
    return [arm, 1j * arm + slide]


def _ring(rng: Generator) -> list[Outline]:
    outer = stretched((CIRCLE, CIRCLE, SQUARE)[rng.integers(3)], 1, min(1, rng.uniform(0.6, 1.6)))
    outer = np.append(outer, outer[0])
    return [np.concatenate([outer, outer[::-1] * rng.uniform(0.4, 0.8)])]


def _spokes(rng: Generator) -> list[Outline]:
    count = rng.integers(3, 9)
    wedge = np.append(0, 1.4 * np.exp(1j * np.linspace(0, np.pi / count, 4)))
    return [wedge * np.exp(2j * np.pi * i / count) for i in range(count)]


def _block_letter(rng: Generator) -> list[Outline]:
    """A few straight strokes between the nodes of a 2 x 3 lattice, as capitals are."""
    nodes = np.array([-0.6 - 1j, 0.6 - 1j, -0.6, 0.6, -0.6 + 1j, 0.6 + 1j, -1j, 1j])
    half_width = rng.uniform(0.12, 0.28)
    strokes: list[Outline] = []
    while len(strokes) < 3:
        start, end = rng.choice(nodes, 2, replace=False)
        span = end - start
        if span.real * span.imag == 0 or rng.random() < 0.15:
            stroke = stretched(SQUARE, abs(span) / 2 + half_width, half_width)
            strokes.append((start + end) / 2 + stroke * span / abs(span))
    return strokes


_PARTS: tuple[Part, ...] = (
    *(_disc, _rectangle, _bars, _cross) * 2,
    *(_ellipse, _slit, _ring, _spokes, _block_letter, blob, polygon),
)


def draw_part(canvas: Drawing, rng: Generator, centre: complex, size: float, level: float) -> None:
    """Paint one part of a random kind at a random angle."""
    turn = size * random_turn(rng)
    if rng.random() < 0.08:
        knots = rng.uniform(-1.5, 1.5, (5, 2)) @ [1, 1j]
        curve = np.polynomial.Polynomial.fit(np.arange(5), knots, 3).linspace(20)[1]
        canvas.stroke(centre + turn * curve, rng.uniform(0.06, 0.2), level)
        return
    for outline in _PARTS[rng.integers(len(_PARTS))](rng):
        canvas.fill(centre + turn * outline, level)
