"""Lays runs end to end, divides their readings into frames, and cuts those into pieces."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.control import checkpoint
from thzcam.errors import InputError
from thzcam.imaging.series.footage import readings_in_beat
from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sources import as_runs
from thzcam.storage.files import StrPath
from thzcam.storage.run import Role, Run

Source = Run | StrPath
_USUAL_FRAMES = 400  # At most, where a recording is not told its frames' length.
_PIECE_BEATS, _MARGIN_BEATS, _LEAST_FRAMES = 24, 3, 10
# Of the matrix, readings x pixels. A piece's fits hold several copies at 8 bytes an entry.
_USUAL_ENTRIES, _MAX_ENTRIES = 2**24, 2**27


class Take(NamedTuple):
    """Some of a run's readings. A file is read only when they are needed."""

    source: Run | Path
    start: int
    stop: int

    def run(self) -> Run:
        return as_runs(self.source)[0][self.start : self.stop]


@dataclass(frozen=True, eq=False)
class Piece:
    """Frames that are solved together. Those outside `kept` overlap with the neighbours."""

    takes: list[Take]
    beats: Values  # The time of each reading.
    edges: NDArray[np.intp]  # The first reading of each frame, and the end of the last.
    first: int  # The number in the series of its first frame.
    kept: slice

    @property
    def middles(self) -> Values:
        return _middles(self.beats, self.edges)

    def takes_of(self, frame: int) -> list[Take]:
        return _cut(self.takes, *self.edges[frame : frame + 2])


class _Seen(NamedTuple):
    """What is kept of a run while the others are read."""

    take: Take
    start: datetime
    times_s: Values
    uuid: str
    unusable: int
    complete: bool
    optics: Optics


