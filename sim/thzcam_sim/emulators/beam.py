"""The virtual bench in real time: whoever watches the beam is told when it changes."""

import cmath
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock

import numpy as np
from numpy.typing import NDArray

from thzcam_sim.bench import VirtualBench
from thzcam_sim.emulators.trigger import Burst, TriggerLine

Lit = NDArray[np.bool_]  # Which cells of the wafer a modulator lights.


class Beam:
    def __init__(self, virtual: VirtualBench) -> None:
        self.virtual, self.lock = virtual, RLock()
        self.watchers: list[Callable[[], None]] = []
        self.trigger = TriggerLine()

    @contextmanager
    def changing(self) -> Iterator[VirtualBench]:
        """Change the mask, the sample or its position inside this."""
        with self.lock:
            yield self.virtual
            for watcher in self.watchers:
                watcher()

    def light(self, lit: Lit) -> None:
        with self.changing() as virtual:
            virtual.show((~lit).view(np.int8))  # Light blocks the beam.

    def play(
        self, lit: Lit, period_s: float, pulse_s: tuple[float, float] | None, lit_after: Lit
    ) -> Burst:
        """One pass through patterns. Only a detector that is triggered sees them."""
        start_s = time.perf_counter()
        with self.lock:
            before = self.steady()
            signals = self.virtual.read_many((~lit).view(np.int8))
            self.light(lit_after)
            signals = np.concatenate([[before], signals, [self.steady()]])
            return self.trigger.carry(start_s, period_s, signals, pulse_s)

    def phase(self) -> complex:
        """Where the signal lies in a lock-in's X-Y plane."""
        return cmath.rect(1, math.radians(self.virtual.settings.phase_deg))

    def steady(self) -> complex:
        return self.virtual.steady_signal() * self.phase()

    def cell_px(self, display_px: tuple[int, int]) -> int:
        """The middle of a DMD is imaged onto the wafer, so many mirrors to a cell's side."""
        return int(min(np.floor_divide(display_px, self.virtual.mask.shape)))

    def middles_px(self, display_px: tuple[int, int], cell_px: int) -> list[NDArray[np.int64]]:
        """The rows and the columns of the mirrors in the middles of the cells."""
        return [
            (side - cells * cell_px) // 2 + cell_px // 2 + np.arange(cells) * cell_px
            for side, cells in zip(display_px, self.virtual.mask.shape, strict=True)
        ]
