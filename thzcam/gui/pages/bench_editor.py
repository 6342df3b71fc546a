"""The text of the bench file, to read and to change."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit

from thzcam.acquisition.bench_editing import bench_text, save_bench
from thzcam.acquisition.template import TEMPLATE
from thzcam.gui import dialogs
from thzcam.gui.station import SIMULATOR, Station
from thzcam.gui.widgets.basics import Card, Label, button, plain_tip, row

_KIND = "Bench file (*.toml)"


class BenchEditor(Card):
    def __init__(self, station: Station) -> None:
        self._station, self._file = station, Path()
        self._source = Label(look="muted").yielding()
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.open_file = button("Open…", "Connect to another bench file", self.ask_for_bench)
        self.new = button("New", "Start from an example with real instruments", self._start_new)
        self.simulator = button(
            "Simulator", "Connect to the simulator", lambda: self.open(SIMULATOR)
        )
        self.save = button(
            "Save and connect",
            "Check the text, save it and connect",
            self._save,
            "primary",
            "Ctrl+S",
        )
        buttons = row(self.open_file, self.new, self.simulator, None, self.save)
        super().__init__("Bench file", self.text, buttons, beside=[self._source])
        self.head.setStretch(1, 1)
        self.text.modificationChanged.connect(self._refresh)
        station.changed.connect(self._refresh)
        station.opening.connect(self._fetch)

    def ask_for_bench(self) -> None:
        if path := dialogs.file_to_open(self, "Open a bench", self._file.parent, _KIND):
            self.open(str(path))

    def open(self, source: str) -> None:
        if self.may_discard():
            self._station.open(source)

    def may_discard(self) -> bool:
        question = "The changes to the bench file are not saved. Discard them?"
        if self.text.document().isModified() and not dialogs.confirm(self, "Bench file", question):
            return False
        self.text.document().setModified(False)
        return True

    def _fetch(self, source: str) -> None:
        if not self.text.document().isModified():
            self._station.compute(
                self._station.processes.files,
                partial(bench_text, source),
                partial(self._show, source),
                lambda error: self._show(source, ""),  # Connecting says what is wrong.
            )

    def _start_new(self) -> None:
        if self.may_discard():
            self._show("", TEMPLATE)
            self.text.document().setModified(True)

    def _show(self, source: str, text: str) -> None:
        self._file = Path(source)
        self._source.setText(self._file.name or "not saved yet")
        self._source.setToolTip(plain_tip(source))
        self.text.setPlainText(text)

    def _save(self) -> None:
        def saved(reply: None) -> None:
            self.text.document().setModified(False)
            self._station.open(str(path))

        chosen = (
            (self._file, True)
            if self._file.is_file()
            else dialogs.file_to_save(self, "Save the bench", Path("bench.toml"), _KIND)
        )
        if chosen:
            path, saving = chosen[0], partial(save_bench, self.text.toPlainText(), *chosen)
            self._station.compute(self._station.processes.files, saving, saved)

    def _refresh(self) -> None:
        idle = not self._station.activity
        for each in (self.open_file, self.new, self.simulator):
            each.setEnabled(idle)
        self.save.setEnabled(idle and self.text.document().isModified())
