"""Goes on with a stopped run and, if it is part of a scan or a time-lapse, with the rest."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thzcam.acquisition.bench import Bench
from thzcam.acquisition.camera import Camera
from thzcam.acquisition.filling import OnReading
from thzcam.acquisition.masks.sources import Judge
from thzcam.acquisition.resuming import stored_bench
from thzcam.control import Control, Stop
from thzcam.errors import InputError, StoppedError
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run
from thzcam.storage.run_file import RunHeader, load, read_header
from thzcam.storage.run_lock import check_no_writer, lock_name
from thzcam.storage.series_plan import SeriesPlan
from thzcam.validation import checked
from thzcam.workflows.catalogue import list_runs, series_of
from thzcam.workflows.good_enough import uncertainty_of
from thzcam.workflows.run_series import SeriesPart, request_for, series_path, take_series


@dataclass(frozen=True)
class Remainder:
    """What is left of a run, or of its series."""

    runs: tuple[RunHeader, ...]  # Of the last frame that was begun, in order.

    @property
    def unfinished(self) -> list[RunHeader]:
        return [run for run in self.runs if run.resumable]

    @property
    def plan(self) -> SeriesPlan | None:
        """None if these runs are all, as a file of a recording is."""
        plan = self.runs[-1].info.series_plan
        return plan if plan and plan.kind != "recording" else None

    @property
    def overtaken(self) -> bool:
        """Whether a frame was cut short and its slot is over. Completing it would mix two times."""
        plan, last = self.plan, self.runs[-1].info
        if plan is None or plan.kind != "time-lapse":
            return False
        cut_short = bool(self.unfinished) or not last.ends_frame
        return cut_short and time.time() > plan.due_s(last.slot + 1)

    @property
    def caveat(self) -> str:
        """What the operator should be told of it, or nothing."""
        last = self.runs[-1]
        if self.overtaken:
            return (
                f"The frame of {last.path.name} was cut short, and its slot is over. That file "
                "stays as it is, and the frame is taken again."
            )
        if not last.may_be_in_an_old_scan:
            return ""
        begun = ", ".join(f"{run.optics.standoff_mm:g}" for run in self.runs)
        return (
            "Files of format 1 do not say which stand-offs a scan was asked for, nor where the "
            f"stage stood before it. This one began {begun} mm. Take any others as a new scan."
        )

    def check(self) -> None:
        """Refuse if nothing is left, or if another process is at it."""
        last = self.runs[-1]
        if not self.unfinished and not last.info.series_goes_on:
            raise InputError(
                f"{last.path} is complete: there is nothing to resume. {self.caveat}".strip()
            )
        for run in self.unfinished:
            check_no_writer(run.path)
        if self.plan:
            with lock_name(series_path(last.path)):
                pass

    def bench(self) -> Bench:
        """The one that it was started on."""
        return stored_bench(load((self.unfinished or self.runs)[-1].path))


def remainder(path: StrPath) -> Remainder:
    """Of a file, of the name that was given for a series, or of a folder with one to resume."""
    if not (path := Path(path)).is_file() and path.parent.is_dir():
        listed = list_runs(path if path.is_dir() else path.parent)
        meant = [each for each in listed if path.is_dir() or series_path(each.paths[0]) == path]
        if len(unfinished := [each for each in meant if each.unfinished]) > 1:
            names = ", ".join(each.paths[0].name for each in unfinished)
            raise InputError(f"{path} holds several to resume. Name one: {names}.")
        if path.is_dir() and not meant:
            raise InputError(f"The folder {path} holds no run.")
        path = (unfinished or meant)[0].paths[0] if meant else path
    listing = series_of(run := read_header(path))
    if listing.kind == "recording":
        return Remainder((run,))
    return Remainder(tuple(map(read_header, listing.frames[-1])))


def resume(camera: Camera, path: StrPath, **options: Any) -> list[Run]:
    """All the runs of `resume_each`."""
    return list(resume_each(camera, path, **options))


@checked()
def resume_each(
    camera: Camera,
    path: StrPath,
    *,
    accept_changes: bool = False,
    move_stage: bool = False,
    judge: Judge = uncertainty_of,
    on_reading: OnReading | None = None,
    stop: Stop = None,
) -> Iterator[Run]:
    """Like `Camera.resume`, but any file of a scan or a time-lapse stands for all of it.

    Yields every run of a scan, and those of a time-lapse from the frame in which it stopped.
    """
    (left := remainder(path)).check()
    control, plan, again = Control(stop), left.plan, left.overtaken
    for header in () if again else left.runs:
        if not header.resumable:
            yield load(header.path)
            continue
        yield camera.resume(
            header.path,
            accept_changes=accept_changes,
            move_stage=move_stage,
            judge=judge,
            on_reading=on_reading,
            stop=SeriesPart(control, header.info.series_index, plan) if plan else control,
        )
    if plan is None or control.stopped:
        return
    last = load(left.runs[-1].path)
    camera.change_since(last, accept_changes)
    index = last.info.frame * plan.runs_per_frame if again else last.info.series_index + 1
    with suppress(StoppedError):
        if not plan.standoffs_mm:
            camera.positioner.return_to(last, move_stage, control)
        request = request_for(index, last, judge)
        yield from take_series(
            camera, series_path(left.runs[-1].path), request, on_reading, control
        )
