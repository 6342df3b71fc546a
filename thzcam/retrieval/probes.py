"""Random directions to probe an operator with, the same each time so that fits compare."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray


@lru_cache(maxsize=8)
def fixed_noise(*shape: int) -> NDArray[np.float32]:
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    noise.flags.writeable = False
    return noise
