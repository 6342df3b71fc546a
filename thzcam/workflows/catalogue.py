"""Lists the runs in a folder without reading their masks."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from thzcam.errors import Error
from thzcam.storage.files import StrPath, list_files
from thzcam.storage.nexus import open_entry, read_value
from thzcam.storage.run import Ending
from thzcam.storage.run_file import FORMAT_VERSION, PATHS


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
    unfinished: Path | None  # The one that can be resumed.


def list_runs(folder: StrPath) -> list[Listing]:
    """The newest first. Files that hold no readable run are left out."""
    groups: dict[str | Path, list[Listing]] = {}
    for path in list_files(folder, (".h5", ".hdf5", ".nxs")):
        with suppress(Error):
            run = list_run(path)
            groups.setdefault(run.series or path, []).append(run)
    listings = [listing for runs in groups.values() for listing in _joined_if_scan(runs)]
    return sorted(listings, key=lambda listing: listing.started, reverse=True)


def list_run(path: StrPath) -> Listing:
    with open_entry(path, "run", FORMAT_VERSION) as entry:
        ended = entry[PATHS["ending"]][()] in (Ending.FINISHED, Ending.GOOD_ENOUGH)
        return Listing(
            paths=(Path(path),),
            standoffs_mm=(read_value(entry["optics/standoff_mm"]),),
            sample=read_value(entry["sample/name"]),
            notes=read_value(entry["sample/description"]),
            started=datetime.fromisoformat(read_value(entry["start_time"])).astimezone(),
            series=read_value(entry["series/identifier"]),
            taken=int(np.count_nonzero(entry[PATHS["status"]][()])),
            unfinished=None if ended or "plan" not in entry else Path(path),
        )


def _joined_if_scan(runs: list[Listing]) -> list[Listing]:
    runs = sorted(runs, key=lambda run: run.started)
    standoffs_mm = tuple(run.standoffs_mm[0] for run in runs)
    if np.ptp(standoffs_mm) < 0.01:  # A continuous series, in which the sample may have moved.
        return runs
    joined = replace(
        runs[0],
        paths=tuple(run.paths[0] for run in runs),
        standoffs_mm=standoffs_mm,
        taken=sum(run.taken for run in runs),
        unfinished=runs[-1].unfinished,
    )
    return [joined]
