"""The detector's signal under a fixed mask, for aligning a bench. Nothing is stored."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.devices import Reading
from thzcam.control import Control, Stop
from thzcam.errors import require_choice
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.readings.lockin_phase import project, signal_phase_deg
from thzcam.readings.noise import noise_of_steady
from thzcam.storage.run import Flag
from thzcam.validation import checked

HISTORY_S = 20.0
_NOISE_READINGS, _FEWEST_READINGS, _SETTLING_READINGS = 40, 8, 4
_Map = NDArray[np.float64]

# Where each test mask transmits, from the places down and across the grid, each from 0 to 1.
PATTERNS: dict[str, Callable[[_Map, _Map], NDArray[np.bool_]]] = {
    "open": lambda down, across: down >= 0,
    "closed": lambda down, across: down < 0,
    "left half": lambda down, across: across < 0.5,
    "right half": lambda down, across: across > 0.5,
    "top half": lambda down, across: down < 0.5,
    "bottom half": lambda down, across: down > 0.5,
    "centre": lambda down, across: np.maximum(abs(down - 0.5), abs(across - 0.5)) < 0.25,
    "chequerboard": lambda down, across: (down * 4 // 1 + across * 4 // 1) % 2 == 0,
    "letter F": lambda down, across: (
        (abs(down - 0.5) < 0.35)
        & (abs(across - 0.5) < 0.25)
        & ((across < 0.4) | (down < 0.3) | ((abs(down - 0.52) < 0.08) & (across < 0.65)))
    ),
}


def pattern_mask(name: str, shape: tuple[int, int]) -> Masks:
    require_choice("test mask", name, PATTERNS)
    down, across = (np.indices(shape) + 0.5) / np.reshape(shape, (2, 1, 1))
    return PATTERNS[name](down, across).astype(np.int8)


@dataclass(frozen=True)
class Strip:
    """The last `HISTORY_S` of the signal, in the detector's units, with its sign made positive."""

    times_s: _Map  # Before now, so 0 or less.
    signal: _Map
    peak: float  # The highest sound reading since the last reset.
    noise: float  # Of one reading; NaN until the mask has stood for a while.
    flags: Flag  # Of any reading in the last second, so that a brief overload is seen.
    mask: Masks


class Monitor:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self._history: deque[tuple[float, float, float, int]] = deque(maxlen=2000)
        self._shown, self._steady, self._peak = ("", 0), 0, math.nan

    def reset_peak(self) -> None:
        self._peak = math.nan

    def disturb(self) -> None:
        """Note that the stage has moved, so that the step is not taken for noise."""
        self._steady = 0

    @checked()
    def read(self, pattern: str = "open", *, stop: Stop = None) -> Strip:
        """Take one more reading under one of `PATTERNS`. Only a new mask is waited for.

        It is refused while a run or a check has the instruments.
        """
        camera, control = self.camera, Control(stop)
        mask = pattern_mask(pattern, camera.positioner.optics.shape)
        with camera.exclusively() as turn:
            if self._shown == (pattern, turn - 1):  # Nobody else has had them since.
                reading = Reading.of(camera.detector.read())
            else:
                self._steady = 0
                camera.modulator.prepare(mask[None])
                reading = camera.measurer(stop=control)(mask) or Reading(math.nan)
                control.checkpoint()
        self._shown, self._steady = (pattern, turn), self._steady + 1
        self._history.append((now_s := time.perf_counter(), *reading))
        while self._history[0][0] < now_s - HISTORY_S:
            self._history.popleft()

        times_s, x, y, flags = np.array(self._history).T
        times_s, signal = (
            times_s - now_s,
            upright_signal(x, y, camera.positioner.optics, camera.detector.units),
        )
        if not reading.flags:
            self._peak = float(np.fmax(self._peak, signal[-1]))
        settled = min(self._steady - _SETTLING_READINGS, _NOISE_READINGS)
        noise = noise_of_steady(signal[-settled:]) if settled >= _FEWEST_READINGS else math.nan
        recent = Flag(int(np.bitwise_or.reduce(flags[times_s > -1].astype(int))))
        return Strip(times_s, signal, self._peak, noise, recent, mask)


def upright_signal(x: _Map, y: _Map, optics: Optics, units: str) -> _Map:
    """Readings as an operator is shown them: along their own phase, and mostly positive."""
    x = np.where(np.isfinite(x), x, np.nan)
    if units.startswith("dB"):  # Below 0, more is still more.
        return x
    if optics.detection == "field":
        return np.hypot(x, y)
    signal = project(x, y, signal_phase_deg(x, y) or 0.0)
    return -signal if np.nansum(signal) < 0 else signal
