"""Measures the empty beam and the target, and writes what a calibration leaves behind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from thzcam.acquisition.camera import Camera
from thzcam.control import Control, Stop
from thzcam.errors import InputError
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath, free_name
from thzcam.storage.nexus import check_replaceable
from thzcam.storage.run import Run
from thzcam.validation import Finite, Whole, valid
from thzcam.workflows.jobs import EmptyBeam
from thzcam.workflows.scan import scan
from thzcam_calibration import Fit, save_matrices
from thzcam_calibration.fit import check_figure
from thzcam_calibration.matrices import check_matrices
from thzcam_calibration.measurement import MIN_READINGS, check_grid
from thzcam_calibration.targets import Target, TargetSource
from thzcam_sim.devices import virtual_bench_of


def measure_target(
    camera: Camera,
    path: StrPath,
    *,
    count: int = 400,
    standoffs_mm: Sequence[float] | None = None,
    target: TargetSource = None,
    **acquire_options: Any,
) -> list[Run]:
    """Take the runs that `calibrate` needs: one where the sample is, or one at each stand-off.

    A simulated camera has the target put in, and afterwards its sample put back.
    """
    check_measurable(camera, count, standoffs_mm, target)
    options: dict[str, Any] = {"count": count, "sample": "calibration target"} | acquire_options
    with _target_in_place(camera, target):
        if standoffs_mm is None:
            return [camera.acquire(path, **options)]
        return scan(camera, path, standoffs_mm, **options)


def measure_empty_beam(camera: Camera, folder: StrPath, count: int = 400, stop: Stop = None) -> Run:
    """Take the run that `calibrate` takes as `empty`, under the next free name in `folder`."""
    (run,) = EmptyBeam(valid("folder", folder, Path), count=count).take(camera, Control(stop))
    return run


def check_measurable(
    camera: Camera, count: int, standoffs_mm: Sequence[float] | None, target: TargetSource
) -> None:
    """Refuse now what would be refused only after something has been measured."""
    valid("count", count, Annotated[Whole, Field(ge=MIN_READINGS)])
    check_grid(camera.optics)
    Target.load(target, camera.optics)
    for standoff_mm in valid("standoffs_mm", standoffs_mm, tuple[Finite, ...] | None) or ():
        camera.positioner.position_for(standoff_mm)


@dataclass(frozen=True)
class Outputs:
    """The files of one calibration. The figure is by default a PDF beside it."""

    calibration: Path
    figure: Path | None = None
    matrices: Path | None = None
    overwrite: bool = False

    def run_path(self) -> Path:
        """A new name for the target's run, beside the calibration."""
        name = f"{self.calibration.stem}-target-{datetime.now():%Y%m%d-%H%M%S}.h5"
        return free_name(self.calibration.with_name(name))

    def check(self, optics: Optics) -> None:
        """Refuse, before anything is measured, what `write` could not write."""
        check_replaceable(self.calibration, self.overwrite, "calibration")
        if self.calibration.suffix.lower() not in (".h5", ".hdf5", ".nxs"):
            raise InputError(f"A calibration is an HDF5 file: end {self.calibration} with .h5.")
        check_figure(self._figure, self.overwrite)
        if self.matrices:
            check_matrices(optics, self.matrices, self.overwrite)

    def write(self, fit: Fit) -> list[Path]:
        """Return the files written. A failed fit gives only its figure, under a name of its own."""
        if not fit.determined:
            failed = free_name(self._figure.with_stem(f"{self._figure.stem}-failed"))
            fit.save_figure(failed)
            return [failed]
        fit.save(self.calibration, self.overwrite)
        fit.save_figure(self._figure, self.overwrite)
        if not self.matrices:
            return [self.calibration, self._figure]
        save_matrices(fit.optics, self.matrices, self.overwrite)
        return [self.calibration, self._figure, self.matrices]

    @property
    def _figure(self) -> Path:
        return self.figure or self.calibration.with_suffix(".pdf")


@contextmanager
def _target_in_place(camera: Camera, target: TargetSource) -> Iterator[None]:
    if (virtual := virtual_bench_of(camera)) is None:
        yield
        return
    sample = virtual.scene
    if isinstance(target, str | PathLike):
        virtual.place(str(Path(target).absolute()))
    else:
        virtual.place("target" if target is None else np.asarray(target))
    try:
        yield
    finally:
        virtual.place(sample)