@dataclass(frozen=True, eq=False)
class Reel:
    takes: list[Take]
    edges: NDArray[np.intp]
    times_s: Values  # Of each reading, or its number if they are not `timed`.
    timed: bool
    start_time: str
    run_uuids: list[str]
    notes: list[Note]
    grid: tuple[int, int]

    @classmethod
    def of(cls, groups: Sequence[Sequence[Source]], every: int | None, continuous: bool) -> Self:
        """A frame for `every` so many readings, or else for each group of runs.

        A `continuous` recording's frames do not depend on its files, and get a fitting length.
        """
        seen = [found for group in groups if (found := [*filter(None, map(_look_at, group))])]
        if not seen:
            raise InputError("These runs have no usable readings of coding masks.")
        timed, in_time = False, sorted(seen, key=lambda group: _since(seen[0][0], group)[0])
        if (np.diff(np.concatenate([_since(seen[0][0], g) for g in in_time])) >= 0).all():
            timed, seen = True, in_time
        runs = [run for group in seen for run in group]
        _check_alike(runs)
        times_s, grid = _since(runs[0], runs), runs[0].optics.shape
        timed, count = timed and bool(np.ptp(times_s)), len(times_s)
        if every is None and continuous:
            every = min(count, max(readings_in_beat(grid), math.ceil(count / _USUAL_FRAMES)))
        if every is not None and every > count:
            raise InputError(f"every={every} asks for more than the {count} readings in all.")
        sizes = [sum(len(run.times_s) for run in group) for group in seen]
        edges = np.cumsum([0, *sizes]) if every is None else np.arange(0, count + 1, every)
        first = runs[0].start + timedelta(seconds=times_s[0] if timed else 0)
        times_s = times_s - times_s[0] if timed else np.arange(float(count))
        takes, uuids = [run.take for run in runs], list(dict.fromkeys(run.uuid for run in runs))
        notes = _notes(runs, sum(map(len, groups)), count, continuous)
        return cls(takes, edges, times_s, timed, first.isoformat(), uuids, notes, grid)

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def frame_times_s(self) -> Values:
        return _middles(self.times_s, self.edges)

    @property
    def frame_readings(self) -> int:
        return int(np.median(np.diff(self.edges)))

    def opening(self, least_readings: int) -> list[Take]:
        return _cut(self.takes, 0, max(least_readings, self.edges[1]))

    def pieces(self) -> Iterator[Piece]:
        entries = int(np.diff(self.edges).max()) * math.prod(self.grid)
        if entries > _MAX_ENTRIES:
            raise InputError(
                f"A frame's readings x pixels is beyond the limit of {_MAX_ENTRIES:,}. Give a "
                "smaller `every`, or reconstruct each run by itself."
            )
        beats_each = self.frame_readings / readings_in_beat(self.grid)
        room = max(1, _USUAL_ENTRIES // entries)
        margin = min(math.ceil(_MARGIN_BEATS / beats_each), room // 4)
        most = min(max(math.ceil(_PIECE_BEATS / beats_each), _LEAST_FRAMES), room - 2 * margin)
        count = 1 if len(self) <= most + 2 * margin else math.ceil(len(self) / most)
        beats = self._beats()
        for start, stop in pairwise(len(self) * k // count for k in range(count + 1)):
            first, last = max(0, start - margin), min(len(self), stop + margin)
            begin, end = self.edges[first], self.edges[last] if last < len(self) else len(beats)
            takes, edges = _cut(self.takes, begin, end), self.edges[first : last + 1] - begin
            own = beats[begin:end] - round(beats[begin])
            yield Piece(takes, own, edges, first, slice(start - first, stop - first))

    def _beats(self) -> Values:
        """The time of each reading, in which a pause counts for no more than a beat.

        Where the pauses are most of the time, as in a time-lapse, each frame is one moment.
        """
        beat, steps_s = readings_in_beat(self.grid), np.diff(self.times_s, prepend=0)
        between = np.isin(np.arange(len(steps_s)), self.edges)
        if steps_s[between].sum() > steps_s[~between].sum() and self.frame_readings > 1:
            return np.asarray((np.cumsum(between) - 1) * min(1, self.frame_readings / beat), float)
        # Readings may be stamped in bursts, so only a gap as long as a whole beat is a pause.
        return np.asarray(np.cumsum(np.where(steps_s > beat * steps_s.mean(), 1, 1 / beat)))


def has_coding(run: Run) -> bool:
    return bool((run.usable & (run.roles == Role.CODING)).any())


def _look_at(source: Source) -> _Seen | None:
    checkpoint()
    [run] = as_runs(source)
    if not has_coding(run):
        return None
    count = int(np.flatnonzero(run.taken)[-1]) + 1
    take = Take(source if isinstance(source, Run) else Path(source).absolute(), 0, count)
    start = datetime.fromisoformat(run.info.start_time).astimezone()
    known = np.flatnonzero(np.isfinite(run.times_s[:count]))
    times_s = (
        np.interp(range(count), known, run.times_s[known]) if len(known) else run.times_s[:count]
    )
    unusable = count - int(run.usable.sum())
    return _Seen(take, start, times_s, run.info.uuid, unusable, run.complete, replace(run.optics))


def _since(first: _Seen, runs: Sequence[_Seen]) -> Values:
    return np.concatenate([(run.start - first.start).total_seconds() + run.times_s for run in runs])


def _check_alike(runs: list[_Seen]) -> None:
    first = runs[0].optics
    for run in runs:
        for key, (one, other) in first.differences(run.optics).items():
            raise InputError(
                f"The frames of a series must agree in {key}, not be {one} and {other}."
            )


def _notes(runs: list[_Seen], given: int, count: int, continuous: bool) -> list[Note]:
    """A recording ends wherever it was stopped, which is no fault."""
    notes = []
    if not continuous and (short := given - sum(run.complete for run in runs)):
        text = f"{short} of {given} runs are not complete: used the readings that they have."
        notes.append(Note(text, "incomplete"))
    if left_out := sum(run.unusable for run in runs):
        text = f"Left out {left_out} of {count} readings that are flagged or NaN."
        notes.append(Note(text, "left-out"))
    return notes


def _middles(times: Values, edges: NDArray[np.intp]) -> Values:
    return np.asarray((times[edges[:-1]] + times[edges[1:] - 1]) / 2)


def _cut(takes: list[Take], begin: int, end: int) -> list[Take]:
    """The readings from `begin` to `end`, counted through all the takes."""
    parts = []
    for source, start, stop in takes:
        first, last = start + max(0, begin), min(stop, start + end)
        if first < last and isinstance(source, Run):  # A worker is sent no more than it needs.
            parts.append(Take(source[first:last], 0, last - first))
        elif first < last:
            parts.append(Take(source, first, last))
        begin, end = begin - (stop - start), end - (stop - start)
        if end <= 0:
            break
    return parts
