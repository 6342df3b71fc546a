"""`Series`: the frames of a scene that moves or changes."""

import reprlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from thzcam.display import png_of
from thzcam.errors import InputError
from thzcam.results.data import MapName
from thzcam.results.export.formats import FORMATS
from thzcam.results.measuring.regions import Region
from thzcam.results.series.curve import RegionCurve, region_curve
from thzcam.results.series.data import SeriesData
from thzcam.results.series.datasets import to_xarray, write_hyperstack
from thzcam.results.series.hdf5 import read_series, save_series
from thzcam.storage.files import StrPath, new_file
from thzcam.storage.nexus import check_replaceable
from thzcam.validation import Finite, checked

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import Dataset

SERIES_FORMATS = {".mp4": "mp4", ".gif": "gif"} | {
    suffix: form for suffix, form in FORMATS.items() if form in ("tiff", "hdf5")
}
Rate = Annotated[Finite, Field(ge=0.1, le=50)]  # Browsers slow down a GIF that is any faster.
_SHOWN_FRAMES = 3


class Series(SeriesData):
    """What `reconstruct_series` gives. `series[k]` is a `Result`; `SeriesData` lists the rest."""

    @checked("region")
    def measure(self, region: Region, of: MapName = "image") -> RegionCurve:
        """`Result.measure` in each frame. The region stays where it is if the sample moves."""
        return region_curve(self, region, of)

    @checked()
    def save(self, path: StrPath, overwrite: bool = False, *, fps: Rate | None = None) -> None:
        """Write a film (.mp4, .gif) at `fps` frames a second, or the numbers (.tiff, .h5)."""
        form = SERIES_FORMATS[check_series_export(path, overwrite).suffix.lower()]
        if form == "hdf5":
            return save_series(self, path, overwrite)
        with new_file(path, overwrite) as content:
            if form == "tiff":
                return write_hyperstack(self, content)
            from thzcam.results.series.movie import write_movie  # Matplotlib takes long to import.

            return write_movie(self, form, content, fps)

    def figure(self) -> "Figure":
        """The first, the middle and the last frame, with the warnings."""
        from thzcam.results.export.sheet import Sheet
        from thzcam.results.series.movie import shared_panel

        panel, (unit, unit_s) = shared_panel(self), self.clock
        shown = np.unique(np.linspace(0, len(self) - 1, _SHOWN_FRAMES).round().astype(int))
        sheet = Sheet(self[0].grid, len(shown), None, 150)
        sheet.add_maps(
            [
                panel._replace(
                    title=f"{self.times_s[k] / unit_s:.4g} {unit}", values=panel.values[k]
                )
                for k in shown
            ]
        )
        sheet.write(f"{panel.title}: {self.summary()}")
        sheet.warn(self.warnings)
        return sheet.finished()

    def to_xarray(self) -> "Dataset":
        """The maps over `time_s`, `y_mm` and `x_mm`, and the path over `time_s`."""
        return to_xarray(self)

    def __repr__(self) -> str:
        sample = f" of {reprlib.repr(self.sample)}" if self.sample else ""
        kinds = dict.fromkeys(getattr(warning, "kind", "unknown") for warning in self.warnings)
        return f"<Series{sample}: {self.summary()}; warnings: {', '.join(kinds) or 'none'}>"

    def _repr_png_(self) -> bytes:
        return png_of(self.figure())


@checked()
def load_series(path: StrPath) -> Series:
    """Read what `Series.save` wrote to an HDF5 file."""
    return Series(**read_series(path))


def check_series_export(path: StrPath, overwrite: bool = False) -> Path:
    """Refuse, before any work is done, a place where `Series.save` could not write."""
    if Path(path).suffix.lower() not in SERIES_FORMATS:
        suffixes = ", ".join(SERIES_FORMATS)
        raise InputError(
            f"A series cannot be saved as {path}. End its name with one of {suffixes}."
        )
    return check_replaceable(path, overwrite, "series")
