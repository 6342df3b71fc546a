"""Lists the runs in a folder without reading their masks."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from thzcam.errors import Error
from thzcam.optics.travel import SAME_PLACE_MM
from thzcam.storage.files import StrPath, list_files, stamp_of
from thzcam.storage.run import RunInfo
from thzcam.storage.run_file import RunHeader, read_header
from thzcam.validation import checked

RUN_SUFFIXES = (".h5", ".hdf5", ".nxs")


@dataclass(frozen=True)
class Listing:
    """A run, or all the runs of one series."""

    kind: str  # "run", "scan", "time-lapse" or "recording".
    frames: tuple[tuple[Path, ...], ...]  # The runs that belong in each image.
    standoffs_mm: tuple[float, ...]  # Of one frame.
    sample: str
    notes: str
    started: datetime
    series: str
    taken: int
    unfinished: Path | None  # The one to resume, if it is not complete. A recording always is.
    missed_slots: int

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(chain.from_iterable(self.frames))


class _Summary(NamedTuple):
    path: Path
    info: RunInfo
    standoff_mm: float
    complete: bool
    taken: int

    @classmethod
    def of(cls, run: RunHeader) -> Self:
        return cls(run.path, run.info, run.optics.standoff_mm, not run.resumable, run.taken)

    @property
    def started(self) -> datetime:
        return datetime.fromisoformat(self.info.start_time).astimezone()


@checked()
def list_runs(folder: StrPath) -> list[Listing]:
    """The newest first. Files that hold no readable run are left out."""
    series: dict[str | Path, list[_Summary]] = {}
    for run in _summaries(folder):
        series.setdefault(run.info.series or run.path, []).append(run)
    return sorted(map(_listing, series.values()), key=attrgetter("started"), reverse=True)


def list_run(path: StrPath) -> Listing:
    return _listing([_Summary.of(read_header(path))])


def series_of(run: RunHeader) -> Listing:
    """It and the other runs of its series that lie in its folder."""
    beside = _summaries(run.path.parent) if run.info.series else ()
    others = [other for other in beside if other.info.series == run.info.series]
    return _listing([*others, _Summary.of(run)])


def _summaries(folder: StrPath) -> Iterator[_Summary]:
    for path in list_files(folder, RUN_SUFFIXES):
        with suppress(Error, OSError):
            known = _as_it_was(path, stamp_of(path))
            # A run may gain readings within one tick of the file system's clock.
            yield known if known.complete else _Summary.of(read_header(path))


@lru_cache(maxsize=4096)
def _as_it_was(path: Path, stamp: object) -> _Summary:
    return _Summary.of(read_header(path))


def _listing(files: list[_Summary]) -> Listing:
    # Of a run that was copied or rescued the fullest file counts, and of a frame the last try.
    ranked = sorted(files, key=attrgetter("started", "complete", "taken"))
    best = {run.info.series_index if run.info.series_plan else run.info.uuid: run for run in ranked}
    runs = sorted(best.values(), key=attrgetter("info.series_index", "started"))
    first, last, kind = runs[0], runs[-1], _kind(runs)
    if kind == "recording":  # Its next file is made ahead, and a kill leaves that empty.
        runs = [run for run in runs if run.taken] or [first]
    by_frame = [list(frame) for _, frame in groupby(runs, attrgetter("info.frame"))]
    frames = [runs] if kind == "scan" else by_frame
    left = [run for run in frames[-1] if not run.complete] + [last] * last.info.series_goes_on
    return Listing(
        kind=kind,
        frames=tuple(tuple(run.path for run in frame) for frame in frames),
        standoffs_mm=tuple(run.standoff_mm for run in frames[0]),
        sample=first.info.sample,
        notes=first.info.notes,
        started=first.started,
        series=first.info.series,
        taken=sum(run.taken for run in runs),
        unfinished=left[0].path if left and kind != "recording" else None,
        missed_slots=last.info.slot - last.info.frame if last.info.series_plan else 0,
    )


def _kind(runs: list[_Summary]) -> str:
    """A series with no plan, such as one of format 1, is known by whether the stage moved."""
    if plan := runs[0].info.series_plan:
        return plan.kind
    if np.ptp([run.standoff_mm for run in runs]) > 2 * SAME_PLACE_MM:
        return "scan"
    return "recording" if len(runs) > 1 else "run"
