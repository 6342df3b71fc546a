"""The bench file, to read and to change: its common settings in a form, beside its text."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtGui import QColor, QFontDatabase, QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from thzcam.acquisition.bench_editing import (
    bench_text,
    line_of_error,
    save_bench,
    settings_of,
    with_setting,
)
from thzcam.acquisition.template import TEMPLATE
from thzcam.errors import InputError
from thzcam.gui import dialogs
from thzcam.gui.pages.connect.bench_fields import BENCH_ROWS
from thzcam.gui.station import SIMULATOR, Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, button, plain_tip, row, scrolling
from thzcam.gui.widgets.value_form import ValueForm

_KIND = "Bench file (*.toml)"


class BenchEditor(Card):
    def __init__(self, station: Station, theme: Theme) -> None:
        self._station, self._theme, self._file = station, theme, Path()
        self._complaint = ""  # About the text as it is.
        self.form = ValueForm(BENCH_ROWS)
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
        (settings := scrolling(self.form)).setFixedWidth(250)
        super().__init__("Bench file", row(settings, self.text), buttons, beside=[self._source])
        self.head.setStretch(1, 1)
        self.text.modificationChanged.connect(self._refresh)
        station.changed.connect(self._refresh)
        station.opening.connect(self._fetch)
        station.failed.connect(lambda error: None if station.overview else self._complain(error))
        theme.changed.connect(lambda: self._mark() if self.text.extraSelections() else None)
        self.text.textChanged.connect(self._follow_text)
        self.form.edited.connect(self._change)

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

    def _change(self, key: tuple[str, str], value: object) -> None:
        """Through a cursor, so that it can be undone."""
        bar, cursor = self.text.verticalScrollBar(), QTextCursor(self.text.document())
        scrolled = bar.value()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(with_setting(self.text.toPlainText(), *key, value))
        self.text.moveCursor(QTextCursor.MoveOperation.Start)
        bar.setValue(scrolled)

    def _follow_text(self) -> None:
        if (settings := settings_of(self.text.toPlainText())) is not None:
            self.form.show_values(settings)
        self.form.setEnabled(settings is not None)
        self.text.setExtraSelections([])

    def _complain(self, error: Exception) -> None:
        about_text = isinstance(error, InputError)
        self._complaint = str(error).removeprefix(f"{self._file}: ") if about_text else ""
        self._mark()

    def _mark(self) -> None:
        if line := line_of_error(self.text.toPlainText(), self._complaint):
            mark: Any = QTextEdit.ExtraSelection()
            mark.cursor = QTextCursor(self.text.document().findBlockByNumber(line - 1))
            mark.format.setBackground(QColor(self._theme.colours.bad_soft))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            self.text.setTextCursor(mark.cursor)
            self.text.setExtraSelections([mark])

    def _fetch(self, source: str) -> None:
        self._complaint = ""
        if not self.text.document().isModified():
            self._file = Path(source)
            self._station.compute(
                self._station.processes.files,
                partial(bench_text, source),
                partial(self._show, source),
                lambda error: self._show(source, ""),  # Connecting says what is wrong.
            )

    def _start_new(self) -> None:
        if self.may_discard():
            self._complaint = ""
            self._show("", TEMPLATE)
            self.text.document().setModified(True)

    def _show(self, source: str, text: str) -> None:
        self._file = Path(source)
        self._source.setText(self._file.name or "not saved yet")
        self._source.setToolTip(plain_tip(source))
        self.text.setPlainText(text)
        self._mark()  # The complaint may have come before the text.

    def _save(self) -> None:
        def saved(reply: None) -> None:
            self.text.document().setModified(False)
            self._station.open(str(path))

        def refused(error: Exception) -> None:
            self._station.failed.emit(error)
            self._complain(error)

        chosen = (
            (self._file, True)
            if self._file.is_file()
            else dialogs.file_to_save(self, "Save the bench", Path("bench.toml"), _KIND)
        )
        if chosen:
            path, saving = chosen[0], partial(save_bench, self.text.toPlainText(), *chosen)
            self._station.compute(self._station.processes.files, saving, saved, refused)

    def _refresh(self) -> None:
        idle = not self._station.activity
        for each in (self.open_file, self.new, self.simulator):
            each.setEnabled(idle)
        self.save.setEnabled(idle and self.text.document().isModified())
