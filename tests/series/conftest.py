import numpy as np
import pytest

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam_sim.bench import VirtualBench
from thzcam_sim.settings import SimSettings

OPTICS = thzcam.Optics((16, 16), 0.5, 0.856, standoff_mm=4.0, detector_mm=175.0, gain=1.0)


@pytest.fixture(scope="session")
def record():
    """A run and its virtual bench. `scenes` take turns in equal stretches of the readings."""

    def recorded(count, *scenes, optics=OPTICS, **settings):
        bench = VirtualBench(optics, SimSettings(**{"scene": "letter-f"} | settings))
        masks, readings = bernoulli(optics.shape, count, settings.get("seed", 0)), []
        for part, scene in zip(
            np.array_split(masks, len(scenes) or 1), scenes or [None], strict=True
        ):
            if scene is not None:
                bench.place(scene)
            readings.append(bench.read_many(part).real)
        times_s = 0.01 * np.arange(count)
        return thzcam.Run(masks, np.concatenate(readings), optics, times_s=times_s), bench

    return recorded


@pytest.fixture(scope="session")
def swinging(record):
    """A run of a part that swings, its bench, and its series of 12 frames."""
    run, bench = record(600, swing_deg=20.0)
    return run, bench, thzcam.reconstruct_series(run, every=50)
