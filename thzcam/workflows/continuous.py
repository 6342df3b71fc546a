"""Open-ended imaging of a moving sample, as a numbered series of run files."""

from collections.abc import Iterator
from typing import Any

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.filling import OnReading
from thzcam.control import Stop
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run
from thzcam.storage.series_plan import SeriesPlan
from thzcam.validation import Count, checked
from thzcam.workflows.run_series import begin_series


@checked()
def acquire_continuously(
    camera: Camera,
    path: StrPath,
    masks_per_file: Count = 1000,
    *,
    replay: Count | None = None,
    on_reading: OnReading | None = None,
    stop: Stop = None,
    **acquire_options: Any,
) -> Iterator[Run]:
    """Fill `name-0001.h5`, `name-0002.h5`, ... and yield each, until a stop.

    The masks are Bernoulli by default, since any stretch of those is as good as any other. Each
    file gets new ones, unless one set of `replay` masks is to be shown over and over.
    """
    size = replay or masks_per_file
    options = acquire_options | {"count": size, "passes": max(1, masks_per_file // size)}
    return begin_series(
        camera, path, SeriesPlan(same_masks=bool(replay)), options, on_reading, stop
    )
