"""Takes the bench check's readings, as X + iY. Nothing is stored."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.devices import Reading
from thzcam.control import Control
from thzcam.errors import DeviceError, StoppedError
from thzcam.optics.masks import Masks, bernoulli

Signals = NDArray[np.complex128]
_STEP_READINGS, _SETTLED_READINGS, _NOISE_READINGS, _HALF_OPEN_MASKS = 24, 5, 32, 7
_RIPPLE_READINGS = 3
RIPPLE_POSITIONS = 9
_LONGEST_LATENCY_S = 0.4  # Of a projector whose latency the bench file understates.


@dataclass(frozen=True)
class Survey:
    """The detector's response to a few masks."""

    open: complex
    closed: complex
    half_open: complex
    noise: float  # Of one channel of one reading, averaged as in a run.
    step_times_s: NDArray[np.float64]  # After going from the closed mask to the open one.
    step_signals: Signals
    wait_s: float
    flags: int

    @property
    def swing(self) -> float:
        return abs(self.open - self.closed)


class Probe:
    def __init__(
        self,
        camera: Camera,
        with_ripple: bool,
        on_progress: Callable[[int, int], object] | None,
        stop: Control,
    ) -> None:
        self._camera, self._meter, self._stop = camera, camera.meter(), stop
        self._open = np.ones(camera.positioner.optics.shape, np.int8)
        self._on_progress, self._done, self._flags = on_progress, 0, 0
        self._total = 2 * (_STEP_READINGS + _SETTLED_READINGS) + _NOISE_READINGS + _HALF_OPEN_MASKS
        self._total += with_ripple * RIPPLE_POSITIONS * _RIPPLE_READINGS

    def survey(self) -> Survey:
        self._step_to(1 - self._open)
        closed = _median(self._repeat(1 - self._open, _SETTLED_READINGS))
        step = self._step_to(self._open)
        opened = _median(self._repeat(self._open, _SETTLED_READINGS))
        masks = bernoulli(self._camera.positioner.optics.shape, _HALF_OPEN_MASKS)
        repeated = self._repeat(masks[0], _NOISE_READINGS)
        half_open = _median(np.concatenate([self._repeat(mask, 1) for mask in masks]))
        noise = _noise(repeated, opened - closed)
        return Survey(opened, closed, half_open, noise, *step, self._meter.settle_s, self._flags)

    def ripple(self, positions_mm: NDArray[np.float64], mask_open: bool) -> Signals:
        """The signal at each stage position. The stage then goes back to the first."""
        positioner, signals = self._camera.positioner, []
        mask = self._open if mask_open else 1 - self._open
        try:
            for position_mm in positions_mm:
                positioner.move_to(float(position_mm))
                signals.append(_median(self._repeat(mask, _RIPPLE_READINGS)))
        except StoppedError:  # But a stage that has failed is asked for nothing more.
            positioner.move_to(float(positions_mm[0]))
            raise
        positioner.move_to(float(positions_mm[0]))
        return np.array(signals)

    def _step_to(self, mask: Masks) -> tuple[NDArray[np.float64], Signals]:
        """Read at growing intervals after showing `mask`, once just when a run would."""
        wait_s = self._meter.settle_s
        horizon_s = 2 * max(wait_s, self._camera.detector.settling_time_s()) + _LONGEST_LATENCY_S
        due_s = sorted([wait_s, *np.geomspace(horizon_s / 1000, horizon_s, _STEP_READINGS - 1)])
        times_s, signals = [], []
        self._camera.modulator.show(mask)
        shown_s = time.perf_counter()
        for moment_s in due_s:
            self._stop.wait(shown_s + moment_s - time.perf_counter())
            times_s.append(time.perf_counter() - shown_s)
            signals.append(self._counted(Reading.of(self._camera.detector.read())))
        return np.array(times_s), np.array(signals)

    def _repeat(self, mask: Masks, count: int) -> Signals:
        readings = (self._meter.measure(mask, self._stop) for _ in range(count))
        return np.array([self._counted(reading) for reading in readings])

    def _counted(self, reading: Reading | None) -> complex:
        if reading is None or self._stop.stopped:
            raise StoppedError
        if not np.isfinite(reading.value):
            raise DeviceError(f"The detector gave {reading.value} for a reading.")
        self._done, self._flags = self._done + 1, self._flags | reading.flags
        if self._on_progress:
            self._on_progress(self._done, self._total)
        return complex(reading.value, np.nan_to_num(reading.quadrature))


def _median(signals: Signals) -> complex:
    return complex(np.median(signals.real), np.median(signals.imag))


def _noise(signals: Signals, direction: complex) -> float:
    """From successive differences, which drift does not reach, without those of spikes."""
    steps = abs(np.diff((signals * np.exp(-1j * np.angle(direction))).real))
    return float(np.sqrt(np.mean(steps[steps <= 6 * np.median(steps)] ** 2) / 2))
