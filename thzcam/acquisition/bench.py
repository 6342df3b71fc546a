"""The bench file: the optics, the devices and their settings."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool

from thzcam.acquisition import plugins
from thzcam.acquisition.bench_text import MAX_BYTES, read_tables
from thzcam.errors import InputError, require_choice
from thzcam.optics.model import Optics
from thzcam.optics.travel import StageAxis
from thzcam.storage.calibration import Calibration, load_calibration
from thzcam.storage.files import StrPath
from thzcam.storage.text import read_text
from thzcam.validation import Count, Finite, NotNegative, build, check_fields, checked

DEVICE_TABLES = ("modulator", "detector", "stage")
SettleMs = Annotated[NotNegative, Field(le=86_400_000)]  # A day.
MAX_AVERAGES = 100_000
Averages = Annotated[Count, Field(le=MAX_AVERAGES)]


@dataclass(frozen=True)
class Timing:
    """The table `[acquisition]`."""

    settle_ms: SettleMs | None = None  # None follows the instruments.
    averages: Averages = 1
    rate_hz: Annotated[Finite, Field(ge=0.1)] | None = None  # None steps. An ALP's slowest is 0.1.
    confirm: StrictBool = True

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True)
class Travel:
    """The keys of `[stage]` that say where it may go, and what that does to the stand-off."""

    limits_mm: tuple[Finite, Finite]
    reference_mm: Finite  # The position at which the stand-off is that of the optics.
    direction: Literal[1, -1]  # -1 if the stand-off shrinks as the position grows.

    def __post_init__(self) -> None:
        check_fields(self)
        if not self.limits_mm[0] < self.limits_mm[1]:
            raise InputError(f"[stage] limits_mm must be [lowest, highest], not {self.limits_mm}.")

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
    may_import: bool = True  # A lab's own driver. Not if the text came out of a run file.

    @classmethod
    @checked()
    def load(cls, source: StrPath, *, use_calibration: bool = True) -> Self:
        """From a file, or from the name of a ready-made bench, such as "sim" or "sim:realistic"."""
        name, _, variant = str(source).partition(":")
        if name in plugins.names("benches") and not Path(source).is_file():
            return cls.parse(plugins.find("benches", name, "bench")(variant), Path.cwd())
        try:
            text, folder = read_text(source, MAX_BYTES), Path(source).absolute().parent
            return cls.parse(text, folder, use_calibration=use_calibration)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    @classmethod
    @checked()
    def parse(cls, text: str, folder: Path, *, use_calibration: bool = True) -> Self:
        """From the text of a file in `folder`."""
        tables = read_tables(text)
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
            raise InputError(
                f"The bench file has no [{table}].", "`thzcam init` writes an example."
            )
        if ":" in (name := self.devices[table].driver):
            return plugins.find_own(name, self.folder, self.may_import)
        return plugins.find(f"{table}s", name, f"{table} driver")

    def calibrated(self, calibration: Calibration) -> Self:
        """This bench with a calibration in force."""
        calibration.check_fits(self.optics, {"chopped", "holder"} - self.tables["optics"].keys())
        travel = self.travel
        if travel and calibration.stage_mm is not None:
            travel = replace(travel, reference_mm=calibration.stage_mm)
        return replace(self, optics=calibration.optics, travel=travel, calibration=calibration)


def _device(name: str, table: dict[str, Any]) -> DeviceTable:
    if "driver" not in table:
        drivers = ", ".join(plugins.names(f"{name}s"))
        raise InputError(f"[{name}] lacks driver. Choose from: {drivers}.")
    own = {"driver", *(item.name for item in fields(Travel) if name == "stage")}
    options = {key: value for key, value in table.items() if key not in own}
    driver = str(table["driver"])
    return DeviceTable(driver if ":" in driver else driver.lower(), options)
