"""What an operator needs to judge a calibration, readable without loading the fitting code."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from thzcam_calibration import Fit


@dataclass(frozen=True)
class FitReport:
    """The fields are those of `Fit`."""

    table: list[tuple[str, str, str]]
    determined: bool
    warnings: list[str]
    standoff_scan: tuple[NDArray[np.float64], NDArray[np.float64]]
    measured: NDArray[np.float64]  # Only the readings that the fit kept.
    fitted: NDArray[np.float64]
    units: str


def report_of(fit: "Fit") -> FitReport:
    kept = fit.measured[fit.kept], fit.fitted[fit.kept]
    return FitReport(fit.table(), fit.determined, fit.warnings, fit.standoff_scan, *kept, fit.units)
