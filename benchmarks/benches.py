"""Random rough benches, with a random sample on each."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scenes import in_open_beam, paper_optics, shaded, varied
from scipy.ndimage import gaussian_filter

import thzcam
from thzcam.acquisition.masks.references import with_references
from thzcam.optics import masks as families
from thzcam_sim.bench import VirtualBench
from thzcam_sim.settings import SimSettings

Random = np.random.Generator
# What each trouble changes: in the true optics, the simulator, or the optics as entered.
Changes = dict[str, dict[str, Any]]


def _turned(rng: Random, low: float, high: float) -> tuple[float, float]:
    size, angle = rng.uniform(low, high), rng.uniform(0, 2 * np.pi)
    return size * np.cos(angle), size * np.sin(angle)


def _ruler(rng: Random) -> Changes:
    true = {
        "standoff_mm": rng.uniform(8.3, 11.7),
        "beam_tilt_deg": _turned(rng, 0, 2),
        "beam_radius_mm": 1 / rng.normal(0, 1 / 250),
        "beam_waist_mm": rng.uniform(16, 40),
        "leak": (rng.uniform(0.05, 0.3), rng.normal(0, 0.06)),
        "blur_mm": rng.uniform(0, 0.3),
    }
    return {"true": true}


def _faults(rng: Random) -> Changes:
    sim = {"drift": rng.normal(0, 0.05), "lag": rng.uniform(0, 0.3), "spike_rate": 0.02}
    return {"sim": sim}


TROUBLES: dict[str, Callable[[Random], Changes]] = {
    "none": lambda rng: {},
    "ruler": _ruler,
    "focus": lambda rng: {"true": {"standoff_mm": rng.uniform(6.5, 13.5)}},
    "gap": lambda rng: {
        "entered": {"standoff_mm": 0.0},
        "true": {"standoff_mm": rng.uniform(1, 7)},
    },
    "tilt": lambda rng: {"true": {"beam_tilt_deg": _turned(rng, 0.5, 3.5)}},
    "curvature": lambda rng: {
        "true": {"beam_radius_mm": rng.uniform(50, 200) * rng.choice([-1, 1])}
    },
    "blur": lambda rng: {"true": {"blur_mm": rng.uniform(0.2, 0.8)}},
    "echo": lambda rng: {"true": {"echo": _turned(rng, 0.15, 0.5)}},
    "ripple": lambda rng: {
        "sim": {"ripple": rng.uniform(0.05, 0.3), "ripple_seed": int(rng.integers(1000))}
    },
    "amplitude": lambda rng: {"true": {"response_exponent": rng.choice([0.5, 0.5, 0.7])}},
    "compression": lambda rng: {"true": {"saturation": rng.uniform(1, 10)}},
    "offset": lambda rng: {"true": {"offset": rng.normal(0, 0.2)}},
    "faults": _faults,
}


_scenes = cache(lambda: varied() | shaded() | in_open_beam() | {"empty beam": "empty"})


class Case(NamedTuple):
    label: str
    run: thzcam.Run
    truth: np.ndarray
    true_optics: thzcam.Optics


def draw(seed: int, *troubles: str, side: int = 28, **fixed: Any) -> Case:
    """A run with those troubles. `count`, `masks` and `snr` are drawn unless they are given."""
    rng = np.random.default_rng(seed)
    name = rng.choice(list(scenes := _scenes()))
    scene = scenes[name]
    if seed % 4 == 3 and not isinstance(scene, str):  # Tissue and textiles have no sharp edges.
        softness = np.random.default_rng([seed, 2]).uniform(0.3, 1.2) * len(scene) / side
        name, scene = f"soft {name}", gaussian_filter(scene.astype(float), softness)
    choice = {
        "count": int(rng.choice([40, 100, 200, 400, 400, 400, 800])),
        "masks": rng.choice(["bernoulli"] * 4 + ["smooth", "hadamard"]),
        "snr": int(rng.choice([30, 100, 300, 300, 1000])),
    } | fixed
    changes: Changes = {"true": {}, "sim": {}, "entered": {}}
    for trouble in troubles:
        for table, values in TROUBLES[trouble](rng).items():
            changes[table] |= values
    optics = replace(paper_optics(side), gain=None, **changes["entered"])
    family, seeds = getattr(families, choice["masks"]), [seed] * (choice["masks"] != "hadamard")
    masks, _ = with_references(family(optics.shape, choice["count"], *seeds), 0, last=True)
    settings = SimSettings(
        snr=choice["snr"], seed=seed, rotation_deg=rng.uniform(-20, 20), **changes["sim"]
    )

    def bench(**true: Any) -> VirtualBench:
        made = VirtualBench(optics, replace(settings, optics=true))
        made.place(scene)
        return made

    # The detector's troubles are in units of a typical reading.
    true = changes["true"]
    beam = {key: true[key] for key in true.keys() - {"offset", "saturation"}}
    made = bench(**true, gain=1 / np.median(bench(**beam).read_many(masks).real))
    label = f"{'+'.join(troubles)}, {name}, {choice['count']} {choice['masks']}, {choice['snr']}"
    run = thzcam.Run(masks, made.read_many(masks).real, optics)
    return Case(label, run, made.truth(), made.optics)
