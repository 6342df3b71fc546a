"""`Run`: the masks, the raw readings, and what is known about how they were taken."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum, IntFlag
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, InstanceOf

from thzcam.display import png_of_plot
from thzcam.errors import InputError, require_choice
from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.storage.calibration import Calibration
from thzcam.storage.series_plan import SeriesPlan
from thzcam.validation import Count, Finite, Whole, check_fields, checked, numbers

RefractiveIndex = Annotated[Finite, Field(gt=1)]
Settings = Mapping[str, Mapping[str, Any]]  # For each device.


class Flag(IntFlag):
    """The bits of a reading's status. Any bit beside TAKEN keeps the reading out of the image."""

    NONE = 0
    TAKEN = 1
    OVERLOAD = 2
    UNLOCKED = 4  # The lock-in lost its reference.
    SUSPECT = 8  # The driver has some other reason for doubt.


class Role(IntEnum):
    CODING = 0
    OPEN_REFERENCE = 1
    CLOSED_REFERENCE = 2


class Ending(IntEnum):
    NOT_YET = 0  # Still running, killed, or ended by an error.
    FINISHED = 1
    STOPPED = 2  # By the user.
    GOOD_ENOUGH = 3

    @property
    def complete(self) -> bool:
        return self in (Ending.FINISHED, Ending.GOOD_ENOUGH)


# What a run holds for each mask beside the mask: its type, and its value until it is known.
# A reader goes in this order, which is the reverse of the writer's.
COLUMNS: dict[str, tuple[type, float]] = {
    "status": (np.uint8, 0),
    "batches": (np.int32, 0),
    "roles": (np.uint8, Role.CODING),
    "intensities": (np.float64, np.nan),
    "quadratures": (np.float64, np.nan),
    "times_s": (np.float64, np.nan),
    "stage_mm": (np.float64, np.nan),
    "segments": (np.uint16, 0),
}


@dataclass(frozen=True)
class MaskPlan:
    """What was asked for, which is enough to choose the remaining masks after a resume."""

    family: str
    count: Count  # Of coding masks in one pass.
    seed: Whole = 0
    until_uncertainty: float | None = None
    passes: Count = 1  # Through the same masks.

    def __post_init__(self) -> None:
        check_fields(self)


class OwnTiming(NamedTuple):
    """What was given for one run, in place of the bench file's."""

    settle_ms: float | None = None
    averages: int | None = None


@dataclass(frozen=True)
class Change:
    """The bench as it was when a run was resumed although it had changed."""

    first_reading: Whole  # The first one that was taken so.
    time: str
    differences: tuple[str, ...]  # In words, from what was in force before.
    optics: InstanceOf[Optics]
    settings: Settings

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True)
class RunInfo:
    """What is known about a run before its first reading."""

    sample: str = ""
    notes: str = ""
    uuid: str = field(default_factory=lambda: str(uuid4()))
    start_time: str = field(default_factory=lambda: datetime.now().astimezone().isoformat())
    series: str = ""  # A UUID that the runs of one scan, time-lapse or recording share.
    series_index: Whole = 0
    units: str = ""  # Of the readings.
    plan: MaskPlan | None = None  # None for imported data.
    bench_text: str = ""
    bench_folder: str = ""  # To which the paths in the bench file are relative.
    calibration_uuid: str = ""
    settings: Settings = field(default_factory=dict)
    calibration_time: str = ""
    calibration_warnings: tuple[InstanceOf[str], ...] = ()  # As they are, so a note keeps its kind.
    calibration_errors: Mapping[str, Any] = field(default_factory=dict)
    refractive_index: RefractiveIndex | None = None  # Of the sample.
    series_plan: SeriesPlan | None = None
    slot: Whole = 0  # Of its frame. It is ahead of `frame` by the slots that were missed.
    changes: tuple[InstanceOf[Change], ...] = ()

    def __post_init__(self) -> None:
        check_fields(self)
        try:
            datetime.fromisoformat(self.start_time)
        except ValueError:
            raise InputError(f"start_time must be ISO 8601, not {self.start_time!r}.") from None

    @property
    def own_timing(self) -> OwnTiming:
        table = self.settings.get("acquisition", {})
        return OwnTiming(table.get("settle_ms"), table.get("own_averages"))

    @property
    def frame(self) -> int:
        """Of its series, from 0. The runs of a scan are one frame."""
        return self.series_index // (self.series_plan.runs_per_frame if self.series_plan else 1)

    @property
    def ends_frame(self) -> bool:
        return (
            not self.series_plan or (self.series_index + 1) % self.series_plan.runs_per_frame == 0
        )

    @property
    def series_goes_on(self) -> bool:
        """Whether its scan or time-lapse has runs after this one."""
        return self.series_plan is not None and self.series_plan.goes_on_after(self.series_index)

    def with_calibration(self, calibration: Calibration) -> Self:
        """With what an image's judge must know of the calibration that gave the run's optics."""
        return replace(
            self,
            calibration_uuid=calibration.uuid,
            calibration_time=calibration.time,
            calibration_warnings=tuple(calibration.warnings),
            calibration_errors=calibration.errors,
        )


