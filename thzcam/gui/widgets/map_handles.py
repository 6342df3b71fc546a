"""A line, a box, a circle and a point, one of which lies on a map to be dragged."""

import math
from typing import Literal

import pyqtgraph as pg
from PySide6.QtCore import QObject, QPointF, Signal

from thzcam.gui.widgets.map_view import MARK_COLOUR, MapView
from thzcam.results.grid import Grid, Point
from thzcam.results.measuring.regions import Box, Circle

Shape = Literal["line", "box", "circle", "point"]


class MapHandles(QObject):
    """Places are (y, x) in mm. A click on the map puts the point there."""

    moving = Signal()
    moved = Signal()

    def __init__(self, view: MapView) -> None:
        super().__init__(view)
        self._view, self.shape = view, "line"
        pens = {"pen": MARK_COLOUR, "handlePen": pg.mkPen(MARK_COLOUR, width=2)}
        self.items = {
            "line": pg.LineSegmentROI([(0, 0), (1, 0)], **pens),
            "box": pg.RectROI((0, 0), (1, 1), rotatable=False, **pens),
            "circle": pg.CircleROI((0, 0), (1, 1), rotatable=False, **pens),
            "point": pg.TargetItem(size=14, pen=pens["handlePen"]),
        }
        for shape, item in self.items.items():
            view.axes.addItem(item, ignoreBounds=True)
            is_point = shape == "point"
            changed = item.sigPositionChanged if is_point else item.sigRegionChanged
            dropped = item.sigPositionChangeFinished if is_point else item.sigRegionChangeFinished
            changed.connect(lambda: self.moving.emit())
            dropped.connect(lambda: self.moved.emit())
        view.view.scene().sigMouseClicked.connect(lambda click: self._click(click.scenePos()))
        view.framed.connect(self._lay_out)
        self._lay_out(view.grid)
        self.set_visible(False)

    def set_visible(self, visible: bool) -> None:
        for shape, item in self.items.items():
            item.setVisible(visible and shape == self.shape)

    def line(self) -> tuple[Point, Point]:
        line = self.items["line"]
        start, end = (_point(line.mapToParent(point)) for point in line.listPoints())
        return start, end

    @property
    def has_line(self) -> bool:
        """False if its ends lie on each other, or far off the map."""
        return 0 < math.dist(*self.line()) < 4 * math.hypot(*self._view.grid.half_mm)

    def set_line(self, *ends: Point) -> None:
        line = self.items["line"]
        for handle, (y, x) in zip(line.getHandles(), ends, strict=True):
            line.movePoint(handle, QPointF(x, y))

    def region(self) -> Box | Circle:
        """The box or the circle, whichever is in use."""
        corner, size = self.items[self.shape].pos(), self.items[self.shape].size()
        if self.shape == "box":
            return Box(_point(corner), _point(corner + size))
        return Circle(_point(corner + size / 2), size.x())

    def point(self) -> Point:
        return _point(self.items["point"].pos())

    def _click(self, position: QPointF) -> None:
        box, point = self._view.box, self.items["point"]
        if point.isVisible() and box.sceneBoundingRect().contains(position):
            point.setPos(box.mapSceneToView(position))
            self.moved.emit()

    def _lay_out(self, grid: Grid) -> None:
        reach, side = grid.half_mm[1] - grid.pixel_mm / 2, min(grid.half_mm) / 2
        self.set_line((grid.pixel_mm / 2, -reach), (grid.pixel_mm / 2, reach))
        self.items["point"].setPos(0, 0)
        for shape in ("box", "circle"):
            self.items[shape].setPos((-side / 2, -side / 2), finish=False)
            self.items[shape].setSize((side, side), finish=False)


def _point(place: QPointF) -> Point:
    return place.y(), place.x()
