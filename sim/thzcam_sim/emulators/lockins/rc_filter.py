"""A lock-in's low-pass filter: four equal RC stages in a row, tapped after any of them."""

import math

STAGES = 4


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
