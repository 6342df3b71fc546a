"""Calibrations, in a form that the window can hold without loading the fitting code."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thzcam.control import Stop
from thzcam.optics.model import Optics
from thzcam.results.grid import Grid
from thzcam.storage.files import free_name


@dataclass(frozen=True)
class FitReport:
    table: list[tuple[str, str, str]]
    determined: bool
    warnings: list[str]
    standoff_scan: tuple[NDArray[np.float64], NDArray[np.float64]]
    residuals: NDArray[np.float64]  # Of the readings that the fit kept.
    units: str
    beam: NDArray[np.complex128]
    grid: Grid
    pickled_fit: bytes


def fit_bench(paths: Sequence[Path], empty: Path | None, stop: Stop = None) -> FitReport:
    from thzcam_calibration import calibrate

    fit = calibrate(paths, empty=empty, stop=stop)
    evidence = fit.standoff_scan, np.real(fit.measured - fit.fitted)[fit.kept], fit.units
    beam = fit.beam_map(), Grid(fit.optics.shape, fit.optics.pixel_mm)
    return FitReport(fit.table(), fit.determined, fit.warnings, *evidence, *beam, pickle.dumps(fit))


def save_fit(report: FitReport, folder: Path) -> Path:
    """Write the calibration under today's date, with its figure beside it."""
    from thzcam.workflows.calibrating import Outputs

    path = free_name(folder.absolute() / f"calibration-{date.today()}.h5")
    Outputs(path, free_name(path.with_suffix(".pdf"))).write(pickle.loads(report.pickled_fit))
    return path


def draw_target(optics: Optics, path: Path, overwrite: bool) -> None:
    from thzcam_calibration import save_target_drawing

    save_target_drawing(optics, path, overwrite)
