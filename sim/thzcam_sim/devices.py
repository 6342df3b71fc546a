"""The virtual bench behind the device contracts, in this process."""

import math
import time
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from thzcam.acquisition.bench import Bench, Travel
from thzcam.acquisition.camera import Camera
from thzcam.acquisition.devices import Detector, Device, Modulator, Reading, Stage
from thzcam.acquisition.timed import BatchReadings, Pace, Player, Pulse, Recorder
from thzcam.errors import InputError
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.validation import checked
from thzcam_sim.bench import VirtualBench
from thzcam_sim.scenes import Map
from thzcam_sim.settings import SimSettings

_FASTEST_HZ = 1e6  # A pace counts in microseconds.
_CAPACITY = 4096
_TRIGGERED = WeakKeyDictionary[VirtualBench, Map]()  # What each bench's last pulses caught.


class _View(Device):
    def __init__(self, virtual: VirtualBench) -> None:
        self.virtual = virtual

    @classmethod
    def from_bench(cls, bench: Bench, table: str) -> Self:
        if keys := ", ".join(bench.devices[table].options):
            raise InputError(f"A simulated [{table}] takes no {keys}. Its settings go in [sim].")
        return cls(VirtualBench.of(bench))


class SimulatedModulator(_View, Modulator):
    def identity(self) -> str:
        return "Simulated modulator"

    def show(self, mask: Masks) -> None:
        self.virtual.show(mask)

    def latency_s(self) -> float:
        return self.virtual.settings.mask_time_ms / 1000

    def fastest_hz(self) -> float:
        return 1 / max(self.latency_s(), 1 / _FASTEST_HZ)

    def player(self, pace: Pace, pulse: Pulse) -> Player:
        return _SimulatedPlayer(self.virtual)


class _SimulatedPlayer(Player):
    capacity = _CAPACITY

    def __init__(self, virtual: VirtualBench) -> None:
        self._virtual = virtual

    def load(self, masks: Masks) -> None:
        self._masks = masks

    def play(self) -> float:
        started_s = time.perf_counter()  # The optics are worked out while the batch plays.
        _TRIGGERED[self._virtual] = self._virtual.read_many(self._masks)
        return started_s


class SimulatedDetector(_View, Detector):
    units = "V"

    def identity(self) -> str:
        return "Simulated lock-in"

    def read(self) -> Reading:
        signal = self.virtual.read()
        return Reading(signal.real, signal.imag)

    def fastest_hz(self, settle_s: float) -> float:
        return 1 / settle_s if settle_s else math.inf

    def recorder(self, pace: Pace) -> Recorder:
        return _SimulatedRecorder(self.virtual, pace)


class _SimulatedRecorder(Recorder):
    capacity, times_pulses = _CAPACITY, True

    def __init__(self, virtual: VirtualBench, pace: Pace) -> None:
        self._virtual, self.pulse = virtual, Pulse("rising", pace.settle_s, pace.period_s)

    def arm(self, count: int) -> None:
        _TRIGGERED[self._virtual] = np.zeros(0, complex)

    def collect(self) -> BatchReadings:
        signals = _TRIGGERED[self._virtual]
        return BatchReadings(signals.real, signals.imag, np.zeros(len(signals), np.uint8))


class SimulatedStage(_View, Stage):
    def identity(self) -> str:
        return "Simulated stage"

    def position_mm(self) -> float:
        return self.virtual.position_mm

    def move_to(self, position_mm: float) -> None:
        self.virtual.move_to(position_mm)

    def home(self) -> None:
        self.virtual.move_to(0.0)


@checked()
def simulated_camera(optics: Optics, settings: SimSettings | None = None) -> Camera:
    """A camera on a new virtual bench, whose stage position is the stand-off in `optics`."""
    travel = Travel((0.0, optics.standoff_mm + 100), optics.standoff_mm, 1)
    virtual = VirtualBench(optics, settings, travel)
    devices = SimulatedModulator(virtual), SimulatedDetector(virtual), SimulatedStage(virtual)
    return Camera(optics, *devices, travel=travel)


def virtual_bench_of(camera: Camera) -> VirtualBench | None:
    """What a camera looks at if it is simulated, for instance to put in another sample."""
    return camera.detector.virtual if isinstance(camera.detector, _View) else None
