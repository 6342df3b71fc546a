"""A lock-in's memory of X and Y, with one sample for each trigger."""

import math
import time

import numpy as np
from numpy.typing import NDArray

from thzcam_sim.emulators.lockins.rc_filter import missing_of_step
from thzcam_sim.emulators.trigger import Burst, Times

_FORGOTTEN_AFTER = 30  # Time constants, by which four stages leave a billionth of a step.


class SampleBuffer:
    """Samples are worked out when a burst starts, and count once their time has come."""

    def __init__(self) -> None:
        self.reset(0)

    def reset(self, capacity: int) -> None:
        self._capacity, self.storing = capacity, False
        self._bursts: list[tuple[Burst, Times, NDArray[np.complex128]]] = []

    def add(self, burst: Burst, times_s: Times, samples: NDArray[np.complex128]) -> None:
        self._bursts.append((burst, times_s, samples))

    def pause(self) -> None:
        self.storing = False
        for _, times_s, _ in self._bursts:
            times_s[times_s > time.perf_counter()] = math.inf

    def stored(self) -> NDArray[np.float64]:
        """X, Y, R and θ of each sample."""
        now_s = time.perf_counter()
        due = [xy[times_s <= min(now_s, burst.halted_s)] for burst, times_s, xy in self._bursts]
        return polar_too(np.concatenate([np.zeros(0, complex), *due])[: self._capacity])


def polar_too(signals: NDArray[np.complex128]) -> NDArray[np.float64]:
    return np.stack([signals.real, signals.imag, abs(signals), np.angle(signals, deg=True)], -1)


def accepted(edges_s: Times, dead_s: float) -> Times:
    """A trigger that comes too soon after the last is ignored, without a word."""
    times_s = [-math.inf]
    for edge_s in edges_s.tolist():
        if edge_s >= times_s[-1] + dead_s:
            times_s.append(edge_s)
    return np.array(times_s[1:])


def filtered(
    burst: Burst, times_s: Times, time_constant_s: float, stages: int
) -> NDArray[np.complex128]:
    """The filter's output: the beam's signal, less what is still missing of its latest steps."""
    places, steps = burst.places(times_s), np.diff(burst.signals, prepend=burst.signals[0])
    outputs = burst.signals[places]
    for back in range(
        min(len(steps), math.ceil(_FORGOTTEN_AFTER * time_constant_s / burst.period_s))
    ):
        earlier = np.maximum(places - back, 0)
        since_s = np.maximum(times_s - burst.start_s - (earlier - 1) * burst.period_s, 0)
        outputs -= steps[earlier] * missing_of_step(since_s / time_constant_s, stages)
    return outputs
