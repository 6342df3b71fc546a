"""Draws a result. It keeps no global state, so any thread may call it."""

import math
import textwrap

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, offset_copy

from thzcam.results.data import ResultData
from thzcam.results.export.panels import Panel, panels_of

# The page is laid out in inches from its top left corner, and grows to fit what is on it.
_MARGIN, _LEFT_OF_MAP, _RIGHT_OF_MAP, _ABOVE_MAP, _BELOW_MAP = 0.2, 0.62, 0.85, 0.38, 0.58
_BAR_GAP, _BAR_WIDTH, _TITLE_WIDTH = 0.1, 0.13, 1.6
_MAP_SIDE, _LONGEST_SIDE, _SHORTEST_SIDE, _NARROWEST_PAGE = 2.9, 5.0, 0.7, 5.0
_POINTS, _TITLE_POINTS = 9, 13
_WARNING_COLOUR, _NOTE_COLOUR = "#b3261e", "#555555"


def draw(result: ResultData) -> Figure:
    """The maps with axes in mm, and below them the warnings and corrections."""
    rows = _rows(result)
    map_width, map_height = _map_size(result.image.shape)
    cell_width = _LEFT_OF_MAP + max(map_width, _TITLE_WIDTH) + _RIGHT_OF_MAP
    page = _Page(max(len(rows[0]) * cell_width + _MARGIN, _NARROWEST_PAGE))
    if result.sample.strip():
        page.write(result.sample[:300], "black", _TITLE_POINTS)
    page.write(_caption(result), _NOTE_COLOUR)
    for row in rows:
        page.depth += _ABOVE_MAP
        for column, panel in enumerate(row):
            left = _MARGIN / 2 + column * cell_width + _LEFT_OF_MAP
            page.plot(panel, left, map_width, map_height, result.optics.pixel_mm)
        page.depth += map_height + _BELOW_MAP
    for warning in result.warnings:
        page.write(f"Warning: {warning}", _WARNING_COLOUR)
    for correction in result.corrections:
        page.write(f"Corrected: {correction}", _NOTE_COLOUR)
    return page.finished()


def _rows(result: ResultData) -> list[list[Panel]]:
    """An image has its uncertainty beside it. Several maps have theirs below them."""
    panels = panels_of(result)
    values = [panel for name, panel in panels.items() if "uncertainty" not in name]
    doubts = [panel for name, panel in panels.items() if "uncertainty" in name]
    height, width = result.image.shape
    if len(values) == 1 and width <= 2 * height:
        return [values + doubts]
    return [row for row in (values, doubts) if row]


def _map_size(shape: tuple[int, ...]) -> tuple[float, float]:
    """True to scale, but for a strip too thin to see."""
    height, width = shape
    scale = min(_MAP_SIDE / math.sqrt(height * width), _LONGEST_SIDE / max(shape))
    return max(width * scale, _SHORTEST_SIDE), max(height * scale, _SHORTEST_SIDE)


def _caption(result: ResultData) -> str:
    height, width = result.image.shape
    facts = [
        result.method,
        f"{result.readings_used:,} readings" if result.readings_used else "",
        f"{height} × {width} pixels of {result.optics.pixel_mm:g} mm",
        f"stand-off {result.optics.standoff_mm:.4g} mm",
        "gain unknown: the brightest plateau is set to 1" if result.relative else "",
    ]
    return " · ".join(filter(None, facts))


class _Page:
    """A figure that is filled from the top down."""

    def __init__(self, width: float) -> None:
        self.width, self.depth = width, _MARGIN
        self._figure = Figure(dpi=150, facecolor="white")
        self._figure.set_layout_engine("none")
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}

    def write(self, text: str, colour: str, points: int = _POINTS) -> None:
        """Wrap and add a paragraph, as plain text whatever signs it holds."""
        printable = "".join(sign if sign.isprintable() else " " for sign in text)
        room_points = (self.width - 2 * _MARGIN) * 72
        font = FontProperties(size=points)
        length_points = text_to_path.get_text_width_height_descent(printable, font, False)[0]
        signs_a_line = int(0.93 * room_points * len(text) / max(length_points, 1))
        for line in textwrap.wrap(printable, signs_a_line):
            self.depth += 1.35 * points / 72
            self._figure.text(
                0,
                1,
                line,
                transform=offset_copy(self._figure.transFigure, self._figure, _MARGIN, -self.depth),
                color=colour,
                size=points,
                parse_math=False,
                usetex=False,
            )
        self.depth += 0.05

    def plot(self, panel: Panel, left: float, width: float, height: float, pixel_mm: float) -> None:
        axes = self._axes(left, width, height)
        half_height_mm, half_width_mm = np.array(panel.values.shape) * pixel_mm / 2
        image = axes.imshow(
            panel.values,
            cmap=colormaps[panel.colours].with_extremes(bad="#8fa58f"),
            vmin=panel.limits[0],
            vmax=panel.limits[1],
            origin="upper",
            extent=(-half_width_mm, half_width_mm, half_height_mm, -half_height_mm),
            aspect="auto",
            interpolation="none",
        )
        axes.grid(False)
        axes.set_title(panel.title, size=_POINTS + 1, loc="left", y=1)
        axes.set_xlabel("x (mm)", size=_POINTS)
        axes.set_ylabel("y (mm)", size=_POINTS)
        bar = self._axes(left + width + _BAR_GAP, _BAR_WIDTH, height)
        self._figure.colorbar(image, cax=bar, format="%.3g")

    def finished(self) -> Figure:
        height = self.depth + _MARGIN / 2
        self._figure.set_size_inches(self.width, height)
        for axes, (left, bottom, *size) in self._boxes.items():
            box = Bbox.from_bounds(left, height - bottom, *size)
            axes.set_position(box.transformed(Affine2D().scale(1 / self.width, 1 / height)))
        return self._figure

    def _axes(self, left: float, width: float, height: float) -> Axes:
        axes = self._figure.add_axes((0, 0, 1, 1))
        axes.tick_params(labelsize=_POINTS - 1)
        self._boxes[axes] = (left, self.depth + height, width, height)
        return axes
