"""A list of fixed choices, to which the operator can add files."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal

from thzcam.gui import dialogs
from thzcam.gui.widgets.basics import Choice


class FileChoice(Choice):
    changed = Signal()

    def __init__(self, fixed: dict[str, object], kind: str, tip: str) -> None:
        super().__init__([*fixed, "Choose…"], tip)
        self._values, self._kind, self._index = list(fixed.values()), kind, 0
        self._fixed = len(fixed)
        self.activated.connect(self._choose)

    def value(self) -> Any:
        return self._values[self._index]

    def use(self, value: object, name: str) -> None:
        """Add a choice, in place of any of that name, and choose it."""
        if (index := self.findText(name)) < self._fixed:
            self.insertItem(index := len(self._values), name)
        self._values[index : index + 1] = [value]
        self._choose(index)

    def reset(self) -> None:
        """Go back to the first choice, without a signal."""
        self._index = 0
        self.setCurrentIndex(0)

    def _choose(self, index: int) -> None:
        if index < len(self._values):
            self._index = index
            self.changed.emit()
        elif path := dialogs.file_to_open(self, self._kind, Path(), f"{self._kind} (*.h5)"):
            self.use(path, path.name)
        self.setCurrentIndex(self._index)
