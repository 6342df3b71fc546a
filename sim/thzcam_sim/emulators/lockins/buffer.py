"""A lock-in's memory of X and Y, with one sample for each trigger."""

import math
import time
from collections.abc import Iterator

from thzcam_sim.emulators.lockins.rc_filter import RcFilter
from thzcam_sim.emulators.trigger import Burst, Times


class SampleBuffer:
    """Samples are worked out when a burst starts, and count once their time has come."""

    def __init__(self) -> None:
        self.reset(0)

    def reset(self, capacity: int) -> None:
        self.capacity, self.storing = capacity, False
        self._samples: list[tuple[Burst, float, tuple[float, float]]] = []

    def add(self, burst: Burst, time_s: float, x_and_y: tuple[float, float]) -> None:
        self._samples.append((burst, time_s, x_and_y))

    def pause(self) -> None:
        self._samples, self.storing = self._due(), False

    def stored(self) -> list[tuple[float, float]]:
        return [x_and_y for _, _, x_and_y in self._due()]

    def _due(self) -> list[tuple[Burst, float, tuple[float, float]]]:
        now_s = time.perf_counter()
        return [s for s in self._samples if s[1] <= min(now_s, s[0].halted_s)][: self.capacity]


def accepted(edges_s: Times, dead_s: float) -> Iterator[float]:
    """A trigger that comes too soon after the last is ignored, without a word."""
    ready_s = -math.inf
    for edge_s in edges_s.tolist():
        if edge_s >= ready_s:
            ready_s = edge_s + dead_s
            yield edge_s


def filtered(
    burst: Burst, times_s: list[float], time_constant_s: float, stage: int
) -> list[complex]:
    """The filter's output at each of the times, which are in order."""
    levels: list[complex] = burst.signals.tolist()
    rc, place, outputs = RcFilter(levels[0], burst.start_s), 0, []
    for time_s in times_s:
        while (
            place < len(levels) - 1 and (at_s := burst.start_s + place * burst.period_s) <= time_s
        ):
            rc.advance(at_s, time_constant_s)
            rc.input = levels[place := place + 1]
        rc.advance(max(time_s, burst.start_s), time_constant_s)
        outputs.append(rc.stages[stage])
    return outputs
