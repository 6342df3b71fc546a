"""Takes the bench check's readings, as X + iY. Nothing is stored."""

import cmath
import math
import time
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.batches import Batches
from thzcam.acquisition.camera import Camera
from thzcam.acquisition.devices import Reading
from thzcam.acquisition.timed import BatchReadings, Signals
from thzcam.control import Control
from thzcam.errors import DeviceError
from thzcam.optics.masks import Masks, bernoulli
from thzcam.readings.noise import noise_of_steady

_STEP_READINGS, _SETTLED_READINGS, NOISE_READINGS, _HALF_OPEN_MASKS = 24, 5, 32, 7
RIPPLE_POSITIONS, RIPPLE_READINGS = 9, 3


@dataclass(frozen=True)
class DetectorResponse:
    """To the open mask, the closed one and some half-open ones."""

    open: complex
    closed: complex
    half_opens: Signals
    repeated: Signals  # Under one half-open mask.
    step_times_s: NDArray[np.float64]  # After going from the closed mask to the open one.
    step_signals: Signals
    wait_s: float

    @property
    def swing(self) -> float:
        return abs(self.open - self.closed)

    @property
    def half_open(self) -> complex:
        return _median(self.half_opens)

    @property
    def noise(self) -> float:
        """Of one channel of one reading, averaged as in a run."""
        return noise_of_steady(self.turned(self.repeated).real)

    @property
    def snr(self) -> float:
        return abs(self.half_open - self.closed) / self.noise if self.noise else math.inf

    def turned(self, signals: Signals) -> Signals:
        """So that the swing from closed to open is along X. Intensities then vary in X alone."""
        return signals * cmath.rect(1, -cmath.phase(self.open - self.closed))

    def openness(self, signals: Signals) -> NDArray[np.float64]:
        """0 for the closed mask's signal, and 1 for the open one's."""
        return np.asarray(((signals - self.closed) / (self.open - self.closed)).real)


class Probe:
    """`more` readings than those of `response` are foreseen, for the sake of the progress."""

    def __init__(self, camera: Camera, stop: Control, more: int, longest_latency_s: float) -> None:
        self._camera, self._stop, self._longest_latency_s = camera, stop, longest_latency_s
        self.pace = camera.pace()
        # A time to settle that suits a sequence may be too short for `show`.
        own_wait_s = camera.modulator.latency_s() + camera.detector.settling_time_s()
        wait_s = max(self.pace.settle_s, own_wait_s if self.pace.rate_hz else 0)
        pace = replace(self.pace, settle_s=wait_s, rate_hz=None)
        self._stepped = Batches(camera.modulator, camera.detector, pace, stop)
        self.shape = camera.positioner.optics.shape
        self._open = np.ones(self.shape, np.int8)
        self._half_open = bernoulli(self.shape, _HALF_OPEN_MASKS)
        self._done, self.flags = 0, 0
        self._total = 2 * (_STEP_READINGS + _SETTLED_READINGS) + NOISE_READINGS + _HALF_OPEN_MASKS
        self._total += more

    def response(self) -> DetectorResponse:
        self._step_to(1 - self._open)
        closed = _median(self._repeat(1 - self._open, _SETTLED_READINGS))
        step = self._step_to(self._open)
        opened = _median(self._repeat(self._open, _SETTLED_READINGS))
        repeated = self._repeat(self._half_open[0], NOISE_READINGS)
        half_open = self.take(self._half_open, self._stepped)
        wait_s = self._stepped.pace.settle_s
        return DetectorResponse(opened, closed, half_open, repeated, *step, wait_s)

    def at_pace_of_run(self, response: DetectorResponse) -> DetectorResponse:
        """Triggered readings have a noise of their own."""
        if not self.pace.rate_hz:
            return response
        masks = np.repeat(self._half_open[:1], NOISE_READINGS, axis=0)
        return replace(response, repeated=self.take(masks, self.timed(single_pass=False)))

    def prepared(self, masks: Masks) -> Signals:
        """Stepped through as in a run, which tells the modulator of them beforehand."""
        self._camera.modulator.prepare(masks)
        return self.take(masks, self._stepped)

    def timed(self, single_pass: bool) -> Batches:
        """At the pace of a run. A single pass hides nothing that a second would outvote."""
        pace = replace(self.pace, averages=1, confirm=False) if single_pass else self.pace
        return Batches(self._camera.modulator, self._camera.detector, pace, self._stop)

    def take(self, masks: Masks, batches: Batches) -> Signals:
        parts = np.split(masks, range(batches.capacity, len(masks), batches.capacity))
        return np.concatenate([self._counted(batches.take(part)) for part in parts])

    def ripple(self, positions_mm: NDArray[np.float64], mask_open: bool) -> Signals:
        """The signal at each stage position. The stage then goes back to the first."""
        positioner, signals = self._camera.positioner, []
        mask = self._open if mask_open else 1 - self._open
        for position_mm in positions_mm.tolist():
            positioner.move_to(position_mm, self._stop)
            signals.append(_median(self._repeat(mask, RIPPLE_READINGS)))
        positioner.move_to(float(positions_mm[0]), self._stop)
        return np.array(signals)

    def _step_to(self, mask: Masks) -> tuple[NDArray[np.float64], Signals]:
        """Read at growing intervals after showing `mask`, once just when a run would."""
        wait_s, detector = self._stepped.pace.settle_s, self._camera.detector
        horizon_s = 2 * max(wait_s, detector.settling_time_s()) + self._longest_latency_s
        due_s = sorted([wait_s, *np.geomspace(horizon_s / 1000, horizon_s, _STEP_READINGS - 1)])
        times_s, signals = [], []
        self._camera.modulator.show(mask)
        shown_s = time.perf_counter()
        for moment_s in due_s:
            self._stop.wait(shown_s + moment_s - time.perf_counter())
            times_s.append(time.perf_counter() - shown_s)
            signals.append(self._counted(BatchReadings.single(*Reading.of(detector.read()))))
        return np.array(times_s), np.concatenate(signals)

    def _repeat(self, mask: Masks, count: int) -> Signals:
        return self.take(np.repeat(mask[None], count, axis=0), self._stepped)

    def _counted(self, readings: BatchReadings) -> Signals:
        self._stop.checkpoint()
        if len(invalid := readings.values[~np.isfinite(readings.values)]):
            raise DeviceError(f"The detector gave {invalid[0]} for a reading.")
        self._done += len(readings)
        self.flags |= int(np.bitwise_or.reduce(readings.flags))
        self._stop.report(self._done, self._total)
        return readings.signals


def _median(signals: Signals) -> complex:
    return complex(np.median(signals.real), np.median(signals.imag))
