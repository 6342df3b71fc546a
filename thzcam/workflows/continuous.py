"""Open-ended imaging of a moving sample, as a numbered series of run files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.filling import OnReading
from thzcam.acquisition.masks.planning import RunRequest
from thzcam.control import Control, Stop
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run
from thzcam.validation import Count, checked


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
    path, control = Path(path), Control(stop)
    size = replay or masks_per_file
    own = {"count": size, "passes": max(1, masks_per_file // size), "series": str(uuid4())}
    first = RunRequest.of(acquire_options | own)
    for index in count():
        request = replace(first, series_index=index, seed=first.seed + (0 if replay else index))
        numbered = path.with_stem(f"{path.stem}-{index + 1:04d}")
        yield camera.take(numbered, request, on_reading, control)
        if control.stopped:
            return
