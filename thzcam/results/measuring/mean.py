"""The mean of a map over a region."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thzcam.results.data import MapName, ResultData
from thzcam.results.measuring.ensemble import Ensemble, Measured, plus_minus, with_error
from thzcam.results.measuring.regions import Outline, Region, coverage_of


@dataclass(frozen=True, kw_only=True, eq=False)
class RegionMean(Measured):
    mean: float
    error: float
    area_mm2: float  # Of the region's part that lies on the image.

    def __str__(self) -> str:
        return f"mean {plus_minus(self.mean, self.error, self.unit)} over {self.area_mm2:.4g} mm²"


def region_mean(result: ResultData, region: Region, of: MapName) -> RegionMean:
    coverage = coverage_of(region, result.grid)
    taken = coverage > 0
    means = np.average(Ensemble.of(result, of).maps[:, taken], axis=1, weights=coverage[taken])
    mean, error = with_error(means)
    return RegionMean(
        mean=mean,
        error=error,
        area_mm2=float(coverage.sum()) * result.optics.pixel_mm**2,
        of=of,
        outlines_mm=[_closed(region)]
        if isinstance(region, Outline)
        else result.grid.outlines_mm(coverage),
        warnings=result.warnings[:],
    )


def _closed(region: Outline) -> NDArray[np.float64]:
    return np.concatenate([region.outline_mm, region.outline_mm[:1]])
