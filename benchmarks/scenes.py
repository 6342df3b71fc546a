"""Samples for the benchmarks, none of them from the prior's training code, and runs of them."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from skimage import data, transform
from skimage.metrics import structural_similarity

import thzcam
from thzcam_sim.devices import simulated_camera, virtual_bench_of
from thzcam_sim.settings import SimSettings

SIDE = 252
ROW, COL = np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2, indexing="ij")
RADIUS, ANGLE = np.hypot(ROW, COL), np.arctan2(ROW, COL)


def lettering(text: str, size: int, turn_deg: float = 0) -> np.ndarray:
    picture = Image.new("F", (SIDE, SIDE))
    font = ImageFont.truetype(findfont("DejaVu Sans:bold"), size)
    ImageDraw.Draw(picture).text((SIDE / 2, SIDE / 2), text, 1.0, font, anchor="mm")
    return np.asarray(picture.rotate(turn_deg, Image.Resampling.BILINEAR), float).clip(0, 1)


def photograph(picture: np.ndarray, radius: float = 2.0) -> np.ndarray:
    return transform.resize(picture, (SIDE, SIDE)) * (radius > RADIUS)


def varied() -> dict[str, np.ndarray | str]:
    """Stencils, machined parts, phantoms and textured objects."""
    head = transform.resize(data.shepp_logan_phantom(), (SIDE, SIDE))
    holes = np.hypot((ROW * 2.5) % 1 - 0.5, (COL * 2.5) % 1 - 0.5) < 0.3
    return {
        "stencil": "stencil",
        "star": "star",
        "phantom": "phantom",
        "target": "target",
        "letters": lettering("Rg", 150, 12),
        "ampersand": lettering("&", 220),
        "foil numerals": 1 - lettering("47", 140, -20),
        "horse": photograph(~data.horse()),
        "head": transform.rotate(head, 25),
        "gear": 1.0 * ((0.62 + 0.12 * np.sign(np.cos(7 * ANGLE)) > RADIUS) & (RADIUS > 0.25)),
        "washers": 1.0 * (abs(RADIUS - 0.68) < 0.1) + 0.5 * (abs(RADIUS - 0.28) < 0.12),
        "sieve": 1.0 * (holes & (RADIUS < 0.8)),
        "grey steps": np.floor((COL + 1) * 2.5) / 4 * ((abs(ROW) < 0.55) & (abs(COL) < 0.8)),
        "leaf": (0.75 - 0.35 * np.exp(-((ROW - COL) ** 2) * 60) + 0.15 * ROW)
        * (np.hypot((ROW + COL) / 1.25, (ROW - COL) / 0.6) < 1),
        "coin": photograph(data.coins()[160:228, 312:380] / 255, 0.8),
        "portrait": photograph(data.camera()[50:250, 150:350] / 255, 0.9),
    }


def shaded() -> dict[str, np.ndarray]:
    """Bodies with a grain of their own, as wood, food and tissue have."""
    outlines = {
        "slab": (abs(ROW) < 0.9) & (abs(COL + 0.1 * ROW) < 0.6),
        "egg": np.hypot(ROW / 0.95, COL / (0.65 + 0.15 * ROW)) < 1,
        "wedge": (ROW < 0.6) & (ROW > -0.8 * COL - 0.2) & (COL < 0.9),
        "clover": 0.72 + 0.22 * np.cos(3 * ANGLE) > RADIUS,
    }
    pictures = data.moon()[:200, :200], data.brick()[:90, :90], data.gravel()[:40, :40], data.text()
    return {
        name: outline * photograph((picture / picture.max())[:, : len(picture)])
        for (name, outline), picture in zip(outlines.items(), pictures, strict=True)
    }


def in_open_beam() -> dict[str, np.ndarray]:
    """Small parts with the beam passing all around them."""
    parts = varied()
    return {
        f"small {name}": 1 - np.pad(transform.resize(parts[name], (160, 160)), (SIDE - 160) // 2)
        for name in ("horse", "gear", "washers", "grey steps")
    }


def unfamiliar() -> dict[str, np.ndarray]:
    """Patterns from edge to edge, which leave a prior little to go by."""
    rng = np.random.default_rng(0)
    return {
        "random tiles": np.kron(rng.random((7, 7)), np.ones((36, 36))),
        "bar code": 1.0 * np.kron(rng.random((1, 14)) < 0.5, np.ones((SIDE, 18))),
        "matrix code": 1.0 * np.kron(rng.random((12, 12)) < 0.5, np.ones((21, 21))),
        "pinholes": 1.0 * np.kron(rng.random((28, 28)) < 0.03, np.ones((9, 9))),
        "zone plate": 0.5 + 0.5 * np.cos(14 * RADIUS**2),
        "spiral": 1.0 * (np.sin(ANGLE + 12 * RADIUS) > 0.3),
        "weave": 0.5 + 0.25 * (np.sin(11 * ROW) + np.sin(9 * COL + 4 * ROW)),
        "gravel": photograph(data.gravel()[:64, :64] / 255),
    }


def paper_optics(side: int = 28) -> thzcam.Optics:
    return thzcam.Optics((side, side), 0.5, 0.856, standoff_mm=10, detector_mm=175, gain=1.0)


def measure(
    scene: np.ndarray | str,
    count: int,
    masks: str = "bernoulli",
    optics: thzcam.Optics | None = None,
    seed: int = 0,
    true: dict | None = None,
    **settings: float,
) -> tuple[thzcam.Run, np.ndarray]:
    """A run on the simulator, and the truth."""
    sim = SimSettings(seed=seed, optics=true or {}, **settings)
    camera = simulated_camera(optics or paper_optics(), sim)
    bench = virtual_bench_of(camera)
    bench.place(scene)
    with tempfile.TemporaryDirectory() as folder:
        return camera.acquire(Path(folder, "run.h5"), count, masks, seed), bench.truth()


def ssim(truth: np.ndarray, image: np.ndarray) -> float:
    return structural_similarity(truth, image.astype(float), data_range=1)
