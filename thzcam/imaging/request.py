"""What a reconstruction is asked for, checked, and the optics that it puts on each run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import InstanceOf

from thzcam.errors import InputError, require_choice
from thzcam.optics.description import Distance
from thzcam.results.grid import Grid
from thzcam.results.measuring.regions import coverage_of
from thzcam.retrieval.methods import DEFAULT_METHOD, DEVICES, METHODS, SCENES
from thzcam.storage.calibration import Calibration, Placing
from thzcam.storage.files import StrPath
from thzcam.storage.run import RefractiveIndex, Run
from thzcam.validation import Whole, check_fields

_MAX_MATRIX_ENTRIES = 2**28  # 2 GB, of which the published methods hold a few copies.


@dataclass(frozen=True)
class Request:
    """The options of `reconstruct`."""

    method: str = DEFAULT_METHOD
    prior: StrPath | None = None
    calibration: InstanceOf[Calibration] | None = None
    seed: Whole = 0
    device: str = "auto"
    scene: str = "auto"
    correct: bool = True
    standoff_mm: Distance | None = None
    refractive_index: RefractiveIndex | None = None
    empty_beam: InstanceOf[Run] | None = None
    open_area: Any = None  # A `Region`, which is checked against the grid.

    def __post_init__(self) -> None:
        check_fields(self)
        for name, known in (("method", METHODS), ("scene", SCENES), ("device", DEVICES)):
            require_choice(name, getattr(self, name), known)
        if self.prior is not None and not METHODS[self.method].uses_prior:
            raise InputError(f"{self.method} uses no prior. Leave prior out.")

    @property
    def published(self) -> bool:
        return METHODS[self.method].published

    def applied_to(self, runs: Sequence[Run]) -> list[Run]:
        """The runs under the calibration, with the first at `standoff_mm` and the rest along."""
        self._check(runs)
        if self.calibration is not None:
            benches = self.calibration.optics_of([_placing(run) for run in runs])
            runs = [run.with_optics(optics) for run, optics in zip(runs, benches, strict=True)]
            for run in runs:
                run.info = run.info.with_calibration(self.calibration)
        if self.open_area is not None:
            coverage_of(self.open_area, Grid(runs[0].optics.shape, runs[0].optics.pixel_mm))
            runs = [run.with_optics(replace(run.optics, gain=None)) for run in runs]
        if self.standoff_mm is None:
            return list(runs)
        moved_mm = self.standoff_mm - runs[0].optics.standoff_mm
        return [r.with_optics(r.optics.at_standoff(r.optics.standoff_mm + moved_mm)) for r in runs]

    def _check(self, runs: Sequence[Run]) -> None:
        bucket = any(run.optics.detection == "bucket" for run in runs)
        if self.scene == "complex" and bucket:
            raise InputError(
                "A bucket detector reads only power, so these data cannot determine the phase. "
                'Use scene="real", or measure with a coherent detector.'
            )
        if not self.published:
            return
        method, instead = self.method, "Use deepinit-pnp or tv."
        if (detection := runs[0].optics.detection) != "coherent":
            raise InputError(f"{method} models a coherent detector, not a {detection}. {instead}")
        if self.scene == "complex":
            raise InputError(f"{method} recovers only real scenes from a run. {instead}")
        if sum(run.masks.size for run in runs) > _MAX_MATRIX_ENTRIES:
            raise InputError(
                f"{method} needs the whole matrix, and masks x pixels is beyond its limit of "
                f"{_MAX_MATRIX_ENTRIES:,}. {instead}"
            )


def _placing(run: Run) -> Placing:
    return Placing(run.optics, run.position_mm, run.info.calibration_uuid)
