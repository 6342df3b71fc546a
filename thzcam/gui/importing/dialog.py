"""`ImportDialog`: the files, the bench and the options, with a preview after each change."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from thzcam.errors import Error, InputError
from thzcam.gui import advice, dialogs
from thzcam.gui.backend.imports import ImportSummary, import_into, summarise
from thzcam.gui.importing.option_fields import OPTION_ROWS
from thzcam.gui.importing.preview_card import PreviewCard
from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.pages.connect.bench_fields import OPTICS_ROWS
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import GAP, Card, Choice, button, column, form, row, scrolling
from thzcam.gui.widgets.value_form import ValueForm
from thzcam.optics.model import Optics
from thzcam.storage.importing import MASK_SUFFIXES, READING_SUFFIXES, RECIPES

_TYPING_MS = 300


class ImportDialog(QDialog):
    def __init__(self, station: Station, theme: Theme, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import readings")
        self._station, self._reading = station, LatestRequest(station, station.processes.files)
        self._optics: dict[Any, Any] = {}
        self._options: dict[Any, Any] = {}
        self.readings, self.sample = QLineEdit(), QLineEdit(maxLength=200)
        self.masks = Choice(RECIPES, "A recipe, a file, or a folder of pictures")
        self.masks.setEditable(True)
        self.masks.setEditText("")
        self.optics, self.options = ValueForm(OPTICS_ROWS), ValueForm(OPTION_ROWS)
        self.preview = PreviewCard(theme)
        self.confirm = button("Import", "Save it as a run, and open that", self._import, "primary")
        mask_buttons = row(
            button("File…", "The masks are in one file", self._ask_for_masks),
            button("Folder…", "Each mask is a picture", self._ask_for_folder),
        )
        browse = button("File…", "Choose the readings", self.ask_for_readings)
        files = form(
            {
                "Readings": row(self.readings, browse),
                "Masks": self.masks,
                "": mask_buttons,
                "Sample": self.sample,
            }
        )
        left = column(Card("Files", files), Card("Their bench", self.optics))
        cards = row(
            left, Card("Options, where there is doubt", scrolling(self.options)), self.preview
        )
        for place, share in enumerate((30, 26, 50)):
            cards.setStretch(place, share)
        buttons = row(None, button("Close", "Import nothing", self.reject), self.confirm)
        self.setLayout(layout := column(cards, buttons))
        layout.setContentsMargins(GAP, GAP, GAP, GAP)
        self.confirm.setDefault(True)
        self.resize(1150, 600)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._pause.timeout.connect(self._read)
        for changed in (self.readings.textChanged, self.masks.currentTextChanged):
            changed.connect(self._read_soon)
        self.optics.edited.connect(partial(self._set, self._optics))
        self.options.edited.connect(partial(self._set, self._options))
        self.preview.answered.connect(self._answer)

    def begin(self, readings: Path | None = None) -> None:
        """The first time, the bench's values are those of the one that is connected."""
        if not self._optics and (overview := self._station.overview):
            keys = (each.key for each in OPTICS_ROWS.values())
            self._optics |= {key: getattr(overview.optics, key[1]) for key in keys}
            self.optics.show_values(self._optics)
        if readings:
            self.readings.setText(str(readings))
            self.sample.setText(readings.stem)
        self._read_soon()
        self.show()
        self.raise_()

    def ask_for_readings(self) -> None:
        if path := self._ask_for_file("Readings", READING_SUFFIXES):
            self.begin(path)

    def _ask_for_masks(self) -> None:
        if path := self._ask_for_file("Masks", MASK_SUFFIXES):
            self.masks.setEditText(str(path))

    def _ask_for_folder(self) -> None:
        if folder := dialogs.folder(self, "Masks", Path(self.readings.text()).parent):
            self.masks.setEditText(str(folder))

    def _ask_for_file(self, what: str, suffixes: Collection[str]) -> Path | None:
        kinds = f"{what} ({' '.join(f'*{suffix}' for suffix in suffixes)})"
        return dialogs.file_to_open(self, what, Path(self.readings.text()).parent, kinds)

    def _answer(self, option: str, value: object) -> None:
        if option == "masks":
            self.masks.setEditText(str(value))
        else:
            self._set(self._options, option, value)
            self.options.show_values(self._options)

    def _set(self, values: dict[Any, Any], key: Any, value: object) -> None:
        values[key] = value
        self._read_soon()

    def _request(self) -> tuple[str, str, Optics, dict[str, Any]]:
        files = self.readings.text().strip(), self.masks.currentText().strip()
        if not all(files):
            raise InputError("Choose the readings, and the masks that they were taken under.")
        stated = {key: value for (_, key), value in self._optics.items() if value is not None}
        options = {key: value for key, value in self._options.items() if value is not None}
        return *files, Optics.from_settings(stated), options

    def _read_soon(self) -> None:
        self._reading.cancel()
        self.confirm.setEnabled(False)
        self._pause.start()

    def _read(self) -> None:
        try:
            self._reading.ask(partial(summarise, *self._request()), self._show, self._fail)
            self.preview.message.say("Reading…", "busy")
        except Error as error:
            self._fail(error)

    def _show(self, summary: ImportSummary) -> None:
        self.preview.show_summary(summary)
        self.confirm.setEnabled(summary.error is None)

    def _fail(self, error: Exception) -> None:
        self._show(ImportSummary(InputError(advice.on_error(error))))

    def _import(self) -> None:
        def imported(path: Path) -> None:
            self.accept()
            station.review_wanted.emit([path])

        station = self._station
        work = partial(
            import_into, station.preferences.folder, self.sample.text(), *self._request()
        )
        self.confirm.setEnabled(False)
        station.errand("Importing", work, imported, self._fail)
