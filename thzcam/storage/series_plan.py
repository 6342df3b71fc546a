"""What a series of runs was asked for. Each of its files holds that, so any can resume it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from thzcam.validation import Count, Finite, check_fields

Interval = Annotated[Finite, Field(ge=0.001, le=365 * 86_400)]


@dataclass(frozen=True)
class SeriesPlan:
    """So many frames, each of one run at every stand-off. A scan is one frame."""

    frames: Count | None = None  # None goes on until a stop.
    every_s: Interval | None = None  # From one slot to the next. None leaves no gaps.
    first_slot_s: Finite | None = None  # By `time.time`.
    standoffs_mm: tuple[Finite, ...] = ()  # None of them leaves the stage where it is.
    return_mm: Finite | None = None  # Where the stage stood before, and goes back to.
    same_masks: bool = False  # Else each run has the next seed.

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def kind(self) -> str:
        if self.frames is None and self.every_s is None:
            return "recording"
        return "scan" if self.frames == 1 and self.standoffs_mm else "time-lapse"

    @property
    def runs_per_frame(self) -> int:
        return len(self.standoffs_mm) or 1

    @property
    def runs(self) -> int | None:
        return self.frames and self.frames * self.runs_per_frame

    def goes_on_after(self, index: int) -> bool:
        """Whether runs are owed after that one. A recording ends wherever it is stopped."""
        return self.kind != "recording" and (self.runs is None or index + 1 < self.runs)

    def due_s(self, slot: int) -> float:
        """When a slot begins, by `time.time`. Without a schedule, that is long past."""
        return (self.first_slot_s or 0) + slot * (self.every_s or 0)

    def due_text(self, slot: int) -> str:
        return f"{datetime.fromtimestamp(self.due_s(slot)):%Y-%m-%d %H:%M:%S}"
