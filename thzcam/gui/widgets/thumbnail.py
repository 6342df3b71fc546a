"""A small grey picture with a caption, for masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from thzcam.gui.theme import Theme


class Thumbnail(QWidget):
    def __init__(self, theme: Theme, caption: str, tip: str) -> None:
        super().__init__()
        self._theme, self._caption, self._picture = theme, caption, QImage()
        self.setToolTip(tip)
        self.setMinimumSize(max(70, self.fontMetrics().horizontalAdvance(caption)), 70)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def draw(self, values: NDArray[Any]) -> None:
        """0 is black, and 1 or the largest value white. Row 0 is on top."""
        grey = np.ascontiguousarray(255.0 * values / max(values.max(), 1), np.uint8)
        rows, cols = grey.shape
        self._picture = QImage(grey.data, cols, rows, cols, QImage.Format.Format_Grayscale8).copy()
        self.update()

    def clear(self) -> None:
        self._picture = QImage()
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, 180)

    def picture_area(self) -> QRect:
        room = self.rect().adjusted(1, 1, -1, -self.fontMetrics().height() - 5)
        size = QSize(1, 1) if self._picture.isNull() else self._picture.size()
        area = QRect(room.topLeft(), size.scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
        area.moveCenter(room.center())
        return area

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = self._theme.colours, self.picture_area()
        with QPainter(self) as painter:
            painter.fillRect(area.adjusted(-1, -1, 1, 1), colours.line)
            painter.fillRect(area, colours.field)
            painter.drawImage(area, self._picture)
            painter.setPen(colours.muted)
            below = QRect(0, area.bottom() + 4, self.width(), self.fontMetrics().height())
            painter.drawText(below, Qt.AlignmentFlag.AlignHCenter, self._caption)
