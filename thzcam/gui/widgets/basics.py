"""Labels, buttons and the cards that hold them."""

from collections.abc import Callable, Iterable
from html import escape
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QStyledItemDelegate,
    QVBoxLayout,
    QWidget,
)

GAP, _FIELD_HEIGHT, _BAR_STEPS = 8, 26, 1000
Part = QWidget | QLayout | None  # None is empty space that stretches.
Widget = TypeVar("Widget", bound=QWidget)


class Label(QLabel):
    """Always plain text. `look` and `tone` are those of style.qss."""

    def __init__(
        self, text: str = "", look: str = "", *, wrap: bool = False, tip: str = ""
    ) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.setProperty("look", look)
        self.setToolTip(tip)
        if wrap:
            self.setMinimumWidth(1)  # A long word, such as a path, must not widen the window.

    def say(self, text: str, tone: str) -> None:
        """Show `text` on a coloured ground, or hide if there is none."""
        self.setText(text)
        self.setVisible(bool(text))
        set_tone(self, tone)

    def yielding(self) -> "Label":
        """Take the room that is left, so that new text never moves anything else."""
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        return self


class Choice(QComboBox):
    def __init__(self, choices: Iterable[str], tip: str) -> None:
        super().__init__(minimumContentsLength=8)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setItemDelegate(QStyledItemDelegate(self))  # The default one ignores the style sheet.
        self.addItems(list(choices))
        self.setToolTip(tip)


class Progress(QProgressBar):
    def __init__(self) -> None:
        super().__init__(textVisible=False)
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)

    def show_steps(self, done: int, total: int) -> None:
        """With a total of 0 it only shows that something is going on."""
        self.setMaximum(
            _BAR_STEPS if total else 0
        )  # Qt's integers are too small for a long series.
        self.setValue(total and _BAR_STEPS * done // total)


class Card(QFrame):
    """A titled panel. The parts stand below one another, and `beside` next to the title."""

    def __init__(self, title: str, *parts: Part, beside: Iterable[Part] = (None,)) -> None:
        super().__init__()
        self.title = Label(title, "heading")
        self.head = row(self.title, *beside)
        self.body = column(*([self.head] if title else []), *parts)
        self.body.setContentsMargins(12, 10, 12, 10)
        self.setLayout(self.body)


def button(
    text: str, tip: str, action: Callable[[], object], look: str = "", keys: str = ""
) -> QPushButton:
    made = QPushButton(text)
    made.setProperty("look", look)
    made.setToolTip(f"{tip} ({keys})" if keys else tip)
    made.setShortcut(QKeySequence(keys))
    made.clicked.connect(lambda: action())
    return made


def set_tone(widget: QWidget, tone: str) -> None:
    if widget.property("tone") != tone:
        widget.setProperty("tone", tone)
        widget.setStyleSheet("* {}")  # Qt reads properties only when a style sheet is set.


def tipped(widget: Widget, tip: str) -> Widget:
    widget.setToolTip(tip)
    return widget


def plain_tip(text: str) -> str:
    """A tooltip that shows `text` as it is. Qt would take anything with tags for HTML."""
    return f"<p style='white-space: pre-wrap'>{escape(text)}</p>" if text else ""


def row(*parts: Part) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts)


def column(*parts: Part) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts)


def form(fields: dict[str, QWidget | QBoxLayout]) -> QFormLayout:
    layout = QFormLayout(horizontalSpacing=GAP, verticalSpacing=5)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields.items():
        layout.addRow(label := Label(name, "muted"), field)
        label.setMinimumHeight(0 if isinstance(field, QLabel) else _FIELD_HEIGHT)
        if isinstance(field, QWidget):
            field.setAccessibleName(name)
            label.setToolTip(field.toolTip())
    return layout


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(*parts: Part) -> QScrollArea:
    """A column that scrolls when the window is too low for it."""
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(holding(column(*parts)))
    return area


def split(name: str, parts: dict[QWidget, tuple[int, int]], *, stacked: bool = False) -> QSplitter:
    """Parts with their first size and their share of further room. `name` saves the layout."""
    direction = Qt.Orientation.Vertical if stacked else Qt.Orientation.Horizontal
    splitter = QSplitter(direction, childrenCollapsible=False, handleWidth=GAP)
    splitter.setObjectName(name)
    for index, (part, (_, stretch)) in enumerate(parts.items()):
        splitter.addWidget(part)
        splitter.setStretchFactor(index, stretch)
    splitter.setSizes([size for size, _ in parts.values()])
    return splitter


def _filled(layout: QBoxLayout, parts: Iterable[Part]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(GAP)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
