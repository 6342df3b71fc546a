"""Draws a result, or a curve from one."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from thzcam.errors import require_choice
from thzcam.results.data import ResultData
from thzcam.results.export.panels import Panel, panels_of
from thzcam.results.export.sheet import (
    POINTS,
    TITLE_POINTS,
    WARNING_COLOUR,
    Sheet,
    show_map,
    trace,
    wrapped,
)
from thzcam.results.export.style import PLAIN, FigureStyle
from thzcam.results.grid import Grid

_CURVE_WIDTH_MM = 160


def draw(result: ResultData, style: FigureStyle = PLAIN) -> Figure:
    """The maps with axes in mm, and below them the warnings and corrections."""
    rows = _rows(result, style)
    sheet = Sheet(result.grid, len(rows[0]), style.width_mm, style.dpi)
    if style.notes:
        if result.sample.strip():
            sheet.write(result.sample[:300], "black", TITLE_POINTS)
        sheet.write(_caption(result))
    shown = {
        name: axes
        for row in rows
        for name, axes in zip(row, sheet.add_maps(list(row.values())), strict=True)
    }
    for number, mark in enumerate(style.measurements, 1):
        if mark.of in shown:
            trace(shown[mark.of], mark.outlines_mm, str(number))
        sheet.write(f"{number}. {mark.of.removesuffix('_mm').capitalize()}: {mark}", "black")
    if style.warnings:
        doubts = (warning for mark in style.measurements for warning in mark.warnings)
        sheet.warn(list(dict.fromkeys([*result.warnings, *doubts])))
    for correction in result.corrections if style.notes else []:
        sheet.write(f"Corrected: {correction}")
    return sheet.finished()


def draw_into(axes: Axes, result: ResultData, style: FigureStyle) -> AxesImage:
    """The style's first panel, with any warnings below the axes' label."""
    panel = next(iter(_chosen(result, style).values()))
    image = show_map(axes, panel, result.grid)
    axes.set_title(panel.title)
    if style.warnings and result.warnings:
        text = " ".join(f"Warning: {warning}" for warning in result.warnings)
        width_in = axes.get_window_extent().width / axes.figure.dpi
        lines, font = wrapped(text, POINTS - 2, width_in)
        axes.annotate(
            "\n".join(lines),
            (0.5, 0),
            (0, -4),
            xycoords=axes.xaxis.label,
            textcoords="offset points",
            ha="center",
            va="top",
            color=WARNING_COLOUR,
            fontproperties=font,
            parse_math=False,
            usetex=False,
        )
    return image


def draw_curve(
    along_mm: NDArray[np.float64],
    values: NDArray[np.float64],
    errors: NDArray[np.float64],
    title: str,
    warnings: Sequence[str],
) -> Figure:
    sheet = Sheet(Grid((1, 1), 1.0), 1, _CURVE_WIDTH_MM, PLAIN.dpi)
    axes = sheet.add_plot(title + ", ± 1σ" * bool(np.isfinite(errors).any()))
    axes.fill_between(along_mm, values - errors, values + errors, alpha=0.25, linewidth=0)
    axes.plot(along_mm, values, ".-", markersize=4)
    axes.set(xlabel="Along the line (mm)", xlim=(0, along_mm[-1]))
    axes.grid(alpha=0.3)
    sheet.warn(warnings)
    return sheet.finished()


def _chosen(result: ResultData, style: FigureStyle) -> dict[str, Panel]:
    panels, names = panels_of(result), style.names or list(result.maps)
    for name in names:
        result.required_map(name)
    colours, limits = (style.by_map(choice, names[0]) for choice in (style.colours, style.limits))
    for colour_map in colours.values():
        require_choice("colour map", colour_map, colormaps)
    return {
        name: panels[name]._replace(
            colours=colours.get(name, panels[name].colours),
            limits=limits.get(name, panels[name].limits),
        )
        for name in names
    }


def _rows(result: ResultData, style: FigureStyle) -> list[dict[str, Panel]]:
    """An image has its uncertainty beside it. Several maps have theirs below them."""
    panels = _chosen(result, style)
    values = [name for name in panels if "uncertainty" not in name]
    height, width = result.image.shape
    if style.names or (len(values) == 1 and width <= 2 * height):
        values = list(panels)
    most = 3 if style.width_mm is None else Sheet.columns_in(style.width_mm)
    return [
        {name: panels[name] for name in names[at : at + most]}
        for names in (values, [name for name in panels if name not in values])
        for at in range(0, len(names), most)
    ]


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
