"""A calibration, and its file."""

import math
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any
from uuid import uuid4

from thzcam.errors import InputError
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import create_entry, open_entry, read_value, write_table

FORMAT_VERSION = 1
_SAME_PLACE_MM = 0.005


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The fitted model of a bench."""

    optics: Optics
    errors: dict[str, Any] = field(default_factory=dict)  # Standard errors; inf: not determined.
    circumstances: dict[str, Any] = field(default_factory=dict)  # Fitted, but not of the bench.
    warnings: list[str] = field(default_factory=list)
    stage_mm: float | None = None  # The stage position at which `optics` holds.
    stage_direction: int = 1  # -1 if the stand-off shrinks as the position grows; 0 if unknown.
    residual_over_noise: float = math.nan
    run_uuids: list[str] = field(default_factory=list)
    uuid: str = field(default_factory=lambda: str(uuid4()))
    time: str = field(default_factory=lambda: datetime.now().astimezone().isoformat())

    @property
    def determined(self) -> bool:
        """Whether the stand-off was found. If it was not, the calibration refuses to be used."""
        return math.isfinite(self.errors.get("standoff_mm", 0.0))

    def optics_at(self, position_mm: float | None) -> Optics:
        """The optics with the stage at a position; as calibrated if either position is unknown."""
        self._require_determined()
        if position_mm is None or self.stage_mm is None:
            return self.optics
        if not self.stage_direction and abs(position_mm - self.stage_mm) > _SAME_PLACE_MM:
            raise InputError(
                f"The calibration holds with the stage at {self.stage_mm:g} mm, not at "
                f"{position_mm:g} mm, and does not know which way the stage moves the sample. "
                "Calibrate there, or at two stand-offs."
            )
        travel_mm = self.stage_direction * (position_mm - self.stage_mm)
        return self.optics.at_standoff(self.optics.standoff_mm + travel_mm)

    def check_fits(self, optics: Optics) -> None:
        """Refuse to stand in for the optics of another grid, source or kind of detector."""
        self._require_determined()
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

    def _require_determined(self) -> None:
        if not self.determined:
            raise InputError(
                " ".join(["This calibration failed and cannot be used.", *self.warnings])
            )


def load_calibration(path: StrPath) -> Calibration:
    with open_entry(path, "calibration", FORMAT_VERSION) as entry:
        table = {f.name: read_value(entry[f.name]) for f in fields(Calibration) if f.name in entry}
        table["optics"] = Optics.from_settings(read_value(entry["optics"]))
    return Calibration(**table)
