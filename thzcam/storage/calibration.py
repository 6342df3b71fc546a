"""A calibration, and its file."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any
from uuid import uuid4

from thzcam.errors import InputError
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import create_entry, open_entry, read_value, write_table

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The fitted model of a bench."""

    optics: Optics
    errors: dict[str, Any] = field(default_factory=dict)  # Standard errors; inf: not determined.
    warnings: list[str] = field(default_factory=list)
    stage_mm: float | None = None  # The stage position at which `optics` holds.
    stage_direction: int = 1  # -1 if the stand-off shrinks as the position grows.
    run_uuids: list[str] = field(default_factory=list)
    uuid: str = field(default_factory=lambda: str(uuid4()))
    time: str = field(default_factory=lambda: datetime.now().astimezone().isoformat())

    def optics_at(self, position_mm: float | None) -> Optics:
        """The optics with the stage at a position; as calibrated if either position is unknown."""
        if position_mm is None or self.stage_mm is None:
            return self.optics
        travel_mm = self.stage_direction * (position_mm - self.stage_mm)
        return self.optics.at_standoff(self.optics.standoff_mm + travel_mm)

    def check_fits(self, optics: Optics) -> None:
        """Refuse to stand in for the optics of another grid, source or kind of detector."""
        for name in ("shape", "pixel_mm", "wavelength_mm", "detection"):
            if (made := getattr(self.optics, name)) != (needed := getattr(optics, name)):
                raise InputError(
                    f"The calibration was made with {name} = {made}, not {needed}. "
                    "Calibrate again with these settings."
                )

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        table = {item.name: getattr(self, item.name) for item in fields(Calibration)}
        with create_entry(path, "calibration", FORMAT_VERSION, overwrite) as entry:
            write_table(entry, table | {"optics": self.optics.settings()})


def load_calibration(path: StrPath) -> Calibration:
    with open_entry(path, "calibration", FORMAT_VERSION) as entry:
        table = {f.name: read_value(entry[f.name]) for f in fields(Calibration) if f.name in entry}
        table["optics"] = Optics.from_settings(read_value(entry["optics"]))
    return Calibration(**table)
