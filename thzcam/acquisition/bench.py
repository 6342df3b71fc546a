"""The bench file: the optics, the devices and their settings."""

import math
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

from thzcam.acquisition import plugins
from thzcam.errors import InputError, require_choice, require_whole
from thzcam.optics.model import Optics
from thzcam.optics.travel import StageAxis
from thzcam.storage.calibration import Calibration, load_calibration
from thzcam.storage.files import StrPath, read_text
from thzcam.validation import build

DEVICE_TABLES = ("modulator", "detector", "stage")
_MAX_BYTES = 1_000_000
_MAX_AVERAGES = 100_000


@dataclass(frozen=True)
class Timing:
    """The table `[acquisition]`."""

    settle_ms: float | None = None  # None follows the instruments.
    averages: int = 1

    def __post_init__(self) -> None:
        require_whole("averages", self.averages, at_least=1)
        if self.averages > _MAX_AVERAGES:
            raise InputError(f"averages must be at most {_MAX_AVERAGES:,}.")
        if self.settle_ms is not None and not 0 <= self.settle_ms < math.inf:
            raise InputError(f"settle_ms must be 0 or more, not {self.settle_ms}.")


@dataclass(frozen=True)
class Travel:
    """The keys of `[stage]` that say where it may go, and what that does to the stand-off."""

    limits_mm: tuple[float, float]
    reference_mm: float  # The position at which the stand-off is that of the optics.
    direction: Literal[1, -1]  # -1 if the stand-off shrinks as the position grows.

    def __post_init__(self) -> None:
        if not self.limits_mm[0] < self.limits_mm[1]:
            raise InputError(f"[stage] limits_mm must be [lowest, highest], not {self.limits_mm}.")
        if not all(map(math.isfinite, (*self.limits_mm, self.reference_mm))):
            raise InputError("[stage] limits_mm and reference_mm must be finite numbers.")

    def axis(self, optics: Optics) -> StageAxis:
        return StageAxis(optics, self.reference_mm, self.direction)

    def check(self, position_mm: float) -> None:
        lowest, highest = self.limits_mm
        if not lowest <= position_mm <= highest:
            raise InputError(
                f"The stage position {position_mm:g} mm is outside the bench's limits of "
                f"{lowest:g} to {highest:g} mm. Nothing was moved."
            )


@dataclass(frozen=True)
class DeviceTable:
    driver: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Bench:
    """A bench file, parsed. `optics` are those of the calibration if it names one."""

    text: str
    folder: Path
    tables: dict[str, Any]
    optics: Optics
    devices: dict[str, DeviceTable]
    timing: Timing
    travel: Travel | None
    calibration: Calibration | None = None
    shared: dict[str, Any] = field(default_factory=dict)  # What its devices have in common.

    @classmethod
    def load(cls, source: StrPath, *, use_calibration: bool = True) -> Self:
        """From a file, or from the name of a ready-made bench, such as "sim" or "sim:realistic"."""
        name, _, variant = str(source).partition(":")
        if name in plugins.names("benches") and not Path(source).is_file():
            return cls.parse(plugins.find("benches", name, "bench")(variant), Path.cwd())
        try:
            text, folder = read_text(source, _MAX_BYTES), Path(source).absolute().parent
            return cls.parse(text, folder, use_calibration=use_calibration)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    @classmethod
    def parse(cls, text: str, folder: Path, *, use_calibration: bool = True) -> Self:
        """From the text of a file in `folder`."""
        try:
            tables = _lower_case(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"This is not valid TOML: {error}. Text needs quotes (single ones for a Windows "
                "path), and numbers a decimal point."
            ) from None
        for name, table in tables.items():
            require_choice("table", name, ("optics", "acquisition", "sim", *DEVICE_TABLES))
            if not isinstance(table, dict):
                raise InputError(f"{name} must be a table: write [{name}] on a line of its own.")
        optics = dict(tables.get("optics", {}))
        calibration_name = optics.pop("calibration", None)
        stage = tables.get("stage", {})
        travel = {item.name: stage[item.name] for item in fields(Travel) if item.name in stage}
        bench = cls(
            text,
            folder,
            tables,
            Optics.from_settings(optics),
            {name: _device(name, tables[name]) for name in DEVICE_TABLES if name in tables},
            build(Timing, tables.get("acquisition", {}), "acquisition"),
            build(Travel, travel, "stage") if "stage" in tables else None,
        )
        if calibration_name is None or not use_calibration:
            return bench
        return bench.calibrated(load_calibration(folder / str(calibration_name)))

    @property
    def simulated(self) -> bool:
        return all(device.driver == "sim" for device in self.devices.values())

    def driver(self, table: str) -> Any:
        """The class that drives the "modulator", "detector" or "stage"."""
        if table not in self.devices:
            raise InputError(f"The bench file has no [{table}]. `thzcam init` writes an example.")
        return plugins.find(f"{table}s", self.devices[table].driver, f"{table} driver")

    def calibrated(self, calibration: Calibration) -> Self:
        """This bench with a calibration in force."""
        calibration.check_fits(self.optics)
        for name in ("chopped", "holder"):
            stated, fitted = getattr(self.optics, name), getattr(calibration.optics, name)
            if name in self.tables["optics"] and stated != fitted:
                raise InputError(
                    f"The bench says {name} = {stated!r}, but its calibration was made with "
                    f"{fitted!r}. Calibrate again."
                )
        travel = self.travel
        if travel and calibration.stage_mm is not None:
            travel = replace(travel, reference_mm=calibration.stage_mm)
        return replace(self, optics=calibration.optics, travel=travel, calibration=calibration)

    def check_ready_to_acquire(self) -> None:
        for name in ("modulator", "detector"):
            self.driver(name)
        if not self.simulated and not {"chopped", "holder"} <= self.tables["optics"].keys():
            raise InputError(
                'With real instruments, [optics] must state chopped = "source" or "projector", '
                'and holder = "opaque" or "none". No fit reveals these two, and either one wrong '
                "gives a wrong image that looks right."
            )


def _device(name: str, table: dict[str, Any]) -> DeviceTable:
    if "driver" not in table:
        drivers = ", ".join(plugins.names(f"{name}s"))
        raise InputError(f"[{name}] lacks driver. Choose from: {drivers}.")
    own = {"driver", *(item.name for item in fields(Travel) if name == "stage")}
    options = {key: value for key, value in table.items() if key not in own}
    return DeviceTable(str(table["driver"]).lower(), options)


def _lower_case(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise InputError(f"{key} is given twice, in different letter case.")
        lowered[key.lower()] = _lower_case(value) if isinstance(value, dict) else value
    return lowered
