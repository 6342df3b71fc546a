"""Goes on with a stopped run and, if it is part of a scan, with the rest of that."""

import re
from dataclasses import dataclass
from pathlib import Path

from thzcam.acquisition.bench import Bench
from thzcam.acquisition.camera import Camera
from thzcam.acquisition.filling import OnReading
from thzcam.acquisition.masks.sources import Judge
from thzcam.acquisition.resuming import stored_bench
from thzcam.control import Control, Stop
from thzcam.errors import InputError
from thzcam.storage.files import StrPath, free_name
from thzcam.storage.run import Run
from thzcam.storage.run_file import RunHeader, load, read_header
from thzcam.storage.run_lock import check_no_writer
from thzcam.validation import checked
from thzcam.workflows.catalogue import scan_of
from thzcam.workflows.good_enough import uncertainty_of
from thzcam.workflows.scan import ScanPart, request_after, scan_paths, take_rest

_NUMBER = re.compile(r"-[0-9]+(-rescued.*)?$")


@dataclass(frozen=True)
class Remainder:
    """What is left of a run, or of its scan."""

    runs: tuple[RunHeader, ...]  # Those that were begun, in order.

    @property
    def unfinished(self) -> list[RunHeader]:
        return [run for run in self.runs if run.resumable]

    @property
    def standoffs_mm(self) -> tuple[float, ...]:
        """Those that were not begun."""
        return self.runs[-1].info.standoffs_left_mm

    @property
    def caveat(self) -> str:
        """What cannot be known of it, or nothing."""
        last = self.runs[-1]
        if last.format_version > 1 or not last.may_be_in_a_scan:
            return ""
        begun = ", ".join(f"{run.optics.standoff_mm:g}" for run in self.runs)
        return (
            "Files of format 1 do not say which stand-offs a scan was asked for, nor where the "
            f"stage stood before it. This one began {begun} mm. Take any others as a new scan."
        )

    def check(self) -> None:
        """Refuse if nothing is left, or if another process is at it."""
        if not self.unfinished and not self.standoffs_mm:
            complete = f"{self.runs[-1].path} is complete: there is nothing to resume."
            raise InputError(f"{complete} {self.caveat}".strip())
        for run in self.unfinished:
            check_no_writer(run.path)

    def bench(self) -> Bench:
        """The one that it was started on."""
        return stored_bench(load((self.unfinished or self.runs)[-1].path))


def remainder(path: StrPath) -> Remainder:
    return Remainder(tuple(scan_of(read_header(path))))


@checked()
def resume(
    camera: Camera,
    path: StrPath,
    *,
    accept_changes: bool = False,
    move_stage: bool = False,
    judge: Judge = uncertainty_of,
    on_reading: OnReading | None = None,
    stop: Stop = None,
) -> list[Run]:
    """Like `Camera.resume`, but any file of a scan stands for all of it. Gives all its runs."""
    (left := remainder(path)).check()
    control, runs = Control(stop), []
    plan = left.runs[-1].info.scan
    for header in left.runs:
        if not header.resumable:
            runs.append(load(header.path))
            continue
        index = header.info.series_index
        part = ScanPart(control, index, len(plan.standoffs_mm)) if plan else control
        runs.append(
            camera.resume(
                header.path,
                accept_changes=accept_changes,
                move_stage=move_stage,
                judge=judge,
                on_reading=on_reading,
                stop=part,
            )
        )
    if plan is None or control.stopped:
        return runs
    camera.change_since(last := runs[-1], accept_changes)
    request = request_after(last, judge)
    paths = scan_paths(_scan_name(left.runs[-1].path), len(plan.standoffs_mm))
    rest = [free_name(numbered) for numbered in paths[request.series_index :]]
    return runs + take_rest(camera, rest, request, on_reading, control)


def _scan_name(path: Path) -> Path:
    return path.with_name(_NUMBER.sub("", path.stem) + path.suffix)
