"""A read-only table of plain text."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QHeaderView, QTableView

from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import plain_tip

Cell = str | tuple[str, str]  # The text, perhaps with the name of one of the theme's colours.
_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole


class _Cells(QAbstractTableModel):
    def __init__(self, headings: Sequence[str], theme: Theme, parent: QTableView) -> None:
        super().__init__(parent)
        self._headings, self._theme = headings, theme
        self.rows: Sequence[Sequence[Cell]] = []
        self.icons: dict[int, QIcon] = {}

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        across = role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._headings[section] if across else None

    def data(self, index: _Index, role: int = 0) -> str | QColor | QIcon | None:
        cell = self.rows[index.row()][index.column()]
        text, colour = (cell, "") if isinstance(cell, str) else cell
        if role == _Role.ForegroundRole and colour:
            return QColor(getattr(self._theme.colours, colour))
        if role == _Role.DecorationRole and index.column() == 0:
            return self.icons.get(index.row())
        if role == _Role.ToolTipRole:
            return plain_tip(text)
        return text if role == _Role.DisplayRole else None


class TextTable(QTableView):
    """The column `wide` takes the room that the others leave. With `wrap`, rows grow to fit."""

    def __init__(
        self, theme: Theme, headings: Sequence[str], wide: int, *, wrap: bool = False
    ) -> None:
        super().__init__(showGrid=False, wordWrap=wrap)
        self._cells = _Cells(headings, theme, self)
        self.setModel(self._cells)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        mode, across, down = QHeaderView.ResizeMode, self.horizontalHeader(), self.verticalHeader()
        across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        across.setHighlightSections(False)
        across.setResizeContentsPrecision(30)
        across.setSectionResizeMode(mode.ResizeToContents)
        across.setSectionResizeMode(wide, mode.Stretch)
        down.hide()
        down.setMinimumSectionSize(height := self.fontMetrics().height() + 10)
        down.setDefaultSectionSize(height)
        if wrap:
            down.setSectionResizeMode(mode.ResizeToContents)

    def show_every_row(self, up_to: int) -> None:
        """Grow with the rows, up to a height in pixels, rather than scroll."""

        def grow() -> None:
            height = self.verticalHeader().length() + self.horizontalHeader().height() + 2
            self.setMinimumHeight(min(height, up_to))

        self.verticalHeader().sectionResized.connect(grow)

    def show_icon(self, row: int, icon: QPixmap) -> None:
        """Before the row's first cell, until the rows change."""
        self._cells.icons[row] = QIcon(icon)
        self._cells.icons[row].addPixmap(icon, QIcon.Mode.Selected)  # Qt would tint it.
        self.update(self._cells.index(row, 0))

    def visible_rows(self) -> range:
        last = self.rowAt(self.viewport().height() - 1)
        return range(max(self.rowAt(0), 0), len(self._cells.rows) if last < 0 else last + 1)

    def fill(self, rows: Sequence[Sequence[Cell]]) -> None:
        if rows != self._cells.rows:
            self._cells.beginResetModel()
            self._cells.rows, self._cells.icons = rows, {}
            self._cells.endResetModel()

    def texts(self) -> list[list[str]]:
        return [[c if isinstance(c, str) else c[0] for c in cells] for cells in self._cells.rows]

    def selected_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())
