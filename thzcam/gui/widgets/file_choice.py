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
        self.activated.connect(self._choose)

    def value(self) -> Any:
        return self._values[self._index]

    def use(self, path: Path) -> None:
        if path not in self._values:
            self.insertItem(len(self._values), path.name)
            self._values.append(path)
        self._choose(self._values.index(path))

    def _choose(self, index: int) -> None:
        if index < len(self._values):
            self._index = index
            self.changed.emit()
        elif path := dialogs.file_to_open(self, self._kind, Path(), f"{self._kind} (*.h5)"):
            self.use(path)
        self.setCurrentIndex(self._index)
