"""From run files to images, so that whatever is shown has been saved. Torch is loaded on use."""

import os
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

import thzcam
from thzcam.control import Stop
from thzcam.optics.masks import bernoulli
from thzcam.optics.model import Optics
from thzcam.readings.empty_beam import reference_for
from thzcam.results.comparing.comparison import Comparison
from thzcam.results.export.panels import thumbnail
from thzcam.results.measuring.regions import Outline
from thzcam.results.result import Result
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.storage.run import Run
from thzcam.storage.run_file import load, reload

_UPDATES_OF_SAME_READINGS = 4  # The image has settled by then.
_HELD_BACK_S = 0.35  # A batch lasts 0.2 s, and a new file is heard of within 0.1 s.


@dataclass(frozen=True)
class ImageChoices:
    """The options of `reconstruct`."""

    method: str = DEFAULT_METHOD
    calibration: Path | None = None
    scene: str = "auto"
    refractive_index: float | None = None
    standoff_mm: float | None = None
    reference: Path | Outline | Literal["latest"] | None = "latest"


@dataclass(frozen=True)
class LivePreview:
    result: Result
    still_improving: bool
    reading: int  # At which it shows the sample, counted over a whole recording.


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
) -> list[LivePreview]:
    """Of a run, or with a `window` of a recording. A moving sample gives all since the last call.

    There is none while there are too few readings, and once nothing new has come for a few calls.
    """
    imager, known, looks = _warm_start(method, window)
    wanted = paths[-2:] if window else paths[-1:]
    runs = [reload(known[path]) if path in known else load(path) for path in wanted]
    known.clear()
    known.update(zip(wanted, runs, strict=True))
    if not (shown := [part for part in map(_played_out, runs) if len(part)] if window else runs):
        return []
    index, taken = shown[-1].info.series_index, int(shown[-1].taken.sum())
    looks.append(look := (shown[-1].info.uuid, taken))
    if looks.count(look) == looks.maxlen or not (newest := imager.update(shown, stop=stop)):
        return []
    # That it is incomplete goes without saying.
    notes = [note for note in newest.corrections if getattr(note, "kind", "") != "incomplete"]
    reading, improving = index * len(runs[-1]) + taken, bool(window) or imager.still_improving
    return [
        LivePreview(replace(frame, corrections=notes), improving, reading - back)
        for back, frame in getattr(imager, "frames", {0: newest}).items()
    ]


def final_image(
    paths: Sequence[Path], choices: ImageChoices, window: int | None = None, stop: Stop = None
) -> Result:
    """Of all the runs together, or with a `window` the last frame of a recording."""
    _warm_start.cache_clear()  # Let go of the masks.
    if window:
        return cast(Result, _imager(choices.method, window).finish(paths, stop=stop))
    if choices.reference == "latest":
        choices = replace(choices, reference=reference_for(paths[0]))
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
    return _imager(method, window), {}, deque(maxlen=_UPDATES_OF_SAME_READINGS)


def _imager(method: str, window: int | None) -> Any:
    """Only the default method follows a sample's motion."""
    from thzcam.imaging.series.live import MovingImager

    follows = window and method == DEFAULT_METHOD
    return MovingImager() if follows else thzcam.LiveImager(method, window=window)


def _played_out(run: Run) -> Run:
    """Triggered readings are saved in batches. Holding each back a moment makes motion fluent."""
    if not run.info.settings["acquisition"].get("triggered"):
        return run[: int(run.taken.sum())]
    until_s = time.time() - _HELD_BACK_S - datetime.fromisoformat(run.info.start_time).timestamp()
    return run[: int(np.sum(run.times_s <= until_s))]
