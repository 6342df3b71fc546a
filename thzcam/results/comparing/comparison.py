"""`Comparison`: how one result differs from another."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thzcam.display import png_of
from thzcam.results.data import MAP_UNITS, Image, MapName, ResultData
from thzcam.results.export.formats import FIGURES, ONE_MAP_EACH, format_of, save_figure, save_map
from thzcam.results.export.panels import Panel, panels_of
from thzcam.results.export.style import PLAIN
from thzcam.results.grid import Point
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import check_replaceable
from thzcam.validation import checked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIFFERENT_COLOUR, _SAME_COLOUR = "#b3261e", "#1b6e3c"


class Spot(NamedTuple):
    """A connected group of changed pixels."""

    centre_mm: Point
    area_mm2: float
    difference: float  # The largest in it.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison:
    """All maps lie on the grid of `other`, onto which `good` was moved."""

    good: ResultData
    other: ResultData
    of: MapName
    difference: Image  # Other less good.
    error: Image  # Of each pixel's difference.
    changed: NDArray[np.bool_]  # Where they differ beyond chance.
    compared: NDArray[np.bool_]  # False where the moved part has no counterpart.
    spots: list[Spot]  # The largest first.
    shift_mm: Point  # Where the other part lies, from where the good one did.
    turn_deg: float  # Anticlockwise as displayed.
    least_seen: float  # The change over about 3 x 3 pixels that would typically have shown.
    corrections: list[str]
    warnings: list[str]

    @property
    def differs(self) -> bool:
        return bool(self.changed.any())

    @property
    def verdict(self) -> str:
        unit = f" {MAP_UNITS[self.of]}".rstrip()
        if not self.spots:
            return (
                f"No difference beyond chance. A change of {self.least_seen:.2g}{unit} over "
                f"{3 * self.other.optics.pixel_mm:.2g} mm would have shown in most places."
            )
        (y_mm, x_mm), area_mm2, difference = self.spots[0]
        where = "one place:" if len(self.spots) == 1 else f"{len(self.spots)} places. The largest:"
        return (
            f"They differ in {where} {area_mm2:.3g} mm² at y = {y_mm:z.1f} mm, x = {x_mm:z.1f} mm, "
            f"by up to {difference:+.2g}{unit}."
        )

    @property
    def panels(self) -> dict[str, Panel]:
        """The two maps on one scale, and their difference."""
        good, other = (panels_of(result)[self.of] for result in (self.good, self.other))
        limits = min(good.limits[0], other.limits[0]), max(good.limits[1], other.limits[1])
        shown = np.where(self.compared, self.difference, np.nan)
        reach = max(float(np.nanmax(abs(shown))), 2 * self.least_seen)
        unit = f" ({MAP_UNITS[self.of]})" if MAP_UNITS[self.of] else ""
        return {
            "good": good._replace(title=f"Good: {good.title}", limits=limits),
            "other": other._replace(title=f"Other: {other.title}", limits=limits),
            "difference": Panel(f"Other less good{unit}", shown, "RdBu_r", (-reach, reach)),
        }

    def figure(self) -> "Figure":
        from thzcam.results.export.sheet import (  # Matplotlib is slow to load.
            TITLE_POINTS,
            Sheet,
            trace,
        )

        sheet = Sheet(self.other.grid, 3, None, PLAIN.dpi)
        sheet.write(self.verdict, _DIFFERENT_COLOUR if self.differs else _SAME_COLOUR, TITLE_POINTS)
        named = {"Good": self.good.sample[:150], "Other": self.other.sample[:150]}
        sheet.write(" · ".join(f"{role}: {name}" for role, name in named.items() if name.strip()))
        for axes in sheet.add_maps(list(self.panels.values()))[1:]:
            trace(axes, self.outlines_mm)
        sheet.warn(self.warnings)
        for correction in self.corrections:
            sheet.write(correction)
        return sheet.finished()

    @property
    def outlines_mm(self) -> list[NDArray[np.float64]]:
        """Closed lines about the changed pixels, each (points, 2)."""
        return self.other.grid.outlines_mm(self.changed)

    @checked()
    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Write the report (.png, .pdf, .svg) or the difference (.npy, .csv)."""
        form = format_of(Path(path), FIGURES + ONE_MAP_EACH)
        path = check_replaceable(path, overwrite)
        if form in FIGURES:
            save_figure(self.figure(), path, overwrite)
        else:
            save_map(self.difference, path, overwrite)

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}{' See its warnings.' * bool(self.warnings)}>"

    def _repr_png_(self) -> bytes:
        return png_of(self.figure())
