"""A region's mean against time."""

from dataclasses import dataclass, field, replace
from io import StringIO
from typing import TYPE_CHECKING

import numpy as np

from thzcam.display import png_of
from thzcam.results.data import MapName
from thzcam.results.export.formats import FIGURES, format_of, save_figure
from thzcam.results.export.panels import panels_of
from thzcam.results.measuring.ensemble import Measured, plus_minus
from thzcam.results.measuring.regions import Region
from thzcam.results.series.data import SeriesData, Values
from thzcam.storage.files import StrPath, new_file
from thzcam.storage.nexus import check_replaceable
from thzcam.validation import checked

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False)
class RegionCurve(Measured):
    """Frames share readings, so the errors of neighbours go together: do not average them down."""

    times_s: Values = field(repr=False)
    mean: Values = field(repr=False)
    error: Values = field(repr=False)
    doubted: list[str] = field(repr=False)  # The kinds of each frame's warnings.
    area_mm2: float
    title: str
    clock: tuple[str, float] = field(repr=False)

    def __str__(self) -> str:
        first, last = (plus_minus(self.mean[k], self.error[k], self.unit) for k in (0, -1))
        return f"mean from {first} to {last} over {self.area_mm2:.4g} mm²"

    @checked()
    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Write a table (.csv) or a plot (.png, .pdf, .svg)."""
        path = check_replaceable(path, overwrite)
        if format_of(path, ("csv", *FIGURES)) != "csv":
            return save_figure(self.figure(), path, overwrite)
        with new_file(path, overwrite) as content:
            content.write(self.csv().encode())
        return None

    def csv(self) -> str:
        table = np.array([self.times_s, self.mean, self.error, self.doubted], object).T
        header = (
            f"{'reading' if self.clock[0] == 'readings' else 'time_s'},{self.of},error,warnings"
        )
        np.savetxt(text := StringIO(), table, "%.9g,%.9g,%.9g,%s", header=header, comments="")
        return text.getvalue()

    def figure(self) -> "Figure":
        from thzcam.results.export.figure import draw_curve  # Matplotlib takes long to import.

        unit, unit_s = self.clock
        figure = draw_curve(self.times_s / unit_s, self.mean, self.error, self.title, self.warnings)
        figure.axes[0].set_xlabel(f"Time ({unit})")
        return figure

    def _repr_png_(self) -> bytes:
        return png_of(self.figure())


def region_curve(series: SeriesData, region: Region, of: MapName) -> RegionCurve:
    # Of copies, since a frame would keep the many draws of its error.
    found = [replace(frame).measure(region, of) for frame in series]
    return RegionCurve(
        times_s=series.times_s.copy(),
        mean=np.array([each.mean for each in found]),
        error=np.array([each.error for each in found]),
        doubted=[" ".join(getattr(w, "kind", "unknown") for w in f.warnings) for f in series],
        area_mm2=found[0].area_mm2,
        title=panels_of(series[0])[of].title,
        clock=series.clock,
        of=of,
        outlines_mm=found[0].outlines_mm,
        warnings=series.warnings[:],
    )
