"""The one-page figure of a calibration. It keeps no global state, so any thread may draw it."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogFormatter

from thzcam_calibration.evidence import Evidence

_A4_LANDSCAPE_IN = (11.69, 8.27)
_PRINTABLE = (0.025, 0.02, 0.95, 0.92)  # Leaves a printer its margins, and the title its line.
_DATA, _MODEL, _ALARM = "#1f5fa8", "#222222", "#b3261e"


def draw(fit: Evidence) -> Figure:
    figure = Figure(_A4_LANDSCAPE_IN, dpi=110, layout=ConstrainedLayoutEngine(rect=_PRINTABLE))
    plots = [["scan", "fit"], ["residuals", "residuals"]]
    maps = [["target", "amplitude", "phase"]]
    layout: list[Any] = [[plots, "table"], [maps, "notes"]]
    axes = figure.subplot_mosaic(layout, width_ratios=(1.25, 1), height_ratios=(2.4, 1))
    figure.suptitle(f"Calibration of {fit.time[:16].replace('T', ' at ')}", y=0.97, weight="bold")
    _scan(axes["scan"], fit)
    _agreement(axes["fit"], fit)
    _residuals(axes["residuals"], fit)
    _target(axes["target"], fit)
    fit.draw_beam(axes["amplitude"], axes["phase"])
    _table(axes["table"], fit)
    _notes(axes["notes"], fit)
    return figure


def _scan(axes: Axes, fit: Evidence) -> None:
    axes.semilogy(*fit.standoff_scan, ".-", color=_DATA, markersize=4)
    if fit.determined:
        axes.axvline(fit.optics.standoff_mm, color=_MODEL, linewidth=0.8)
    axes.set_ylim(bottom=min(0.8, 0.9 * fit.standoff_scan[1].min()))  # A good fit comes down to 1.
    axes.yaxis.set_major_formatter(LogFormatter())
    axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    axes.set(title="Cost against stand-off", xlabel="Stand-off (mm)", ylabel="Residual / noise")


def _agreement(axes: Axes, fit: Evidence) -> None:
    # The references lie far from the rest, and would squeeze them into a dot.
    fitted, measured = (v[fit.kept & ~fit.of_empty_beam] for v in (fit.fitted, fit.measured))
    low, high = np.quantile(measured, [0.03, 0.97])
    shown = abs(measured - (low + high) / 2) <= high - low
    axes.plot(fitted[shown], measured[shown], ".", color=_DATA, markersize=3)
    axes.axline((low, low), slope=1, color=_MODEL, linewidth=0.8)
    axes.ticklabel_format(scilimits=(-2, 3))
    axes.set_title("Fit to the target")
    unit = f" ({fit.units})" if fit.units else ""
    axes.set_xlabel(f"Fitted{unit}", parse_math=False)
    axes.set_ylabel(f"Measured{unit}", parse_math=False)


def _residuals(axes: Axes, fit: Evidence) -> None:
    residuals = (fit.measured - fit.fitted) * fit.weights / fit.noise
    number = 1 + np.arange(len(fit.kept))
    reach = max(4.0, 1.1 * abs(residuals[fit.kept]).max())
    axes.axhspan(-1, 1, color="0.9")
    axes.plot(number[fit.kept], residuals[fit.kept], ".", color=_DATA, markersize=3)
    if (spikes := ~fit.kept & np.isfinite(residuals)).any():
        at_edge = residuals[spikes].clip(-reach, reach)
        axes.plot(number[spikes], at_edge, "x", color=_ALARM, markersize=4)
    axes.set(xlabel="Reading", ylabel="Residual / noise", ylim=(-1.08 * reach, 1.08 * reach))
    title = "Residuals"
    if fit.of_empty_beam.any():
        axes.axvline(number[fit.of_empty_beam][0], color=_MODEL, linewidth=0.8)
        title += " of the target, then of the empty beam"
    axes.set_title(title + (" (×: left out)" if spikes.any() else ""))


def _target(axes: Axes, fit: Evidence) -> None:
    down, across = np.multiply(fit.target.shape, fit.optics.pixel_mm / 2)
    axes.imshow(fit.target, "gray", vmin=0, vmax=1, extent=(-across, across, down, -down))
    axes.set(title="Target as fitted", xlabel="mm")


def _table(axes: Axes, fit: Evidence) -> None:
    axes.set_axis_off()
    rows = fit.table()
    table = axes.table(
        rows, cellLoc="left", colWidths=(0.43, 0.3, 0.27), edges="open", bbox=axes.viewLim.unit()
    )
    table.auto_set_font_size(False)
    table.set_fontsize(min(8, 200 / len(rows)))
    for cell in table.get_celld().values():
        cell.get_text().set_parse_math(False)
        cell.PAD = 0.03


def _notes(axes: Axes, fit: Evidence) -> None:
    axes.set_axis_off()
    lines = [textwrap.fill(f"Warning: {warning}", 78) for warning in fit.warnings]
    colour = _ALARM if lines else _MODEL
    text = "\n".join(lines) or "No warnings."
    axes.text(0, 1, text, va="top", size=8, color=colour, parse_math=False, in_layout=False)
