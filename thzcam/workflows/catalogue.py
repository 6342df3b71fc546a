"""Lists the runs in a folder without reading their masks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from thzcam.errors import Error
from thzcam.optics.travel import SAME_PLACE_MM
from thzcam.storage.files import StrPath, list_files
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


@checked()
def list_runs(folder: StrPath) -> list[Listing]:
    """The newest first. Files that hold no readable run are left out."""
    series: dict[str | Path, list[RunHeader]] = {}
    for run in _headers(folder):
        series.setdefault(run.info.series or run.path, []).append(run)
    listings = [_listing(group) for runs in series.values() for group in _joined_if_scan(runs)]
    return sorted(listings, key=lambda listing: listing.started, reverse=True)


def list_run(path: StrPath) -> Listing:
    return _listing([read_header(path)])


def scan_of(run: RunHeader) -> list[RunHeader]:
    """The runs of its scan that lie in its folder, in order; or only itself."""
    if not run.may_be_in_a_scan:
        return [run]
    others = (other for other in _headers(run.path.parent) if other.path != run.path)
    groups = _joined_if_scan([run, *(o for o in others if o.info.series == run.info.series)])
    return groups[0] if len(groups) == 1 else [run]


def standoffs_left_mm(runs: Sequence[RunHeader]) -> tuple[float, ...]:
    """Those that their scan has not begun."""
    last = runs[-1].info
    return last.scan.standoffs_mm[last.series_index + 1 :] if last.scan else ()


def _headers(folder: StrPath) -> Iterator[RunHeader]:
    for path in list_files(folder, (".h5", ".hdf5", ".nxs")):
        with suppress(Error):
            yield read_header(path)


def _joined_if_scan(series: list[RunHeader]) -> list[list[RunHeader]]:
    moved = np.ptp([run.optics.standoff_mm for run in series]) > 2 * SAME_PLACE_MM
    if not (moved or series[0].info.scan):  # A continuous series: the sample may have moved.
        return [[run] for run in series]
    # Of a run that was copied, or rescued, the fullest file counts.
    by_fullness = sorted(series, key=lambda run: (run.ending.complete, run.taken))
    fullest = {run.info.uuid: run for run in by_fullness}
    return [sorted(fullest.values(), key=lambda run: (run.info.series_index, run.info.start_time))]


def _listing(runs: list[RunHeader]) -> Listing:
    info = runs[0].info
    left = [run for run in runs if run.resumable] or runs[-1:] * bool(standoffs_left_mm(runs))
    return Listing(
        paths=tuple(run.path for run in runs),
        standoffs_mm=tuple(run.optics.standoff_mm for run in runs),
        sample=info.sample,
        notes=info.notes,
        started=datetime.fromisoformat(info.start_time).astimezone(),
        series=info.series,
        taken=sum(run.taken for run in runs),
        unfinished=left[0].path if left else None,
    )
