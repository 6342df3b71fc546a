"""Lists the runs in a folder without reading their masks."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from thzcam.errors import Error
from thzcam.optics.travel import SAME_PLACE_MM
from thzcam.storage.files import StrPath, list_files
from thzcam.storage.run import RunInfo
from thzcam.storage.run_file import RunHeader, read_header
from thzcam.validation import checked


@dataclass(frozen=True)
class Listing:
    """A run, or the runs of one scan over stand-offs, which belong in one image."""

    paths: tuple[Path, ...]
    standoffs_mm: tuple[float, ...]
    sample: str
    notes: str
    started: datetime
    series: str
    taken: int
    unfinished: Path | None  # The one to resume, if a run or the scan is not complete.


class _Summary(NamedTuple):
    path: Path
    info: RunInfo
    standoff_mm: float
    complete: bool
    taken: int

    @classmethod
    def of(cls, run: RunHeader) -> Self:
        return cls(run.path, run.info, run.optics.standoff_mm, not run.resumable, run.taken)


@checked()
def list_runs(folder: StrPath) -> list[Listing]:
    """The newest first. Files that hold no readable run are left out."""
    series: dict[str | Path, list[_Summary]] = {}
    for run in _summaries(folder):
        series.setdefault(run.info.series or run.path, []).append(run)
    listings = [_listing(group) for runs in series.values() for group in _joined_if_scan(runs)]
    return sorted(listings, key=lambda listing: listing.started, reverse=True)


def list_run(path: StrPath) -> Listing:
    return _listing([_Summary.of(read_header(path))])


def scan_of(run: RunHeader) -> list[RunHeader]:
    """The runs of its scan that lie in its folder, in order; or only itself."""
    if not run.may_be_in_a_scan:
        return [run]
    others = [
        other for other in _summaries(run.path.parent) if other.info.series == run.info.series
    ]
    groups = _joined_if_scan([*others, _Summary.of(run)])
    return [read_header(member.path) for member in groups[0]] if len(groups) == 1 else [run]


def _summaries(folder: StrPath) -> Iterator[_Summary]:
    for path in list_files(folder, (".h5", ".hdf5", ".nxs")):
        with suppress(Error, OSError):
            file = path.stat()
            known = _as_it_was(path, (file.st_ino, file.st_size, file.st_mtime_ns))
            # A run may gain readings within one tick of the file system's clock.
            yield known if known.complete else _Summary.of(read_header(path))


@lru_cache(maxsize=4096)
def _as_it_was(path: Path, stamp: object) -> _Summary:
    return _Summary.of(read_header(path))


def _joined_if_scan(series: list[_Summary]) -> list[list[_Summary]]:
    moved = np.ptp([run.standoff_mm for run in series]) > 2 * SAME_PLACE_MM
    if not (moved or series[0].info.scan):  # A continuous series: the sample may have moved.
        return [[run] for run in series]
    # Of a run that was copied, or rescued, the fullest file counts.
    fullest = {run.info.uuid: run for run in sorted(series, key=attrgetter("complete", "taken"))}
    return [sorted(fullest.values(), key=attrgetter("info.series_index", "info.start_time"))]


def _listing(runs: list[_Summary]) -> Listing:
    info, last = runs[0].info, runs[-1]
    left = [run for run in runs if not run.complete] + [last] * bool(last.info.standoffs_left_mm)
    return Listing(
        paths=tuple(run.path for run in runs),
        standoffs_mm=tuple(run.standoff_mm for run in runs),
        sample=info.sample,
        notes=info.notes,
        started=datetime.fromisoformat(info.start_time).astimezone(),
        series=info.series,
        taken=sum(run.taken for run in runs),
        unfinished=left[0].path if left else None,
    )
