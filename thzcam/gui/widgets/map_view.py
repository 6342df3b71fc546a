"""One map with axes in mm, a colour bar, and a line that can be dragged across it."""

from functools import cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Signal

from thzcam.gui.theme import Theme
from thzcam.gui.widgets.charts import Plot
from thzcam.results.export.panels import Panel
from thzcam.results.line_profile import Place

_LINE_COLOUR = "#22c7b8"  # In none of the colour maps.
_MARGIN_ACROSS, _MARGIN_DOWN = 100, 48  # Pixels for the axes and the colour bar.


@cache
def colour_map(name: str) -> Any:
    """pyqtgraph's like of a map that a figure uses."""
    if name == "gray":
        return pg.ColorMap(None, ["#000000", "#ffffff"])
    return pg.colormap.get("CET-D1A" if name == "RdBu_r" else name)


class MapView(Plot):
    pointed = Signal(object)  # The place under the cursor, or None.
    line_moved = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "x (mm)", "y (mm)")
        self.image = pg.ImageItem(axisOrder="row-major")
        self.axes.addItem(self.image)
        self.axes.invertY()  # Row 0 is on top.
        self.axes.getAxis("left").setWidth(44)
        self.axes.getAxis("bottom").setHeight(40)
        self._bar = pg.ColorBarItem(interactive=False, width=10, colorMapMenu=False)
        self._bar.setImageItem(self.image, insert_in=self.axes)
        self._bar.axis.setStyle(maxTickLevel=0, tickLength=3)
        self._bar.axis.setWidth(40)
        self._bar.getAxis("bottom").setHeight(0)
        self._axis_items.append(self._bar.axis)
        self._line = pg.LineSegmentROI(
            [(0, 0), (1, 0)], pen=_LINE_COLOUR, handlePen=pg.mkPen(_LINE_COLOUR, width=2)
        )
        self._line.sigRegionChanged.connect(lambda: self.line_moved.emit())
        self.axes.addItem(self._line, ignoreBounds=True)
        self.view.scene().sigMouseMoved.connect(self._point)
        self.view.sigDeviceRangeChanged.connect(self._keep_pixels_square)
        self._area, self._colours = QRectF(), ""
        self.frame((28, 28), 0.5)
        self.clear()
        self.restyle()

    def restyle(self) -> None:
        super().restyle()
        self.axes.getViewBox().setBackgroundColor(self.theme.colours.field)

    def frame(self, shape: tuple[int, ...], pixel_mm: float) -> None:
        """Lay the axes out for a grid."""
        height, width = (side * pixel_mm for side in shape)
        if (area := QRectF(-width / 2, -height / 2, width, height)) != self._area:
            self._area = area
            self.axes.setRange(area, padding=0)
            self._keep_pixels_square()
            reach = (width - pixel_mm) / 2
            self.set_line((-reach, pixel_mm / 4), (reach, pixel_mm / 4))

    def draw(self, panel: Panel, pixel_mm: float, *, with_line: bool) -> None:
        self.frame(panel.values.shape, pixel_mm)
        values = np.where(np.isfinite(panel.values), panel.values, np.nan)
        self.image.setImage(values, autoLevels=False, rect=self._area)
        if panel.colours != self._colours:
            self._colours = panel.colours
            self._bar.setColorMap(colour_map(panel.colours))
        if (limits := _rounded(panel.limits)) != self._bar.levels():
            self._bar.setLevels(limits)
        self._bar.setOpacity(1)
        self._line.setVisible(with_line)

    def clear(self) -> None:
        self.image.clear()
        self._bar.setOpacity(0)
        self._line.hide()

    def line(self) -> tuple[Place, Place]:
        start, end = (self._line.mapToParent(point) for point in self._line.listPoints())
        return (start.x(), start.y()), (end.x(), end.y())

    def set_line(self, *ends: Place) -> None:
        for handle, end in zip(self._line.getHandles(), ends, strict=True):
            self._line.movePoint(handle, QPointF(*end))

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def _point(self, position: QPointF) -> None:
        place = self.axes.getViewBox().mapSceneToView(position)
        self.pointed.emit((place.x(), place.y()))

    def _keep_pixels_square(self) -> None:
        """Pad the plot, so that the axes and the colour bar stay next to the map."""
        width, height = self.view.width() - _MARGIN_ACROSS, self.view.height() - _MARGIN_DOWN
        scale = max(0, min(width / self._area.width(), height / self._area.height()))
        across = max(0, (width - max(scale * self._area.width(), 30)) / 2)
        down = max(0, (height - max(scale * self._area.height(), 30)) / 2)
        self.axes.layout.setContentsMargins(across, down + 8, across, down)


def _rounded(limits: tuple[float, float]) -> tuple[float, float]:
    """Widened to round numbers, so that the colour bar does not flicker with each preview."""
    lowest, highest = limits
    step = 10 ** np.floor(np.log10((highest - lowest) / 1.5))
    return float(np.floor(lowest / step) * step), float(np.ceil(highest / step) * step)
