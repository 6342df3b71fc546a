"""From run files to images, so that whatever is shown has been saved. Torch is loaded on use."""

import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import thzcam
from thzcam.control import Stop
from thzcam.optics.masks import bernoulli
from thzcam.optics.model import Optics
from thzcam.results.comparing.comparison import Comparison
from thzcam.results.export.panels import thumbnail
from thzcam.results.result import Result
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.storage.run import Run
from thzcam.storage.run_file import load, reload

_UPDATES_OF_SAME_READINGS = 4  # The image has settled by then.


@dataclass(frozen=True)
class ImageChoices:
    """The options of `reconstruct`."""

    method: str = DEFAULT_METHOD
    calibration: Path | None = None
    scene: str = "auto"
    refractive_index: float | None = None
    standoff_mm: float | None = None


@dataclass(frozen=True)
class LivePreview:
    result: Result
    still_improving: bool


def warm_up() -> None:
    """Load the libraries and the prior now, rather than for the first image."""
    import torch

    # Threads that share a core with the instruments or the window only wait for each other.
    torch.set_num_threads(max(1, min(torch.get_num_threads(), (os.cpu_count() or 1) - 1)))
    optics = Optics((8, 8), 0.5, 0.856, 10.0, 175.0)
    masks = bernoulli(optics.shape, 40)
    thzcam.LiveImager().update(Run(masks, optics.predict(masks, np.eye(8)), optics))


def preview(
    paths: Sequence[Path], method: str, window: int | None, stop: Stop = None
) -> LivePreview | None:
    """None while there are too few readings, and once nothing new has come for a few calls."""
    imager, known, looks = _warm_start(method, window)
    wanted = paths[-2:] if window else paths[-1:]
    runs = [reload(known[path]) if path in known else load(path) for path in wanted]
    known.clear()
    known.update(zip(wanted, runs, strict=True))
    looks.append(look := (runs[-1].info.uuid, int(runs[-1].taken.sum())))
    result = None if looks.count(look) == looks.maxlen else imager.update(runs, stop=stop)
    return result and LivePreview(result, imager.still_improving)


def final_image(
    paths: Sequence[Path], choices: ImageChoices, window: int | None = None, stop: Stop = None
) -> Result:
    """Of all the runs together, or of the last `window` readings of a continuous series."""
    _warm_start.cache_clear()  # Let go of the masks.
    if window:
        return thzcam.LiveImager(choices.method, window=window).finish(paths, stop=stop)
    return thzcam.reconstruct(paths, **vars(choices), stop=stop)


def compare_runs(
    good: Sequence[Path], other: Sequence[Path], choices: ImageChoices, stop: Stop = None
) -> Comparison:
    first, second = (final_image(paths, choices, stop=stop) for paths in (good, other))
    return thzcam.compare(first, second)


def small_image(paths: Sequence[Path], stop: Stop = None) -> NDArray[np.uint8]:
    """By the quickest method that still corrects the readings."""
    return thumbnail(thzcam.reconstruct(paths, "tv", stop=stop))


@lru_cache(maxsize=1)
def _warm_start(method: str, window: int | None) -> tuple[Any, dict[Path, Run], deque[object]]:
    """All that a worker keeps between calls. Without it, a preview is only slower."""
    imager = thzcam.LiveImager(method, window=window)
    return imager, {}, deque(maxlen=_UPDATES_OF_SAME_READINGS)
