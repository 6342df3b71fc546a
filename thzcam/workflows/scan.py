"""One run at each of several stand-offs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.filling import OnReading
from thzcam.acquisition.masks.planning import GIVEN, RunRequest
from thzcam.acquisition.masks.sources import Judge
from thzcam.control import Control, Stop
from thzcam.errors import InputError, StoppedError
from thzcam.optics.standoffs import cancel_echo
from thzcam.storage.files import StrPath, check_new
from thzcam.storage.run import Role, Run, ScanPlan
from thzcam.validation import Finite, checked, valid
from thzcam.workflows.good_enough import uncertainty_of


class ScanPart(Control):
    """The control of one run of a scan, which reports the progress of the whole."""

    def __init__(self, whole: Control, index: int, count: int) -> None:
        super().__init__(whole)
        self._index, self._count = index, count

    def report(self, done: int, total: int) -> None:
        super().report(self._index * total + done, self._count * total)


def scan_paths(path: StrPath, count: int) -> list[Path]:
    """`run.h5` gives `run-1.h5`, `run-2.h5`, ..., with leading zeros so that they sort."""
    path = Path(path)
    numbers = (str(number + 1).zfill(len(str(count))) for number in range(count))
    return [path.parent / f"{path.stem}-{number}{path.suffix}" for number in numbers]


@checked("standoffs_mm")
def scan(
    camera: Camera,
    path: StrPath,
    standoffs_mm: Iterable[float],
    *,
    on_reading: OnReading | None = None,
    stop: Stop = None,
    **acquire_options: Any,
) -> list[Run]:
    """Move to each stand-off and acquire there, with the options of `Camera.acquire`.

    Stand-offs λ/6 apart get the same masks, so that they can be averaged; others get a seed each.
    After a whole scan the stage goes back. After a stop it stays, ready for a resume.
    """
    if not (standoffs := valid("standoffs_mm", standoffs_mm, tuple[Finite, ...])):
        raise InputError("A scan needs at least one stand-off.")
    plan = ScanPlan(standoffs, camera.positioner.position_mm())
    usual = {"series": str(uuid4()), "judge": uncertainty_of}
    request = RunRequest.of(usual | acquire_options | {"scan": plan, "series_index": 0})
    return take_rest(camera, scan_paths(path, len(standoffs)), request, on_reading, Control(stop))


def take_rest(
    camera: Camera,
    paths: Sequence[Path],
    request: RunRequest,
    on_reading: OnReading | None,
    control: Control,
) -> list[Run]:
    """The run of `request` and those after it in its scan, into `paths`."""
    assert request.scan is not None
    positioner, plan = camera.positioner, request.scan
    positions_mm = [positioner.position_for(mm) for mm in plan.standoffs_mm[request.series_index :]]
    for path in paths:
        check_new(path)
    request.source(positioner.optics)
    camera.checked_pace(request.settle_ms)

    runs: list[Run] = []
    with suppress(StoppedError):
        for position_mm, path in zip(positions_mm, paths, strict=True):
            positioner.move_to(position_mm, control)
            part = ScanPart(control, request.series_index, len(plan.standoffs_mm))
            runs.append(camera.take(path, request, on_reading, part))
            control.checkpoint()
            request = request_after(runs[-1], request.judge)
        if plan.return_mm is not None and positioner.reaches(plan.return_mm):
            positioner.move_to(plan.return_mm, control)
    return runs


def request_after(run: Run, judge: Judge | None) -> RunRequest:
    """The next run of a scan. It follows from the last one alone, so also after a resume."""
    info, plan = run.info, run.info.plan
    assert plan is not None
    assert info.scan is not None
    if plan.family == GIVEN or cancel_echo(info.scan.standoffs_mm, run.optics.wavelength_mm):
        masks: dict[str, Any] = {"masks": run.masks[run.roles == Role.CODING][: plan.count]}
    else:
        masks = {"masks": plan.family, "count": plan.count, "seed": (plan.seed + 1) % 2**63}
        masks["until_uncertainty"] = plan.until_uncertainty
    same = ("sample", "notes", "refractive_index", "series", "scan", "settle_ms")
    return RunRequest(
        **masks,
        **{name: getattr(info, name) for name in same},
        passes=plan.passes,
        judge=judge,
        series_index=info.series_index + 1,
    )
