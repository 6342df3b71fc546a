"""A calibration, and its file."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from thzcam.display import png_of
from thzcam.errors import InputError
from thzcam.optics.model import Optics
from thzcam.optics.travel import SAME_PLACE_MM, StageAxis
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import create_entry, open_entry, read_value, write_table
from thzcam.validation import valid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 2
_GUESS = 0.3  # How far off an entered stand-off may be, as docs/calibration.md asks.


class Placing(NamedTuple):
    """What a run tells of where its sample stood."""

    optics: Optics
    position_mm: float | None
    calibration_uuid: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Calibration:
    """The fitted model of a bench."""

    optics: Optics
    errors: dict[str, Any] = field(default_factory=dict)  # Standard errors; inf: not determined.
    circumstances: dict[str, Any] = field(default_factory=dict)  # Fitted, but not of the bench.
    warnings: list[str] = field(default_factory=list)
    entered_standoff_mm: float | None = None  # What the bench said where the target stood.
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

    def beam_map(self) -> NDArray[Any]:
        """The complex field (rows, cols) that falls on the wafer."""
        transfer = self.optics.transfer
        return transfer.beam[transfer.window].copy()

    def draw_beam(self, amplitude: "Axes", phase: "Axes") -> None:
        """Draw `beam_map` on two of Matplotlib's axes."""
        beam = self.beam_map()
        down, across = np.multiply(beam.shape, self.optics.pixel_mm / 2)
        phase_rad = np.angle(beam * beam.sum().conj())
        reach_rad = max(abs(phase_rad).max(), 0.1)
        for axes, title, values, colours, limits in (
            (amplitude, "Beam amplitude", abs(beam) / abs(beam).max(), "viridis", (0, 1)),
            (phase, "Beam phase (rad)", phase_rad, "RdBu_r", (-reach_rad, reach_rad)),
        ):
            picture = axes.imshow(
                values, colours, clim=limits, extent=(-across, across, down, -down)
            )
            axes.figure.colorbar(picture, cax=axes.inset_axes((1.04, 0, 0.05, 1)))
            axes.set(title=title, xlabel="mm")

    def optics_at(self, position_mm: float | None) -> Optics:
        """The optics with the stage at a position; as calibrated if either position is unknown."""
        self._require_determined()
        if position_mm is None or self.stage_mm is None:
            return self.optics
        if not self.stage_direction and abs(position_mm - self.stage_mm) > SAME_PLACE_MM:
            raise InputError(
                f"The calibration holds with the stage at {self.stage_mm:g} mm, not at "
                f"{position_mm:g} mm, and does not know which way the stage moves the sample. "
                "Calibrate there, or at two stand-offs."
            )
        return StageAxis(self.optics, self.stage_mm, self.stage_direction).optics_at(position_mm)

    def optics_of(self, runs: Sequence[Placing]) -> list[Optics]:
        """The optics of runs of one scene. With no stage, each one's entry says where it stood."""
        for run in runs:
            self.check_fits(run.optics)
        entered_mm, true_mm = self.entered_standoff_mm, self.optics.standoff_mm
        if runs[0].calibration_uuid == self.uuid:
            entered_mm = true_mm
        elif entered_mm is None or runs[0].calibration_uuid:
            # The nearest run stood where the target did, if its entry could be a guess of that.
            guess_mm = min((run.optics.standoff_mm for run in runs), key=lambda z: abs(z - true_mm))
            entered_mm = guess_mm if abs(guess_mm - true_mm) <= _GUESS * true_mm else true_mm
        return [
            self.optics.at_standoff(max(0.0, true_mm + (run.optics.standoff_mm - entered_mm)))
            if run.position_mm is None or self.stage_mm is None
            else self.optics_at(run.position_mm)
            for run in runs
        ]

    def check_fits(self, optics: Optics, unstated: Collection[str] = ()) -> None:
        """Refuse to stand in for the optics of another bench. It may supply what is `unstated`."""
        self._require_determined()
        for name, (made, needed) in self.optics.differences(optics).items():
            if name not in unstated:
                raise InputError(
                    f"The calibration was made with {name} = {made!r}, not {needed!r}. "
                    "Calibrate again with these settings."
                )

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        table = {item.name: getattr(self, item.name) for item in fields(Calibration)}
        with create_entry(path, "calibration", FORMAT_VERSION, overwrite) as entry:
            write_table(entry, table | {"optics": self.optics.settings()})

    def __repr__(self) -> str:
        found = f"{self.optics.standoff_mm:.2f} mm" if self.determined else "not determined"
        rows, cols = self.optics.shape
        return (
            f"<{type(self).__name__} of {self.time[:10]}: {rows} x {cols} pixels, "
            f"stand-off {found}, warnings: {len(self.warnings)}>"
        )

    def _repr_png_(self) -> bytes:
        from matplotlib.figure import Figure  # Matplotlib takes long to import.

        figure = Figure((6.4, 2.8), layout="constrained")
        self.draw_beam(*figure.subplots(1, 2))
        return png_of(figure)

    def _require_determined(self) -> None:
        if not self.determined:
            raise InputError(
                " ".join(["This calibration failed and cannot be used.", *self.warnings])
            )


def load_calibration(path: StrPath) -> Calibration:
    with open_entry(path, "calibration", FORMAT_VERSION) as entry:
        # None is not written. Anything else that is missing is damage, which `open_entry` reports.
        names = [f.name for f in fields(Calibration) if f.default is not None or f.name in entry]
        table = {name: read_value(entry[name]) for name in names}
        return Calibration(optics=Optics.from_settings(table.pop("optics")), **table)


def as_calibration(given: Calibration | StrPath | None) -> Calibration | None:
    if isinstance(given, Calibration | None):
        return given
    return load_calibration(valid("calibration", given, StrPath))
