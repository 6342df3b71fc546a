"""What can wait in the queue of runs. Each kind of job knows how to take its readings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.masks.planning import DEFAULT_COUNT
from thzcam.acquisition.masks.references import total_masks
from thzcam.errors import Error
from thzcam.storage.naming import next_run_path
from thzcam.storage.run import Ending
from thzcam.workflows.catalogue import list_run
from thzcam.workflows.continuous import acquire_continuously
from thzcam.workflows.scan import scan

_LEAST_MASKS_PER_FILE = 1000


@dataclass(frozen=True)
class Exposure:
    """One run where the sample stands, or one at each of `standoffs_mm`."""

    folder: Path
    sample: str = ""
    notes: str = ""
    count: int = DEFAULT_COUNT
    masks: str = "bernoulli"
    standoffs_mm: tuple[float, ...] = ()
    until_uncertainty: float | None = None
    scene: str = "auto"  # What to reconstruct it as.
    refractive_index: float | None = None

    @property
    def runs(self) -> int:
        return len(self.standoffs_mm) or 1

    def duration_s(self, mask_s: float) -> float:
        return self.runs * total_masks(self.count) * mask_s

    def take(self, camera: Camera, **hooks: Any) -> Ending:
        path = next_run_path(self.folder, self.sample)
        names = ("sample", "notes", "count", "masks", "until_uncertainty", "refractive_index")
        options = {name: getattr(self, name) for name in names} | hooks
        if not self.standoffs_mm:
            return camera.acquire(path, **options).ending
        runs = scan(camera, path, self.standoffs_mm, **options)
        return runs[-1].ending if len(runs) == self.runs else Ending.STOPPED


@dataclass(frozen=True)
class Continuous:
    """Readings until stopped, to be imaged from the last `window` of them."""

    folder: Path
    sample: str = ""
    notes: str = ""
    window: int = DEFAULT_COUNT

    def take(self, camera: Camera, **hooks: Any) -> Ending:
        path = next_run_path(self.folder, self.sample)
        count = max(self.window, _LEAST_MASKS_PER_FILE)  # So a window spans two files at most.
        for _ in acquire_continuously(
            camera, path, count, sample=self.sample, notes=self.notes, **hooks
        ):
            pass
        return Ending.STOPPED


@dataclass(frozen=True)
class Resumption:
    """The rest of an interrupted run. The options are those of `Camera.resume`."""

    path: Path
    accept_changes: bool = False
    move_stage: bool = False

    @property
    def sample(self) -> str:
        try:
            return list_run(self.path).sample
        except Error:  # Taking the job will say what is wrong with the file.
            return Path(self.path).name

    def take(self, camera: Camera, **hooks: Any) -> Ending:
        return camera.resume(
            self.path, accept_changes=self.accept_changes, move_stage=self.move_stage, **hooks
        ).ending


Job = Exposure | Continuous | Resumption
