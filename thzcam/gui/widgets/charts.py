"""Plots in the theme's colours."""

from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import row


class Plot(QWidget):
    """Axes that the mouse leaves alone, unless they are told otherwise."""

    def __init__(self, theme: Theme, across: str = "", up: str = "", box: Any = None) -> None:
        super().__init__()
        self.theme, self.view = theme, pg.PlotWidget(background=None, enableMenu=False, viewBox=box)
        self.axes = self.view.getPlotItem()
        self.axes.setMouseEnabled(False, False)
        self.axes.hideButtons()
        self._axis_items = [self.axes.getAxis(side) for side in ("bottom", "left")]
        for axis, name in zip(self._axis_items, (across, up), strict=True):
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0, tickLength=4)
            axis.setLabel(name)
        self.view.setMinimumSize(120, 90)
        self.setLayout(row(self.view))
        theme.changed.connect(self.restyle)

    def restyle(self) -> None:
        colours = self.theme.colours
        self.view.setBackground(colours.card)
        for axis in self._axis_items:
            axis.setPen(colours.line)
            axis.setTextPen(colours.muted)


class CurvePlot(Plot):
    """A curve, perhaps with a band about it, and a dashed level."""

    def __init__(self, theme: Theme, across: str, up: str = "") -> None:
        super().__init__(theme, across, up)
        self._edges = pg.PlotCurveItem(), pg.PlotCurveItem()
        self._band = pg.FillBetweenItem(*self._edges)
        self.curve = pg.PlotDataItem(connect="finite")
        self.level = pg.InfiniteLine(angle=0)
        for item in (self._band, self.curve, self.level):
            self.axes.addItem(item)
        self.curve.setDownsampling(auto=True, method="peak")
        self.level.hide()
        self.axes.getAxis("left").setWidth(58 if up else 36)
        self.axes.layout.setContentsMargins(0, 8, 10, 3)  # Room for the outermost numbers.
        self.draw()
        self.restyle()

    def restyle(self) -> None:
        super().restyle()
        colours = self.theme.colours
        self.curve.setPen(colours.accent)
        self.level.setPen(colours.warning, dash=[5, 4])
        (faint := QColor(colours.accent)).setAlpha(55)
        self._band.setBrush(faint)

    def show_units(self, name: str, units: str) -> None:
        """Label the values, with an SI prefix that suits them."""
        axis, units = self.axes.getAxis("left"), escape(units)  # A label is HTML.
        if (axis.labelText, axis.labelUnits) != (name, units):
            axis.enableAutoSIPrefix(True)
            axis.setLabel(name, units)
            axis.setWidth(58)

    def show_across(self, name: str) -> None:
        if (axis := self.axes.getAxis("bottom")).labelText != name:
            axis.setLabel(name)

    def show_level(self, level: float) -> None:
        self.level.setVisible(known := bool(np.isfinite(level)))
        if known:
            self.level.setValue(level)

    def draw(self, x: ArrayLike = (), y: ArrayLike = (), spread: Any = None) -> None:
        x, y = np.asarray(x, float), np.asarray(y, float)
        known = np.isfinite(y)
        if not known.any():
            x = y = x[:0]
        for axis in self._axis_items:
            if axis.style["showValues"] != known.any():
                axis.setStyle(showValues=bool(known.any()), tickLength=4 * int(known.any()))
        self.curve.setData(x, y, antialias=len(x) < 600)
        self._band.setVisible(banded := spread is not None and len(x) > 0)
        if banded:
            known &= np.isfinite(spread)
            for edge, sign in zip(self._edges, (1, -1), strict=True):
                edge.setData(x[known], y[known] + sign * spread[known])
