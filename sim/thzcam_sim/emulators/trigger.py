"""The cable from the modulator's trigger output to the detector, which can spoil a pulse."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thzcam_sim.emulators.faults import Faulty

Times = NDArray[np.float64]
_ECHO_AFTER, _ECHO_WIDTH = 0.65, 0.2  # Of the extra pulse of "double", in periods.


@dataclass
class Burst:
    """One pass through a batch, worked out when it starts. Times are of `time.perf_counter`."""

    start_s: float
    period_s: float
    signals: NDArray[np.complex128]  # Before the first mask, under each, and after the last.
    pulses_s: Times  # When each begins and ends: shape (pulses, 2).
    idle_high: bool
    halted_s: float = math.inf

    @property
    def end_s(self) -> float:
        return min(self.start_s + (len(self.signals) - 2) * self.period_s, self.halted_s)

    def edges_s(self, rising: bool) -> Times:
        return np.sort(self.pulses_s[:, int(rising == self.idle_high)])

    def places(self, times_s: Times) -> NDArray[np.intp]:
        """Which of `signals` the beam carries at each time."""
        masks = np.floor((times_s - self.start_s) / self.period_s)
        return np.asarray(masks.clip(-1, len(self.signals) - 2).astype(np.intp) + 1)

    def is_pulsing(self, times_s: Times) -> NDArray[np.bool_]:
        begun, ended = (
            np.searchsorted(np.sort(ends), times_s, "right") for ends in self.pulses_s.T
        )
        return np.asarray((begun > ended) & (times_s < self.halted_s))


class TriggerLine(Faulty):
    """Its events are pulses. Each listener is told of each burst."""

    def __init__(self) -> None:
        super().__init__()
        self.listeners: list[Callable[[Burst], None]] = []
        self.delay_periods = 0.7  # Of the fault "delay".
        self.source_idles_high = False

    @property
    def idle_high(self) -> bool:
        return self.source_idles_high != self.has("invert")

    def carry(
        self,
        start_s: float,
        period_s: float,
        signals: NDArray[np.complex128],
        pulse_s: tuple[float, float] | None,
    ) -> Burst:
        """`pulse_s` is when the pulse begins and ends after each mask's start, if there is one."""
        count = 0 if pulse_s is None else len(signals) - 2
        pulses_s = start_s + period_s * np.arange(count)[:, None] + (pulse_s or (0, 0))
        self.count_events(count)
        pulses_s[self.struck("delay")] += self.delay_periods * period_s
        echoes_s = pulses_s[self.struck("double")] + _ECHO_AFTER * period_s
        echoes_s[:, 1] = np.minimum(echoes_s[:, 1], echoes_s[:, 0] + _ECHO_WIDTH * period_s)
        arriving = ~self.struck("drop") & (not self.has("unplugged"))
        pulses_s = np.concatenate([pulses_s[arriving], echoes_s])
        burst = Burst(start_s, period_s, signals, pulses_s, self.idle_high)
        for listener in self.listeners:
            listener(burst)
        return burst
