from dataclasses import replace
from itertools import count

import pytest
from skimage.metrics import structural_similarity

from thzcam_sim.devices import simulated_camera, virtual_bench_of
from thzcam_sim.settings import SimSettings


@pytest.fixture
def measure(optics, tmp_path):
    """Gives a simulated run and its truth. Keywords change the optics or the simulator."""
    numbers = count()

    def run(scene="stencil", count=400, masks="bernoulli", seed=0, truth=None, **changes):
        stated = replace(optics, **{k: changes.pop(k) for k in list(changes) if hasattr(optics, k)})
        camera = simulated_camera(stated, SimSettings(seed=seed, optics=truth or {}, **changes))
        virtual_bench_of(camera).place(scene)
        run = camera.acquire(tmp_path / f"{next(numbers)}.h5", count, masks, seed)
        return run, virtual_bench_of(camera).truth()

    return run


@pytest.fixture
def ssim():
    return lambda result, truth: structural_similarity(truth, result.image, data_range=1)
