"""The data of a series: all that its exports and curves read."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.notes import Note
from thzcam.results.result import Result

Values = NDArray[np.float64]
_CLOCKS = (("d", 86400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3))
_LISTED_SPANS = 4


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SeriesData:
    """Each array runs over the frames."""

    frames: Sequence[Result]  # Each with its own uncertainty and warnings.
    times_s: Values  # From the first reading to the middle of each frame.
    shifts_mm: Values  # (y, x) of the point that lay in the middle of the first frame.
    turns_deg: Values  # About that point, anticlockwise as displayed.
    source_levels: Values  # The drift that was removed: the source's power over its mean.
    timed: bool = True  # If the readings have no times, `times_s` counts them instead.
    start_time: str = ""  # Of the first reading, in ISO 8601.
    corrections: list[str] = field(default_factory=list)
    run_uuids: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.frames)

    def __getitem__(self, frame: int) -> Result:
        try:
            return self.frames[index(frame)]
        except (TypeError, IndexError):
            raise InputError(
                f"This series has the frames 0 to {len(self) - 1}, and no frame {frame!r}."
            ) from None

    @property
    def sample(self) -> str:
        return self[0].sample

    @cached_property
    def images(self) -> Values:
        """(frames, rows, cols)"""
        return self.stack("image")

    def stack(self, name: str) -> Values:
        """Any map of the frames, such as "uncertainty", as (frames, rows, cols)."""
        return np.array([frame.required_map(name) for frame in self], float)

    @property
    def moves(self) -> bool:
        return bool(self.shifts_mm.any() or self.turns_deg.any())

    @property
    def interval_s(self) -> float:
        """The usual time from one frame to the next."""
        return float(np.median(np.diff(self.times_s))) if len(self) > 1 else 0.0

    @property
    def clock(self) -> tuple[str, float]:
        """A unit of time that suits the length of the series, and its seconds."""
        if not self.timed:
            return "readings", 1.0
        return next((c for c in _CLOCKS if self.times_s[-1] >= 3 * c[1]), _CLOCKS[-1])

    @cached_property
    def warnings(self) -> list[str]:
        """Each of the frames' warnings once, with the frames that it concerns."""
        concerned: dict[tuple[str, str], list[int]] = {}
        for number, frame in enumerate(self):
            for note in frame.warnings:
                concerned.setdefault((note, getattr(note, "kind", "unknown")), []).append(number)
        return [
            Note(text if len(numbers) == len(self) else f"{_listed(numbers)}: {text}", kind)
            for (text, kind), numbers in concerned.items()
        ]

    def summary(self) -> str:
        (rows, cols), (unit, unit_s) = self[0].image.shape, self.clock
        count = "1 frame" if len(self) == 1 else f"{len(self)} frames"
        parts = [
            f"{count} of {rows} x {cols} pixels over {np.ptp(self.times_s) / unit_s:.4g} {unit}"
        ]
        if self.moves:
            farthest_mm, turn_deg = np.hypot(*self.shifts_mm.T).max(), np.ptp(self.turns_deg)
            parts.append(f"moving by up to {farthest_mm:.1f} mm and {turn_deg:.0f}°")
        return ", ".join(parts + ["relative, since the gain is unknown"] * self[0].relative)

    def facts(self) -> dict[str, Any]:
        """All that holds for the whole series, as strings, numbers, lists and tables."""
        own = {"run_uuids": self.run_uuids, "timed": self.timed, "start_time": self.start_time}
        for name, notes in (("correction", self.corrections), ("warning", self.warnings)):
            kinds = [getattr(note, "kind", "unknown") for note in notes]
            own |= {f"{name}s": notes, f"{name}_kinds": kinds}
        own |= {"frames": len(self), "readings_used": sum(frame.readings_used for frame in self)}
        return self[0].facts() | dict(json.loads(json.dumps(own)))


def _listed(numbers: list[int]) -> str:
    """As in "Frames 3-5, 9"."""
    spans = np.split(np.array(numbers), np.flatnonzero(np.diff(numbers) > 1) + 1)
    named = [f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans]
    more = sum(map(len, spans[_LISTED_SPANS:]))
    text = ", ".join(named[:_LISTED_SPANS]) + f" and {more} more" * bool(more)
    return f"Frame{'s' * (len(numbers) > 1)} {text}"
