"""The virtual bench behind the device contracts, in this process."""

from typing import Self

from thzcam.acquisition.bench import Bench, Travel
from thzcam.acquisition.camera import Camera
from thzcam.acquisition.devices import Detector, Device, Modulator, Reading, Stage
from thzcam.errors import InputError
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam_sim.bench import VirtualBench
from thzcam_sim.settings import SimSettings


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


class SimulatedDetector(_View, Detector):
    units = "V"

    def identity(self) -> str:
        return "Simulated lock-in"

    def read(self) -> Reading:
        signal = self.virtual.read()
        return Reading(signal.real, signal.imag)


class SimulatedStage(_View, Stage):
    def identity(self) -> str:
        return "Simulated stage"

    def position_mm(self) -> float:
        return self.virtual.position_mm

    def move_to(self, position_mm: float) -> None:
        self.virtual.move_to(position_mm)

    def home(self) -> None:
        self.virtual.move_to(0.0)


def simulated_camera(optics: Optics, settings: SimSettings | None = None) -> Camera:
    """A camera on a new virtual bench, whose stage position is the stand-off in `optics`."""
    travel = Travel((0.0, optics.standoff_mm + 100), optics.standoff_mm, 1)
    virtual = VirtualBench(optics, settings, travel)
    devices = SimulatedModulator(virtual), SimulatedDetector(virtual), SimulatedStage(virtual)
    return Camera(optics, *devices, travel=travel)


def virtual_bench_of(camera: Camera) -> VirtualBench | None:
    """What a camera looks at if it is simulated, for instance to put in another sample."""
    return camera.detector.virtual if isinstance(camera.detector, _View) else None
