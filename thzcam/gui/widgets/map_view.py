"""One map with axes in mm, which can be zoomed and panned, and a colour bar that can be dragged."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal

from thzcam.gui.theme import Theme
from thzcam.gui.widgets.charts import Plot
from thzcam.results.export.panels import Panel
from thzcam.results.grid import Grid

MARK_COLOUR = "#22c7b8"  # In none of the colour maps.
_MARGIN_ACROSS, _MARGIN_DOWN = 100, 48  # Pixels for the axes and the colour bar.
_FEWEST_PIXELS_SHOWN, _COLOUR_STEPS = 3, 100


@cache
def colour_map(name: str) -> Any:
    """pyqtgraph's like of a map that a figure uses."""
    if name == "gray":
        return pg.ColorMap(None, ["#000000", "#ffffff"])
    return pg.colormap.get("CET-D1A" if name == "RdBu_r" else name)


class _EvenZoom(pg.ViewBox):  # type: ignore[misc]
    """Zooms both axes alike, so that pixels stay square."""

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        super().wheelEvent(event)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            super().mouseDragEvent(event)


class MapView(Plot):
    pointed = Signal(object)  # The (y, x) under the cursor, or None.
    framed = Signal(Grid)

    def __init__(self, theme: Theme) -> None:
        self.box = _EvenZoom(enableMenu=False, invertY=True)  # Row 0 is on top.
        super().__init__(theme, "x (mm)", "y (mm)", self.box)
        self.box.setMouseEnabled(True, True)
        self.image = pg.ImageItem(axisOrder="row-major")
        self._outlines = pg.PlotCurveItem(pen=pg.mkPen(MARK_COLOUR, width=2), connect="finite")
        for item in (self.image, self._outlines):
            self.axes.addItem(item)
        self.axes.getAxis("left").setWidth(44)
        self.axes.getAxis("bottom").setHeight(40)
        self.bar = pg.ColorBarItem(
            width=10, colorMapMenu=False, pen=MARK_COLOUR, hoverPen=MARK_COLOUR, hoverBrush=None
        )
        self.bar.setImageItem(self.image, insert_in=self.axes)
        self.bar.axis.setStyle(maxTickLevel=0, tickLength=3)
        self.bar.axis.setWidth(40)
        self.bar.getAxis("bottom").setHeight(0)
        self.bar.sigLevelsChanged.connect(self._keep_range)
        self._axis_items.append(self.bar.axis)
        self.view.scene().sigMouseMoved.connect(self._point)
        self.view.scene().sigMouseClicked.connect(self._click)
        self.view.sigDeviceRangeChanged.connect(self._keep_pixels_square)
        self.dragged_range: tuple[float, float] | None = None
        self._area, self._colours = QRectF(), ""
        self._panel: Panel | None = None
        self.frame(Grid((28, 28), 0.5))
        self.clear()
        self.restyle()

    def restyle(self) -> None:
        super().restyle()
        self.box.setBackgroundColor(self.theme.colours.field)

    def frame(self, grid: Grid) -> None:
        """Lay the axes out for a grid."""
        self.grid, (down, across) = grid, grid.half_mm.tolist()
        if (area := QRectF(-across, -down, 2 * across, 2 * down)) != self._area:
            self._area, least = area, 2 * min(1, _FEWEST_PIXELS_SHOWN / min(grid.shape))
            self.box.setLimits(xMin=-across, xMax=across, yMin=-down, yMax=down)
            self.box.setLimits(minXRange=least * across, minYRange=least * down)
            self.box.setRange(area, padding=0)
            self._keep_pixels_square()
            self.framed.emit(grid)

    def follow(self, other: "MapView") -> None:
        """Zoom and pan whenever `other` does."""

        def match() -> None:
            if not np.allclose(self.box.viewRange(), other.box.viewRange()):
                self.box.setRange(other.box.viewRect(), padding=0)

        other.box.sigRangeChanged.connect(match)

    def draw(self, panel: Panel, grid: Grid) -> None:
        """A range that was dragged stays for as long as the same quantity is shown."""
        self.frame(grid)
        if self._panel and self._panel.title != panel.title:
            self.dragged_range = None
        self._panel, values = panel, np.where(np.isfinite(panel.values), panel.values, np.nan)
        self.image.setImage(values, autoLevels=False, rect=self._area)
        if panel.colours != self._colours:
            self._colours = panel.colours
            self.bar.setColorMap(colour_map(panel.colours))
        self._set_range()
        self.bar.setOpacity(1)

    def outline(self, lines_mm: Iterable[NDArray[np.float64]]) -> None:
        """Draw lines of (y, x) over the map."""
        gap = np.full((1, 2), np.nan)
        down, across = np.concatenate([gap, *(part for line in lines_mm for part in (line, gap))]).T
        self._outlines.setVisible(len(down) > 1)
        if len(down) > 1:
            self._outlines.setData(across, down)

    def clear(self) -> None:
        self.image.clear()
        self.outline([])
        self.bar.setOpacity(0)

    def reset(self) -> None:
        """Show the whole map again, in its own range of colours."""
        self.box.setRange(self._area, padding=0)
        self.dragged_range = None
        self._set_range()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def _click(self, click: Any) -> None:
        if click.double():
            self.reset()

    def _keep_range(self) -> None:
        self.dragged_range = self.bar.levels()

    def _set_range(self) -> None:
        if self._panel:
            lowest, highest = limits = _rounded(self._panel.limits)
            self.bar.rounding = (highest - lowest) / _COLOUR_STEPS
            if not self.dragged_range and limits != self.bar.levels():
                self.bar.setLevels(limits)

    def _point(self, position: QPointF) -> None:
        place = self.box.mapSceneToView(position)
        self.pointed.emit((place.y(), place.x()) if self.box.viewRect().contains(place) else None)

    def _keep_pixels_square(self) -> None:
        """Pad the plot, so that the axes and the colour bar stay next to the map."""
        width, height = self.view.width() - _MARGIN_ACROSS, self.view.height() - _MARGIN_DOWN
        scale = max(0, min(width / self._area.width(), height / self._area.height()))
        across = max(0, (width - max(scale * self._area.width(), 30)) / 2)
        down = max(0, (height - max(scale * self._area.height(), 30)) / 2)
        self.axes.layout.setContentsMargins(across, down + 8, across, down)
        self.axes.setGeometry(QRectF(self.view.rect()))  # The old padding may have held it larger.


def _rounded(limits: tuple[float, float]) -> tuple[float, float]:
    """Widened to round numbers, so that the colour bar does not flicker with each preview."""
    lowest, highest = limits
    step = 10 ** np.floor(np.log10((highest - lowest) / 1.5))
    return float(np.floor(lowest / step) * step), float(np.ceil(highest / step) * step)
