"""Measures one mask: show it, wait, read."""

from functools import reduce
from operator import or_

import numpy as np

from thzcam.acquisition.devices import Detector, Modulator, Reading
from thzcam.control import Control
from thzcam.optics.masks import Masks


class Meter:
    def __init__(
        self, modulator: Modulator, detector: Detector, settle_s: float, averages: int
    ) -> None:
        self.modulator, self.detector, self.settle_s = modulator, detector, settle_s
        self._waits_s = [settle_s] + [detector.correlation_time_s()] * (averages - 1)
        detector.arm()

    def measure(self, mask: Masks, stop: Control) -> Reading | None:
        """The averaged reading under `mask`, or None if a stop cut a wait short."""
        self.modulator.show(mask)
        readings = []
        for wait_s in self._waits_s:
            if wait_s and stop.wait(wait_s):
                return None
            readings.append(self.detector.read())
        return readings[0] if len(readings) == 1 else _mean(readings)


def _mean(readings: list[Reading]) -> Reading:
    values, quadratures, flags = zip(*readings, strict=True)
    return Reading(float(np.mean(values)), float(np.mean(quadratures)), reduce(or_, flags))
