"""`Result`: an image, how far to trust it, and how it was made."""

import reprlib
from typing import TYPE_CHECKING, Any, Unpack

from thzcam.display import png_of
from thzcam.results.data import Image as Image
from thzcam.results.data import MapName, ResultData
from thzcam.results.export.datasets import to_xarray
from thzcam.results.export.formats import export
from thzcam.results.export.style import FigureOptions, FigureStyle
from thzcam.results.grid import Point
from thzcam.results.measuring.distances import Distance, Landmarks, find_distance
from thzcam.results.measuring.holes import Hole, find_hole
from thzcam.results.measuring.mean import RegionMean, region_mean
from thzcam.results.measuring.profiles import Profile, line_profile
from thzcam.results.measuring.regions import Region
from thzcam.storage.files import StrPath
from thzcam.validation import NotNegative, checked, valid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage
    from xarray import Dataset


class Result(ResultData):
    """What `reconstruct` gives. `ResultData` lists its fields.

    Points are (y, x) in mm from the middle of the grid, with y downwards.
    """

    @checked("region")
    def measure(self, region: Region, of: MapName = "image") -> RegionMean:
        """The mean of a map over a `Circle`, `Box`, `Polygon` or boolean array, with its error."""
        return region_mean(self, region, of)

    @checked()
    def hole(self, inside_mm: Point, of: MapName = "image") -> Hole:
        """The diameter, area and centre of the bright or dark patch in which a point lies."""
        return find_hole(self, inside_mm, of)

    @checked()
    def distance(
        self,
        start_mm: Point,
        end_mm: Point,
        between: Landmarks = "edges",
        of: MapName = "image",
        width_mm: NotNegative = 0.0,
    ) -> Distance:
        """From the first to the last edge on a line, or between the holes in which it ends."""
        return find_distance(self, start_mm, end_mm, between, of, width_mm)

    @checked()
    def profile(
        self, start_mm: Point, end_mm: Point, of: MapName = "image", width_mm: NotNegative = 0.0
    ) -> Profile:
        """A map along a line, averaged across a strip of `width_mm`."""
        return line_profile(self, start_mm, end_mm, of, width_mm)

    def save(self, path: StrPath, overwrite: bool = False, **style: Unpack[FigureOptions]) -> None:
        """Write a figure (.png, .pdf, .svg) or the numbers (.npy, .tiff, .csv, .mat, .h5)."""
        export(self, path, overwrite, FigureStyle.of(style))

    def figure(self, **style: Unpack[FigureOptions]) -> "Figure":
        """What `save` draws, as a Matplotlib figure."""
        from thzcam.results.export.figure import draw  # Matplotlib takes long to import.

        return draw(self, FigureStyle.of(style))

    def plot(self, axes: "Axes", of: str = "image", **style: Any) -> "AxesImage":
        """Draw one map into your own axes. It takes `colours`, `limits` and `warnings`."""
        from matplotlib.axes import Axes

        from thzcam.results.export.figure import draw_into

        return draw_into(valid("axes", axes, Axes), self, FigureStyle.of(style | {"panels": [of]}))

    def to_xarray(self) -> "Dataset":
        """The maps over `y_mm` and `x_mm`, with the rest as attributes."""
        return to_xarray(self)

    def __repr__(self) -> str:
        sample = f" of {reprlib.repr(self.sample)}" if self.sample else ""
        kinds = ", ".join(getattr(warning, "kind", "unknown") for warning in self.warnings)
        return f"<Result{sample}: {self.summary()}; warnings: {kinds or 'none'}>"

    def _repr_png_(self) -> bytes:
        return png_of(self.figure())
