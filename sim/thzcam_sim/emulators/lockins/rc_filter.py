"""A lock-in's low-pass filter: four equal RC stages in a row, tapped after any of them."""

import math

import numpy as np
from numpy.typing import NDArray

STAGES = 4


def missing_of_step(time_constants: NDArray[np.float64], stages: int) -> NDArray[np.float64]:
    terms = (time_constants**k / math.factorial(k) for k in range(stages))
    return np.asarray(np.exp(-time_constants) * sum(terms))


class RcFilter:
    def __init__(self, level: complex, now_s: float) -> None:
        self.input, self.stages, self._now_s = level, [level] * STAGES, now_s

    def advance(self, now_s: float, time_constant_s: float) -> None:
        """The exact response to an input that has been constant since the last call."""
        x, self._now_s = (now_s - self._now_s) / time_constant_s, now_s
        weights = [math.exp(-x) * x**k / math.factorial(k) for k in range(STAGES)]
        gaps = [level - self.input for level in self.stages]
        self.stages = [
            self.input + sum(weights[k] * gaps[stage - k] for k in range(stage + 1))
            for stage in range(STAGES)
        ]
