"""What can wait in the queue of runs. A job's `take` yields each of its runs once it has ended."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.masks.planning import DEFAULT_COUNT
from thzcam.acquisition.masks.references import total_masks
from thzcam.control import Control
from thzcam.errors import Error
from thzcam.readings.empty_beam import EMPTY_BEAM
from thzcam.storage.naming import next_run_path
from thzcam.storage.run import RefractiveIndex, Run
from thzcam.storage.series_plan import Interval
from thzcam.validation import Count, Finite, check_fields
from thzcam.workflows.catalogue import list_run
from thzcam.workflows.continuous import acquire_continuously
from thzcam.workflows.good_enough import uncertainty_of
from thzcam.workflows.resuming import resume_each
from thzcam.workflows.scan import scan
from thzcam.workflows.time_lapse import time_lapse

# The masks stand still between two files of a series. So each lasts a while, if it stays small.
_FILE_S, _FEWEST_PER_FILE, _MOST_PER_FILE = 2.0, 1000, 20_000
_RUN_OPTIONS = (
    "sample",
    "notes",
    "count",
    "masks",
    "until_uncertainty",
    "refractive_index",
    "passes",
    "averages",
)


@dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True)
class Exposure(_Checked):
    """One run where the sample stands, or one at each of `standoffs_mm`."""

    folder: Path
    sample: str = ""
    notes: str = ""
    count: Count = DEFAULT_COUNT
    masks: Any = "bernoulli"  # A family, or an array.
    standoffs_mm: tuple[Finite, ...] = ()
    until_uncertainty: Finite | None = None
    scene: str = "auto"  # What to reconstruct it as.
    refractive_index: RefractiveIndex | None = None
    passes: Count = 1
    averages: Count | None = None

    @property
    def runs(self) -> int:
        return len(self.standoffs_mm) or 1

    def duration_s(self, mask_s: float) -> float:
        return self.runs * total_masks(self.count, self.passes) * mask_s

    def take(self, camera: Camera, stop: Control) -> Iterator[Run]:
        path, options = next_run_path(self.folder, self.sample), self._options()
        if self.standoffs_mm:
            yield from scan(camera, path, self.standoffs_mm, stop=stop, **options)
        else:
            yield camera.acquire(path, judge=uncertainty_of, stop=stop, **options)

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _RUN_OPTIONS}


@dataclass(frozen=True)
class EmptyBeam(Exposure):
    """A run with nothing in the holder. A simulated bench takes its sample out meanwhile."""

    sample: str = EMPTY_BEAM

    def take(self, camera: Camera, stop: Control) -> Iterator[Run]:
        from thzcam_sim.devices import virtual_bench_of

        with ExitStack() as afterwards:
            if virtual := virtual_bench_of(camera):
                afterwards.callback(virtual.place, virtual.scene)
                virtual.place("empty")
            yield from super().take(camera, stop)


@dataclass(frozen=True)
class TimeLapse(Exposure):
    """That exposure `repeat` times or until stopped, one `every_s` or with no gaps."""

    repeat: Count | None = None
    every_s: Interval | None = None

    def duration_s(self, mask_s: float) -> float:
        frame_s = super().duration_s(mask_s)
        return frame_s + ((self.repeat or math.inf) - 1) * max(frame_s, self.every_s or 0)

    def take(self, camera: Camera, stop: Control) -> Iterator[Run]:
        path, options = next_run_path(self.folder, self.sample), self._options()
        options |= {"standoffs_mm": self.standoffs_mm, "stop": stop}
        return time_lapse(camera, path, self.repeat, self.every_s, **options)


@dataclass(frozen=True)
class Continuous(_Checked):
    """Readings until stopped, to be imaged from the last `window` of them.

    With `replay`, one set of `window` masks is shown over and over, so that none is uploaded twice.
    """

    folder: Path
    sample: str = ""
    notes: str = ""
    window: Count = DEFAULT_COUNT
    replay: bool = False
    averages: Count | None = None

    def take(self, camera: Camera, stop: Control) -> Iterator[Run]:
        lasting = min(round(_FILE_S * (camera.pace().rate_hz or 0)), _MOST_PER_FILE)
        return acquire_continuously(
            camera,
            next_run_path(self.folder, self.sample),
            max(self.window, _FEWEST_PER_FILE, lasting),  # So a window spans two files at most.
            replay=self.window if self.replay else None,
            sample=self.sample,
            notes=self.notes,
            averages=self.averages,
            stop=stop,
        )


@dataclass(frozen=True)
class Resumption(_Checked):
    """The rest of a run, and of its scan or time-lapse. The options are those of `resume`."""

    path: Path
    accept_changes: bool = False
    move_stage: bool = False

    @property
    def sample(self) -> str:
        try:
            return list_run(self.path).sample
        except Error:  # Taking the job will say what is wrong with the file.
            return self.path.name

    def take(self, camera: Camera, stop: Control) -> Iterator[Run]:
        return resume_each(camera, **vars(self), stop=stop)


Job = Exposure | Continuous | Resumption
