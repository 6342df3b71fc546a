"""Open-ended imaging of a moving sample, as a numbered series of run files."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from thzcam.acquisition.camera import Camera
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run


def acquire_continuously(
    camera: Camera, path: StrPath, masks_per_file: int = 1000, **acquire_options: Any
) -> Iterator[Run]:
    """Fill `name-0001.h5`, `name-0002.h5`, ... and yield each, until `stop=` cuts one short.

    The masks are Bernoulli, since any stretch of those is as good as any other.
    """
    path, series = Path(path), str(uuid4())
    for index in count():
        run = camera.acquire(
            path.with_stem(f"{path.stem}-{index + 1:04d}"),
            masks_per_file,
            "bernoulli",
            seed=index,
            series=series,
            series_index=index,
            **acquire_options,
        )
        yield run
        if not run.complete:
            return
