"""Takes a series of runs, from its start or from any run on: a scan, time-lapse or recording."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any
from uuid import uuid4

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.file_ahead import FileAhead
from thzcam.acquisition.filling import OnReading
from thzcam.acquisition.masks.planning import GIVEN, RunRequest
from thzcam.acquisition.masks.references import total_masks
from thzcam.acquisition.masks.sources import Judge
from thzcam.control import Control, Stop
from thzcam.errors import StoppedError
from thzcam.notes import Note
from thzcam.optics.standoffs import cancel_echo
from thzcam.storage.files import StrPath, check_new, free_name
from thzcam.storage.run import Role, Run
from thzcam.storage.run_lock import lock_name
from thzcam.storage.series_plan import SeriesPlan
from thzcam.workflows.good_enough import uncertainty_of

_NUMBER = re.compile(r"-[0-9]+(-(again|rescued).*)?$")
_NAMES_CHECKED = 100  # An earlier series of the same name has some of these.
_LOOK_S = 1.0  # Between two looks at the clock, which jumps if the computer has slept.


class SeriesPart(Control):
    """The control of one run, which reports the progress of its series, or of all so far."""

    def __init__(self, whole: Control, index: int, plan: SeriesPlan) -> None:
        super().__init__(whole)
        self._index, self._count = index, plan.runs or index + 1

    def report(self, done: int, total: int) -> None:
        super().report(self._index * total + done, self._count * total)


def numbered_path(path: Path, plan: SeriesPlan, index: int) -> Path:
    """`run-1.h5` in a scan, else `run-0001.h5`, with enough zeros for the names to sort."""
    digits = max(len(str(plan.runs or "")), 1 if plan.kind == "scan" else 4)
    return path.with_stem(f"{path.stem}-{index + 1:0{digits}d}")


def series_path(numbered: Path) -> Path:
    """The name that was given for the series of this file."""
    return numbered.with_name(_NUMBER.sub("", numbered.stem) + numbered.suffix)


def begin_series(
    camera: Camera,
    path: StrPath,
    plan: SeriesPlan,
    options: Mapping[str, Any],
    on_reading: OnReading | None,
    stop: Stop,
) -> Iterator[Run]:
    """Refuse what can be refused, or give the runs, each taken when it is asked for."""
    for index in range(min(plan.runs or _NAMES_CHECKED, _NAMES_CHECKED)):
        check_new(numbered_path(Path(path), plan, index))
    if plan.standoffs_mm:  # Under the same masks, those λ/6 apart differ mainly by the echo.
        alike = cancel_echo(plan.standoffs_mm, camera.positioner.optics.wavelength_mm)
        plan = replace(plan, return_mm=camera.positioner.position_mm(), same_masks=alike)
    usual = {"series": str(uuid4()), "judge": uncertainty_of}
    first = RunRequest.of({**usual, **options, "series_plan": plan, "series_index": 0})
    first.source(camera.positioner.optics)
    camera.checked_pace(first.own_timing)
    return take_series(camera, Path(path), first, on_reading, Control(stop))


def take_series(
    camera: Camera, path: Path, request: RunRequest, on_reading: OnReading | None, control: Control
) -> Iterator[Run]:
    """The run of `request` and all after it. None is kept, so memory does not grow."""
    positioner, plan, judge = camera.positioner, request.series_plan, request.judge
    assert plan is not None
    positions_mm = [positioner.position_for(mm) for mm in plan.standoffs_mm]
    made = following = None
    with lock_name(path), suppress(StoppedError):  # Between two runs, no file is held.
        if plan.every_s and plan.first_slot_s is None:
            request = replace(request, series_plan=replace(plan, first_slot_s=time.time()))
        try:
            while (index := request.series_index) != plan.runs:
                if not (place := index % plan.runs_per_frame):
                    request = replace(request, slot=_await_slot(camera, request, control))
                if positions_mm:
                    positioner.move_to(positions_mm[place], control)
                made, following = following, _file_ahead(path, plan, request)
                name = made.path if made else _free_path(path, plan, index)
                part = SeriesPart(control, index, plan)
                yield (run := camera.take(name, request, on_reading, part, made, following))
                control.checkpoint()
                request = following.request if following else request_for(index + 1, run, judge)
        finally:
            for unused in filter(None, (made, following)):
                unused.discard()
        if plan.return_mm is not None and positioner.reaches(plan.return_mm):
            positioner.move_to(plan.return_mm, control)


def request_for(index: int, last: Run, judge: Judge | None) -> RunRequest:
    """A run of the series. It follows from the last one alone, so also after a resume."""
    info, plan, series = last.info, last.info.plan, last.info.series_plan
    assert plan is not None
    assert series is not None
    if plan.family == GIVEN or (series.same_masks and index):
        once = last[: total_masks(plan.count)]
        masks: dict[str, Any] = {"masks": once.masks[once.roles == Role.CODING][: plan.count]}
    else:
        masks = {"masks": plan.family, "count": plan.count}
        masks["seed"] = (plan.seed + index - info.series_index) % 2**63
        masks["until_uncertainty"] = plan.until_uncertainty
    same = ("sample", "notes", "refractive_index", "series", "series_plan")
    return RunRequest(
        **masks,
        **{name: getattr(info, name) for name in same},
        **info.own_timing._asdict(),
        passes=plan.passes,
        judge=judge,
        series_index=index,
        slot=info.slot + (index % series.runs_per_frame == 0),
    )


def _free_path(path: Path, plan: SeriesPlan, index: int) -> Path:
    name = numbered_path(path, plan, index)
    return free_name(name.with_stem(f"{name.stem}-again")) if name.exists() else name


def _file_ahead(path: Path, plan: SeriesPlan, request: RunRequest) -> FileAhead | None:
    """Only in a recording is the next run both certain and due at once."""
    if plan.kind != "recording":
        return None
    index, seed = request.series_index + 1, (request.seed + (not plan.same_masks)) % 2**63
    following = replace(request, series_index=index, slot=index, seed=seed)
    return FileAhead(_free_path(path, plan, index), following)


def _await_slot(camera: Camera, request: RunRequest, control: Control) -> int:
    """Wait for the request's slot or, if that is gone, a later one. No frame is squeezed in."""
    plan, slot = request.series_plan, request.slot
    assert plan is not None
    if plan.every_s is None:
        return request.series_index // plan.runs_per_frame
    grace_s = median([plan.every_s / 10, 1.0, plan.every_s / 2])  # How late a frame may begin.
    while not 0 <= (late_s := time.time() - plan.due_s(slot)) <= grace_s:
        if late_s > 0:
            missed = math.ceil((late_s - grace_s) / plan.every_s)
            camera.report(_missed_note(plan, slot, missed))
            slot += missed
        else:
            control.wait(min(-late_s, _LOOK_S))
            control.checkpoint()
    return slot


def _missed_note(plan: SeriesPlan, first: int, count: int) -> Note:
    since, until = plan.due_text(first), plan.due_text(first + count)
    slots = "its slot at" if count == 1 else f"{count} slots from"
    return Note(
        f"The time-lapse missed {slots} {since}: it was interrupted, or a frame takes longer than "
        f"the {plan.every_s:g} s between slots. It goes on at {until}, and will end later.",
        "slot-missed",
    )
