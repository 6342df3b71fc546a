import numpy as np
import pytest

import thzcam

SIDE, FINE = 32, 12


@pytest.fixture
def imaged():
    """Makes the result of a perfect camera for a function of (y, x) in mm, with white noise."""

    def make(scene, noise=0.0, seed=0, sd=0.01, **changes):
        axis_mm = (np.arange(SIDE * FINE) + 0.5) / FINE / 2 - SIDE / 4
        fine = scene(*np.meshgrid(axis_mm, axis_mm, indexing="ij"))
        image = fine.reshape(SIDE, FINE, SIDE, FINE).mean((1, 3))
        image += noise * np.random.default_rng(seed).standard_normal(image.shape)
        optics = thzcam.Optics(image.shape, 0.5, 0.856, 10.0, 175.0)
        stated = {"image": image, "uncertainty": np.full(image.shape, sd), "optics": optics}
        return thzcam.Result(**stated | changes)

    return make


@pytest.fixture
def plate():
    """A grey plate of 11 x 12 mm in an opaque frame, with a hole of 4 mm and an inlay of 2.6 mm."""

    def scene(y, x):
        values = np.where((abs(y) < 5.5) & (abs(x - 0.1) < 6), 0.5, 0.0)
        values[np.hypot(y + 1.9, x + 2.2) < 2] = 1
        values[np.hypot(y - 2.1, x - 2.8) < 1.3] = 0.1
        return values

    return scene
