"""The light and the dark look."""

from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

CHOICES = ("System", "Light", "Dark")
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Colours:
    window: str
    card: str
    field: str
    line: str
    text: str
    muted: str
    disabled: str
    accent: str
    on_accent: str
    accent_soft: str
    good: str
    good_soft: str
    warning: str
    warning_soft: str
    bad: str
    bad_soft: str


LIGHT = Colours(
    window="#eceff3",
    card="#ffffff",
    field="#f7f8fa",
    line="#d3d9e0",
    text="#1b232e",
    muted="#5c6877",
    disabled="#a3acb8",
    accent="#0b69c7",
    on_accent="#ffffff",
    accent_soft="#dfecfb",
    good="#1a7444",
    good_soft="#dff3e6",
    warning="#8a5200",
    warning_soft="#fdeecb",
    bad="#b3261e",
    bad_soft="#fde4e1",
)
DARK = Colours(
    window="#12161c",
    card="#1c222b",
    field="#262e39",
    line="#343e4b",
    text="#e4e9f0",
    muted="#97a3b3",
    disabled="#5d6877",
    accent="#5aaefc",
    on_accent="#08192b",
    accent_soft="#1e3854",
    good="#6bd49a",
    good_soft="#1a3a2b",
    warning="#f3c063",
    warning_soft="#41331a",
    bad="#ff958b",
    bad_soft="#4a2322",
)


class Theme(QObject):
    """Dresses a window, and dresses it again when the system changes its theme."""

    changed = Signal()

    def __init__(self, window: QWidget, choice: str) -> None:
        super().__init__(window)
        self._window, self.choice, self.colours = window, choice, LIGHT
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def choose(self, choice: str) -> None:
        self.choice = choice
        self._apply()

    def _apply(self) -> None:
        system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = self.choice == "Dark" or (self.choice != "Light" and system_dark)
        self.colours = DARK if dark else LIGHT
        QApplication.setPalette(_palette(self.colours))
        sheet = Template((_HERE / "style.qss").read_text(encoding="utf-8"))
        icons = (_HERE / "icons").as_posix()
        self._window.setStyleSheet(sheet.substitute(asdict(self.colours), icons=icons))
        self.changed.emit()


def _palette(colours: Colours) -> QPalette:
    role, palette = QPalette.ColorRole, QPalette(QColor(colours.field), QColor(colours.window))
    for roles, colour in (
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), colours.text),
        ((role.Base,), colours.field),
        ((role.AlternateBase, role.ToolTipBase), colours.card),
        ((role.PlaceholderText,), colours.muted),
        ((role.Highlight, role.Accent, role.Link), colours.accent),
        ((role.HighlightedText,), colours.on_accent),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.disabled))
    return palette
