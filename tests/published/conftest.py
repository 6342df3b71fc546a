from types import SimpleNamespace

import numpy as np
import pytest

from thzcam.retrieval.training.phantoms import shepp_logan_phantoms
from thzcam.studies.study import gaussian_matrix


@pytest.fixture
def gaussian():
    """Makes a noise-free problem with a complex Gaussian matrix and a signal of unit norm."""

    def make(n=64, ratio=8, real=False, seed=0):
        rng = np.random.default_rng(seed)
        matrix = gaussian_matrix(ratio * n, n, rng)
        x = rng.normal(size=n) + (0 if real else 1j * rng.normal(size=n))
        x /= np.linalg.norm(x)

        def error(estimate):
            return np.linalg.norm(estimate * np.sign(np.vdot(estimate, x)) - x)

        return SimpleNamespace(matrix=matrix, x=x, y=abs(matrix @ x) ** 2, error=error, rng=rng)

    return make


@pytest.fixture(scope="session")
def phantom():
    return shepp_logan_phantoms(1, seed=7)[0].astype(float)
