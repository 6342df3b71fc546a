"""The same measurement again and again, on a schedule."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.filling import OnReading
from thzcam.control import Stop
from thzcam.errors import InputError
from thzcam.storage.files import StrPath, reporting
from thzcam.storage.run import Run
from thzcam.storage.series_plan import Interval, SeriesPlan
from thzcam.validation import Count, Finite, checked
from thzcam.workflows.catalogue import RUN_SUFFIXES
from thzcam.workflows.run_series import begin_series


@checked()
def time_lapse(
    camera: Camera,
    path: StrPath,
    repeat: Count | None = None,
    every_s: Interval | None = None,
    *,
    standoffs_mm: tuple[Finite, ...] = (),
    on_reading: OnReading | None = None,
    stop: Stop = None,
    **acquire_options: Any,
) -> Iterator[Run]:
    """Take `repeat` frames, one `every_s`, and yield each run. It works only while iterated.

    They go into `name-0001.h5`, ..., in the folder `path` unless it ends in .h5. Without `repeat`
    they go on until a stop, and without `every_s` they leave no gaps. With `standoffs_mm`, each
    frame is a scan. A missed slot is logged, and listed in `camera.incidents`.
    """
    if repeat is None and every_s is None:
        raise InputError("A time-lapse needs a number of frames, an interval, or both.")
    if (path := Path(path)).is_dir() or path.suffix.lower() not in RUN_SUFFIXES:
        with reporting(f"make the folder {path}"):
            path.mkdir(exist_ok=True)
        path /= f"{path.resolve().name}.h5"
    plan = SeriesPlan(repeat, every_s, standoffs_mm=standoffs_mm)
    return begin_series(camera, path, plan, acquire_options, on_reading, stop)
