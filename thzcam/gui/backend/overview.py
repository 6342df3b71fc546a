"""A description of a connected bench that can be sent to another process."""

from dataclasses import dataclass
from typing import Any

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.devices import Device
from thzcam.acquisition.masks.references import total_masks
from thzcam.errors import DeviceError
from thzcam.optics.model import Optics
from thzcam.optics.resolution import resolution_mm


@dataclass(frozen=True)
class DeviceState:
    identity: str
    settings: dict[str, Any]
    fault: str = ""


@dataclass(frozen=True)
class Overview:
    source: str  # The bench file, or the name of a ready-made bench.
    devices: dict[str, DeviceState]
    optics: Optics  # At the stage's present position.
    units: str
    mask_s: float  # The wait for each mask,
    averages: int  # with so many readings,
    repeat_s: float  # and what each further one adds.
    rate_hz: float | None  # None if the masks are stepped.
    position_mm: float | None
    calibrated_at: str | None
    scenes: list[str]  # The samples that can be put in, if it is simulated.
    scene: str

    def mask_s_with(self, averages: int | None) -> float:
        return self.mask_s + ((averages or self.averages) - self.averages) * self.repeat_s

    @property
    def simulated(self) -> bool:
        return bool(self.scenes)

    @property
    def resolution_mm(self) -> float:
        return resolution_mm(self.optics)

    @property
    def faulty(self) -> bool:
        return any(device.fault for device in self.devices.values())


def overview_of(camera: Camera, source: str) -> Overview:
    """Asks each instrument now. One that does not answer is described by its fault."""
    from thzcam_sim.devices import virtual_bench_of
    from thzcam_sim.scenes import SCENES

    devices = {name: _state_of(device) for name, device in camera.devices.items()}
    answering = not any(device.fault for device in devices.values())
    position_mm = camera.positioner.position_mm() if answering else None
    virtual, calibration = virtual_bench_of(camera), camera.bench and camera.bench.calibration
    return Overview(
        source=source,
        devices=devices,
        optics=camera.positioner.optics_at(position_mm),
        units=camera.detector.units,
        mask_s=camera.duration_s(1) / total_masks(1) if answering else 0.0,
        averages=camera.timing.averages,
        repeat_s=camera.repeat_s() if answering else 0.0,
        rate_hz=camera.timing.rate_hz,
        position_mm=position_mm,
        calibrated_at=calibration.time if calibration else None,
        scenes=list(dict.fromkeys([*SCENES, virtual.settings.scene])) if virtual else [],
        scene=str(virtual.scene) if virtual else "",
    )


def _state_of(device: Device) -> DeviceState:
    try:
        return DeviceState(device.identity(), device.settings())
    except DeviceError as error:
        return DeviceState(type(device).__name__, {}, str(error))
