"""What the window remembers from one day to the next."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QObject, QSettings, QStandardPaths, Signal
from PySide6.QtWidgets import QSplitter, QWidget


class Preferences(QObject):
    folder_changed = Signal()

    def __init__(self, settings: QSettings, parent: QObject) -> None:
        super().__init__(parent)
        self._settings = settings

    def get(self, key: str, default: str = "") -> str:
        return str(self._settings.value(key, default))

    def set(self, key: str, value: str) -> None:
        if value != self.get(key):  # Each change makes the event loop wait for the disk.
            self._settings.setValue(key, value)

    @property
    def folder(self) -> Path:
        """Where runs and calibrations go."""
        documents = QStandardPaths.writableLocation(
            QStandardPaths.StandardLocation.DocumentsLocation
        )
        return Path(self.get("folder", str(Path(documents, "thzcam"))))

    @folder.setter
    def folder(self, folder: Path) -> None:
        self.set("folder", str(folder))
        self.folder_changed.emit()

    def save_layout(self, window: QWidget) -> None:
        self._settings.setValue("layout/window", window.saveGeometry())
        for splitter in window.findChildren(QSplitter):
            self._settings.setValue(f"layout/{splitter.objectName()}", splitter.saveState())

    def restore_layout(self, window: QWidget) -> None:
        window.restoreGeometry(self._state("window"))
        for splitter in window.findChildren(QSplitter):
            splitter.restoreState(self._state(splitter.objectName()))

    def _state(self, name: str) -> QByteArray:
        stored = self._settings.value(f"layout/{name}")
        return stored if isinstance(stored, QByteArray) else QByteArray()
