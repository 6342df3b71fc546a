"""One run at each of several stand-offs."""

from collections.abc import Iterable
from typing import Any

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.filling import OnReading
from thzcam.control import Stop
from thzcam.errors import InputError
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run
from thzcam.storage.series_plan import SeriesPlan
from thzcam.validation import Finite, checked, valid
from thzcam.workflows.run_series import begin_series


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

    Three stand-offs λ/6 apart get the same masks; others get a seed each.
    After a whole scan the stage goes back. After a stop it stays, ready for a resume.
    """
    if not (standoffs := valid("standoffs_mm", standoffs_mm, tuple[Finite, ...])):
        raise InputError("A scan needs at least one stand-off.")
    plan = SeriesPlan(frames=1, standoffs_mm=standoffs)
    return list(begin_series(camera, path, plan, acquire_options, on_reading, stop))