class Run:
    """Masks (count, rows, cols) and one raw reading for each, NaN where it is not yet taken.

    The other `COLUMNS` may be given by name. All arrays are read-only.
    """

    intensities: NDArray[np.float64]  # A lock-in's X.
    quadratures: NDArray[np.float64]  # A lock-in's Y.
    status: NDArray[np.uint8]  # Bits of `Flag`.
    times_s: NDArray[np.float64]  # Since `info.start_time`.
    stage_mm: NDArray[np.float64]
    roles: NDArray[np.uint8]
    segments: NDArray[np.uint16]  # How often the run had been resumed before this reading.
    batches: NDArray[np.int32]  # In which batch of its source the mask came.
    _mask_set: NDArray[Any]  # Of a run that replays it,
    _shown: NDArray[np.intp]  # and which of them each reading had.
    intact = True  # False if they no longer match the checksum in their file.

    @checked("masks", "intensities", "columns")
    def __init__(
        self,
        masks: ArrayLike,
        intensities: ArrayLike,
        optics: InstanceOf[Optics],
        *,
        info: InstanceOf[RunInfo] | None = None,
        ending: Ending = Ending.FINISHED,
        path: Path | None = None,
        **columns: ArrayLike,
    ) -> None:
        for name in columns:
            require_choice("column of a run", name, COLUMNS)
        self.optics, self.info, self.ending, self.path = optics, info or RunInfo(), ending, path
        self.masks = optics.checked_masks(masks).view()
        self.masks.flags.writeable = False
        count = len(self.masks)
        columns = {"intensities": intensities, "status": np.full(count, Flag.TAKEN)} | columns
        if "roles" not in columns:
            columns["roles"] = _roles_of(self.masks)
        for name, (dtype, blank) in COLUMNS.items():
            values = columns.get(name, np.full(count, blank))
            setattr(self, name, _column(name, values, dtype, count))

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, selection: slice | NDArray[Any]) -> Self:
        """The run with only the selected masks, such as `run[:200]`."""
        try:
            is_list = np.arange(len(self))[selection].ndim == 1
        except (IndexError, TypeError, ValueError):
            is_list = False
        if not is_list:
            raise InputError(
                f"Select from these {len(self)} masks by a slice, indices or booleans."
            )
        masks = "masks" if "masks" in vars(self) else "_shown"
        return self._holding({name: getattr(self, name)[selection] for name in (masks, *COLUMNS)})

    def __repr__(self) -> str:
        rows, cols = self.optics.shape
        return f"<Run of {rows} x {cols} pixels, {self.taken.sum()} of {len(self)} readings taken>"

    def _repr_png_(self) -> bytes:
        """For a notebook: the readings in their order."""
        return png_of_plot(self._draw)

    def _draw(self, axes: Any) -> None:
        coding = self.roles == Role.CODING
        kinds = {
            "coding masks": self.usable & coding,
            "references": self.usable & ~coding,
            "flagged": self.taken & ~self.usable,
        }
        for label, shown in kinds.items():
            if shown.any():
                axes.plot(np.flatnonzero(shown), self.intensities[shown], ".", ms=3, label=label)
        axes.set_xlabel("Mask")
        axes.set_ylabel(f"Reading ({self.info.units})".removesuffix(" ()"), parse_math=False)
        if self.taken.any():
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)

    @cached_property
    def masks(self) -> NDArray[Any]:
        """Replayed ones are written out only now, so that a part of a long recording is cheap."""
        masks = self._mask_set[self._shown]
        masks.flags.writeable = False
        return masks

    def filled(
        self,
        masks: NDArray[Any],
        columns: Mapping[str, NDArray[Any]],
        shown: NDArray[np.intp] | None = None,
    ) -> Self:
        """A copy with a file's arrays, taken on trust. `shown` picks from `masks`, if given."""
        if shown is None:
            return self._holding({"masks": masks, **columns})
        run = self._holding({"_mask_set": masks, "_shown": shown, **columns})
        vars(run).pop("masks", None)
        return run

    def _holding(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        changed = copy(self)
        for name, array in arrays.items():
            setattr(changed, name, view := array.view())
            view.flags.writeable = False
        return changed

    @checked()
    def with_optics(self, optics: InstanceOf[Optics]) -> Self:
        """The same readings under another model of the bench."""
        optics.checked_masks(self.masks if "masks" in vars(self) else self._mask_set)
        changed = copy(self)
        changed.optics = optics
        return changed

    @property
    def complete(self) -> bool:
        return self.ending.complete

    @property
    def warnings(self) -> list[Note]:
        """What befell the run that casts doubt on any image of it."""
        name = self.path.name if self.path else "The run"
        altered = f"{name} was edited or damaged: its masks or readings are not as they were taken."
        return [Note(altered, "file-altered")] * (not self.intact) + [
            Note(
                f"{name} was resumed at reading {change.first_reading + 1} with other settings: "
                f"{'; '.join(change.differences)}.",
                "settings-changed",
            )
            for change in self.info.changes
        ]

    @property
    def taken(self) -> NDArray[np.bool_]:
        return np.asarray(self.status != 0)

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Taken, finite and not flagged."""
        return np.asarray((self.status == Flag.TAKEN) & np.isfinite(self.intensities))

    @property
    def position_mm(self) -> float | None:
        """Where the stage stood, or None if there was none."""
        known = self.stage_mm[np.isfinite(self.stage_mm)]
        return float(known[0]) if len(known) else None


def _column(name: str, given: ArrayLike, dtype: type, count: int) -> NDArray[Any]:
    what = "readings" if name == "intensities" else f"values of {name}"
    values = numbers(f"The {what}", given)
    if values.dtype.kind not in "biuf" or values.ndim != 1:
        raise InputError(
            f"The {what} must be one real number for each mask, not {values.dtype} of shape "
            f"{values.shape}."
        )
    if len(values) != count:
        raise InputError(f"There are {count} masks but {len(values)} {what}: one each is needed.")
    column: NDArray[Any] = values.astype(dtype)
    column.flags.writeable = False
    return column


def _roles_of(masks: NDArray[Any]) -> NDArray[np.uint8]:
    """A mask that is all open or all closed is a reference."""
    lowest, highest = masks.min(axis=(1, 2)), masks.max(axis=(1, 2))
    is_open, is_closed = lowest == 1, (lowest == 0) & (highest == 0)
    return np.asarray(is_open * Role.OPEN_REFERENCE + is_closed * Role.CLOSED_REFERENCE, np.uint8)
