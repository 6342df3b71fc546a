"""Stated errors against the simulator's truth. benchmarks/measuring.py does this at length."""

import numpy as np
import pytest

import thzcam
from thzcam_sim.devices import simulated_camera, virtual_bench_of
from thzcam_sim.settings import SimSettings

Y_MM, X_MM = (np.indices((84, 84)) - 41.5) / 6
HOLE = np.hypot(Y_MM + 2.1, X_MM + 1.8) < 2
PLATE = np.where(HOLE, 1, 0.55 * (np.maximum(abs(Y_MM), abs(X_MM)) < 5.6))
WINDOWS = [
    thzcam.Box((1, -4.5), (4.5, -1)),
    thzcam.Circle((2.5, 2.5), 4),
    thzcam.Circle((-3, 3), 3),
]


@pytest.fixture
def imaged(optics, tmp_path):
    def take(scene, seed, **settings):
        with simulated_camera(optics, SimSettings(seed=seed, **settings)) as camera:
            virtual_bench_of(camera).place(scene)
            return thzcam.reconstruct(camera.acquire(tmp_path / f"{seed}.h5", 400, seed=seed))

    return take


def test_errors_are_true_and_follow_the_noise(imaged):
    stated = {}
    for snr in (100, 1000):
        results = [imaged(PLATE, snr + seed, snr=snr) for seed in range(3)]
        found = [result.measure(window) for result in results for window in WINDOWS]
        assert (
            0.4 < np.sqrt(np.mean([((each.mean - 0.55) / each.error) ** 2 for each in found])) < 1.7
        )
        stated[snr] = np.median([each.error for each in found])
    assert stated[1000] < stated[100] / 1.5
    for hole in (result.hole((-2, -2)) for result in results):
        assert abs(hole.diameter_mm - 4) < min(0.1, 3.5 * hole.diameter_error_mm)


def test_a_result_from_its_file_measures_the_same_and_finds_a_crack(imaged, tmp_path):
    good, pose = imaged(PLATE, 1), {"shift_mm": (0.6, -0.3), "rotation_deg": 3.0}
    good.save(tmp_path / "good.h5")
    loaded = thzcam.load_result(tmp_path / "good.h5")
    assert loaded.measure(WINDOWS[0]).error == pytest.approx(good.measure(WINDOWS[0]).error)
    assert not thzcam.compare(loaded, imaged(PLATE, 2, **pose)).differs
    cracked = PLATE * ~((abs(Y_MM - 2.5) < 1.5) & (abs(X_MM - 2) < 0.3))
    (spot,) = thzcam.compare(loaded, imaged(cracked, 3, **pose)).spots
    assert spot.centre_mm == pytest.approx((3, 1.8), abs=0.7)
