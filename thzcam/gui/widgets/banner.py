"""The strip in which an error or a request appears, with a button for what to do about it."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from thzcam.gui import advice
from thzcam.gui.widgets.basics import Label, button, row, set_tone

_LONGEST = 1000


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.message = Label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._remedy: Callable[[], object] = self.hide
        self.remedy = button("", "Do as the message suggests", self._apply_remedy)
        layout = row(self.message, self.remedy, button("Dismiss", "Hide this message", self.hide))
        layout.setStretch(0, 1)
        layout.setContentsMargins(16, 8, 12, 8)
        self.setLayout(layout)
        self.hide()

    def show_error(self, error: BaseException) -> None:
        self.tell(advice.on_error(error), "bad")

    def tell(self, text: str, tone: str) -> None:
        self.message.setText(text[:_LONGEST])
        set_tone(self, tone)
        self.remedy.hide()
        self.show()

    def offer(self, text: str, remedy: Callable[[], object]) -> None:
        """Add a button to the message that is shown."""
        self._remedy = remedy
        self.remedy.setText(text)
        self.remedy.show()

    def _apply_remedy(self) -> None:
        self.hide()
        self._remedy()
