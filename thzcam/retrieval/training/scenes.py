"""Generated scenes of many kinds, on which the general prior is trained."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from thzcam.retrieval.training import patterns
from thzcam.retrieval.training.canvas import CIRCLE, SIDE, Drawing, stretched
from thzcam.retrieval.training.parts import blob, draw_part, polygon, random_turn
from thzcam.retrieval.training.patterns import Scene, texture
from thzcam.retrieval.training.phantoms import draw_phantom


def generated_scenes(
    rng: Generator, pictures: Scene | None = None, picture_share: float = 0.16
) -> Iterator[Scene]:
    """Endless 28 x 28 scenes in [0, 1], a share of them made from the square `pictures`."""
    kinds = (_stencil, _textured_object, _phantom, _clutter, _pattern, _specks)
    shares = (0.34, 0.28, 0.12, 0.07, 0.16, 0.03)
    while True:
        if pictures is not None and rng.random() < picture_share:
            scene = _picture(rng, pictures[rng.integers(len(pictures))])
        else:
            scene = np.rot90(kinds[rng.choice(len(kinds), p=shares)](rng), int(rng.integers(4)))
        yield _vary_levels(rng, scene.clip(0, 1)).astype(np.float32)


def _view(rng: Generator, whole_share: float = 0.65, background: float = 0.0) -> Drawing:
    """The whole scene, or a detail of it as a larger grid would show it."""
    if rng.random() < whole_share:
        return Drawing(background=background)
    zoom = float(np.exp(rng.uniform(0.2, 1.4)))
    reach = 1.05 - 1 / zoom
    return Drawing(zoom, complex(*rng.uniform(-reach, reach, 2)), background)


def _vary_levels(rng: Generator, scene: Scene) -> Scene:
    if rng.random() < 0.04:
        scene = gaussian_filter(scene, rng.uniform(0.4, 1.2))
    if rng.random() < 0.12:
        scene = scene * rng.uniform(0.3, 1)
    if rng.random() < 0.12:
        scene = 1 - scene
    if rng.random() < 0.05:
        darkest, brightest = np.sort(rng.random(2))
        scene = darkest + (brightest - darkest) * scene
    elif rng.random() < 0.03:  # A faint loss in an open beam, as paper or thin plastic makes.
        scene = 1 - scene * rng.uniform(0.08, 0.35)
    return scene


def _stencil(rng: Generator) -> Scene:
    canvas, count = _view(rng), int(rng.integers(1, 7))
    reach, grey_share = rng.uniform(0.35, 0.7), rng.choice([0, 0.3, 0.8], p=[0.4, 0.45, 0.15])
    for _ in range(count):
        level = rng.uniform(0.15, 0.9) if rng.random() < grey_share else 1.0
        size = rng.uniform(0.2, 0.25 + 0.55 / count)
        centre = complex(*rng.uniform(-1, 1, 2)) * min(reach, 1 - size)
        draw_part(canvas, rng, centre, size, level)
    return canvas.pixels()


def _textured_object(rng: Generator) -> Scene:
    """One large body, often mirror-symmetric, with shading, grain and inclusions."""
    canvas, level, symmetric = _view(rng), rng.uniform(0.3, 0.95), rng.random() < 0.45
    width, height = rng.uniform(0.35, 0.9), rng.uniform(0.7, 1.1)
    for piece in range(rng.integers(1, 4)):
        (outline,) = (blob, polygon)[rng.integers(2)](rng)
        if piece:
            outline = outline * rng.uniform(0.3, 0.7) + complex(*rng.uniform(-0.7, 0.7, 2))
        outline = stretched(outline, width, height)
        shade = level + rng.normal(0, 0.08)
        for side in (outline, -outline.conj())[: 1 + symmetric]:
            canvas.fill(side, shade)
    body = np.minimum(canvas.pixels() / max(level - 0.2, 0.1), 1)
    for _ in range(rng.integers(4)):
        centre = complex(*rng.uniform(-0.7, 0.7, 2))
        draw_part(canvas, rng, centre, rng.uniform(0.12, 0.45), max(0, rng.normal(level, 0.35)))
    shading = texture(rng, canvas.zoom, rng.uniform(-0.5, 0.6)) * rng.uniform(0, 0.17)
    grain = texture(rng, canvas.zoom, rng.uniform(0.9, 2)) * np.exp(rng.uniform(-4.3, -2))
    grain *= np.exp(0.5 * texture(rng, canvas.zoom, 0))
    scene = body * canvas.pixels() * (1 + shading + grain)
    softness_px = rng.uniform(0, 0.45) * canvas.zoom
    return np.asarray(gaussian_filter(scene, softness_px), dtype=np.float32)


def _phantom(rng: Generator) -> Scene:
    canvas = _view(rng)
    turn = random_turn(rng, upright_share=0.2) * rng.uniform(0.88, 1.08)
    draw_phantom(canvas, rng, turn, level_spread=rng.choice([0, 0.04, 0.2], p=[0.5, 0.25, 0.25]))
    return canvas.pixels()


def _clutter(rng: Generator) -> Scene:
    """Overlapping parts and shading from edge to edge, as in a photograph."""
    canvas = _view(rng, background=rng.random())
    for size in np.sort(np.exp(rng.uniform(-2, 0, rng.integers(14))))[::-1]:
        draw_part(canvas, rng, complex(*rng.uniform(-1, 1, 2)), size, rng.random())
    scene = gaussian_filter(canvas.pixels(), rng.uniform(0, 1.5))
    scene += texture(rng, 1, rng.uniform(-1, 1)) * rng.uniform(0, 0.2)
    return np.asarray(scene * np.exp(rng.uniform(0, 0.6) * (texture(rng, 1, -1) - 0.7)))


def _pattern(rng: Generator) -> Scene:
    """A pattern from edge to edge, or within an outline."""
    kinds = (patterns.waves, patterns.lattice, patterns.grain, patterns.photograph)
    canvas = _view(rng)
    canvas.fill(blob(rng)[0] * rng.choice([0.8, 4]), 1.0)
    return canvas.pixels() * kinds[rng.choice(len(kinds), p=(0.35, 0.25, 0.15, 0.25))](rng)


def _specks(rng: Generator) -> Scene:
    canvas, radius = _view(rng), np.exp(rng.uniform(-3.4, -1.9))
    for _ in range(rng.integers(1, 30)):
        centre = complex(*rng.uniform(-0.95, 0.95, 2))
        canvas.fill(centre + CIRCLE * radius * rng.uniform(0.7, 1.3), 1.0)
    return canvas.pixels()


def _picture(rng: Generator, picture: Scene) -> Scene:
    if rng.random() < 0.75 and len(picture) == SIDE:
        return np.roll(picture, rng.integers(-1, 2, 2), axis=(0, 1))
    canvas = _view(rng, whole_share=0.3)
    canvas.paste(picture, random_turn(rng) * rng.uniform(0.9, 1.3))
    return canvas.pixels()
