"""Lays out maps and text. It keeps no global state, so any thread may use it."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, offset_copy
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.results.export.lettering import lettered
from thzcam.results.export.panels import Panel
from thzcam.results.grid import Grid

POINTS, TITLE_POINTS = 9, 13
WARNING_COLOUR, NOTE_COLOUR = "#b3261e", "#555555"

# The page is laid out in inches from its top left corner, and grows to fit what is on it.
_MARGIN, _LEFT_OF_MAP, _RIGHT_OF_MAP, _ABOVE_MAP, _BELOW_MAP = 0.2, 0.62, 0.85, 0.38, 0.58
_BAR_GAP, _BAR_WIDTH, _TITLE_WIDTH = 0.1, 0.13, 1.6
_MAP_SIDE, _LONGEST_SIDE, _SHORTEST_SIDE, _NARROWEST_PAGE = 2.9, 5.0, 0.7, 5.0
_MM_PER_INCH = 25.4


class Sheet:
    """A figure that is filled from the top down, with so many `columns` of maps."""

    def __init__(self, grid: Grid, columns: int, width_mm: float | None, dpi: float) -> None:
        self._grid, self._depth, beside = grid, _MARGIN, _LEFT_OF_MAP + _RIGHT_OF_MAP
        rows, cols = grid.shape
        if width_mm is None:
            scale = min(_MAP_SIDE / math.sqrt(rows * cols), _LONGEST_SIDE / max(rows, cols))
            self._cell = beside + max(cols * scale, _TITLE_WIDTH)
            self._width = max(columns * self._cell + _MARGIN, _NARROWEST_PAGE)
        else:
            self._width = width_mm / _MM_PER_INCH
            self._cell = (self._width - _MARGIN) / columns
            if self._cell - beside < _SHORTEST_SIDE:
                least_mm = (columns * (beside + _SHORTEST_SIDE) + _MARGIN) * _MM_PER_INCH
                raise InputError(
                    f"This figure needs a width of {math.ceil(least_mm)} mm. Choose fewer panels."
                )
            scale = min((self._cell - beside) / cols, max(self._width, _LONGEST_SIDE) / rows)
        # True to scale, but for a strip too thin to see.
        self._map = max(cols * scale, _SHORTEST_SIDE), max(rows * scale, _SHORTEST_SIDE)
        self._figure = Figure(dpi=dpi, facecolor="white")
        self._figure.set_layout_engine("none")
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}

    @staticmethod
    def columns_in(width_mm: float) -> int:
        """How many maps fit side by side, with room for their titles."""
        cell = _LEFT_OF_MAP + _RIGHT_OF_MAP + _TITLE_WIDTH
        return max(1, int((width_mm / _MM_PER_INCH - _MARGIN) / cell))

    def write(self, text: str, colour: str = NOTE_COLOUR, points: int = POINTS) -> None:
        """Wrap and add a paragraph, as plain text whatever signs it holds."""
        lines, font = wrapped(text, points, self._width - 2 * _MARGIN)
        for line in lines:
            self._depth += 1.35 * points / 72
            at = offset_copy(self._figure.transFigure, self._figure, _MARGIN, -self._depth)
            plain = {"parse_math": False, "usetex": False}
            self._figure.text(0, 1, line, plain, transform=at, color=colour, fontproperties=font)
        self._depth += 0.05

    def warn(self, warnings: Sequence[str]) -> None:
        for warning in warnings:
            self.write(f"Warning: {warning}", WARNING_COLOUR)

    def add_maps(self, panels: Sequence[Panel]) -> list[Axes]:
        """A row of maps, each with its colour bar."""
        (width, height), row = self._map, []
        self._depth += _ABOVE_MAP
        for column, panel in enumerate(panels):
            left = _MARGIN / 2 + column * self._cell + _LEFT_OF_MAP
            row.append(axes := self._axes(left, width, height))
            image = show_map(axes, panel, self._grid, aspect="auto")
            self._label(axes, panel.title)
            bar = self._axes(left + width + _BAR_GAP, _BAR_WIDTH, height)
            self._figure.colorbar(image, cax=bar, format="%.3g")
        self._depth += height + _BELOW_MAP
        return row

    def add_plot(self, title: str) -> Axes:
        """Empty axes across the page."""
        self._depth += _ABOVE_MAP
        axes = self._axes(
            _MARGIN + _LEFT_OF_MAP, self._width - 2 * _MARGIN - _LEFT_OF_MAP, _MAP_SIDE
        )
        self._label(axes, title)
        self._depth += _MAP_SIDE + _BELOW_MAP
        return axes

    def finished(self) -> Figure:
        height = self._depth + _MARGIN / 2
        self._figure.set_size_inches(self._width, height)
        for axes, (left, bottom, *size) in self._boxes.items():
            box = Bbox.from_bounds(left, height - bottom, *size)
            axes.set_position(box.transformed(Affine2D().scale(1 / self._width, 1 / height)))
        return self._figure

    def _axes(self, left: float, width: float, height: float) -> Axes:
        axes = self._figure.add_axes((0, 0, 1, 1))
        axes.tick_params(labelsize=POINTS - 1)
        self._boxes[axes] = (left, self._depth + height, width, height)
        return axes

    @staticmethod
    def _label(axes: Axes, title: str) -> None:
        axes.set_title(title, size=POINTS + 1, loc="left", y=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.label.set_fontsize(POINTS)


def show_map(axes: Axes, panel: Panel, grid: Grid, aspect: str = "equal") -> AxesImage:
    half_height_mm, half_width_mm = grid.half_mm
    image = axes.imshow(
        panel.values,
        cmap=colormaps[panel.colours].with_extremes(bad="#8fa58f"),
        vmin=panel.limits[0],
        vmax=panel.limits[1],
        origin="upper",
        extent=(-half_width_mm, half_width_mm, half_height_mm, -half_height_mm),
        interpolation="none",
    )
    axes.grid(False)
    axes.set(xlabel="x (mm)", ylabel="y (mm)", aspect=aspect)
    return image


def trace(axes: Axes, lines_mm: Sequence[NDArray[Any]], label: str = "") -> None:
    """Draw lines of (y, x) on a map, so that they show on light and dark alike."""
    style: dict[str, Any] = {
        "color": "#ffb02e",
        "path_effects": [withStroke(linewidth=2, foreground="black")],
    }
    for y_mm, x_mm in (line.T for line in lines_mm):
        axes.plot(x_mm, y_mm, linewidth=1.1, scalex=False, scaley=False, **style)
    if label and len(lines_mm):
        y_mm, x_mm = min(lines_mm[0].tolist())
        axes.annotate(
            label,
            (x_mm, y_mm),
            (2, 3),
            textcoords="offset points",
            size=POINTS,
            weight="bold",
            **style,
        )


def wrapped(text: str, points: int, width_in: float) -> tuple[list[str], FontProperties]:
    """A paragraph's lines, and their font."""
    text, font = lettered(text, points)
    length_points = text_to_path.get_text_width_height_descent(text, font, False)[0]
    signs_a_line = int(0.93 * width_in * 72 * len(text) / max(length_points, 1))
    return textwrap.wrap(text, max(1, signs_a_line)), font
