"""The questions that the window asks. Each gives None, or False, if it is cancelled."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget


def file_to_open(parent: QWidget, title: str, start: Path, kinds: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, str(start), f"{kinds};;All files (*)")
    return Path(name) if name else None


def file_to_save(parent: QWidget, title: str, start: Path, *kinds: str) -> tuple[Path, bool] | None:
    """The file, and whether the operator agreed to replace it. A kind reads "Figure (*.png)"."""
    name, kind = QFileDialog.getSaveFileName(parent, title, str(start), ";;".join(kinds))
    if not name:
        return None
    if not (path := Path(name)).suffix:
        return path.with_suffix(kind.rpartition("*")[2].rstrip(")")), False
    return path, path.exists()


def folder(parent: QWidget, title: str, start: Path) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(name) if name else None


def confirm(parent: QWidget, title: str, question: str) -> bool:
    yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
    return QMessageBox.question(parent, title, question, yes | no, no) == yes
