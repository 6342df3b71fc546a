"""The runs in a folder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Signal

from thzcam.gui import dialogs, wording
from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, button, plain_tip
from thzcam.gui.widgets.table import Cell, TextTable
from thzcam.workflows.catalogue import Listing, list_runs


class RunBrowser(Card):
    chosen = Signal(list)  # Of `Listing`.

    def __init__(self, station: Station, theme: Theme) -> None:
        self._station, self._listings, self._filling = station, list[Listing](), False
        self.folder = station.preferences.folder
        self._looking = LatestRequest(station, station.processes.files)
        self._where = Label(look="muted").yielding()
        self.table = TextTable(theme, ("Sample", "Started", "Readings"), 0)
        self.table.setToolTip("Select several runs of one sample to solve them together")
        self.browse = button("Folder…", "Look at another folder", self._ask_for_folder)
        super().__init__("Runs", self.table, beside=(self._where, self.browse))
        self.head.setStretch(1, 1)
        self.table.selectionModel().selectionChanged.connect(self._announce)
        station.preferences.folder_changed.connect(lambda: self.look(station.preferences.folder))

    def look(self, folder: Path, select: Sequence[Path] = ()) -> None:
        self.folder = folder
        self._where.setText(folder.name)
        self._where.setToolTip(plain_tip(str(folder)))
        if folder.is_dir():
            self._looking.ask(partial(list_runs, folder), partial(self._fill, select=select))
        else:
            self._looking.cancel()
            self._fill([], ())

    def _selected(self) -> list[Listing]:
        return [self._listings[row] for row in self.table.selected_rows()]

    def _ask_for_folder(self) -> None:
        if folder := dialogs.folder(self, "Folder of runs", self.folder):
            self.look(folder)

    def _fill(self, listings: list[Listing], select: Sequence[Path]) -> None:
        before = self._selected()
        wanted = {*select} or {path for listing in before for path in listing.paths}
        self._filling, self._listings = True, listings
        self.table.fill([_row(listing) for listing in listings])
        selection, model = QItemSelection(), self.table.model()
        for row, listing in enumerate(listings):
            if wanted.intersection(listing.paths):
                selection.select(model.index(row, 0), model.index(row, model.columnCount() - 1))
                self.table.scrollTo(model.index(row, 0))
        self.table.selectionModel().select(
            selection, QItemSelectionModel.SelectionFlag.ClearAndSelect
        )
        self._filling = False
        if self._selected() not in (before, []):
            self._announce()

    def _announce(self) -> None:
        if not self._filling:
            self.chosen.emit(self._selected())


def _row(listing: Listing) -> tuple[Cell, ...]:
    runs = f" in {len(listing.paths)} runs" if len(listing.paths) > 1 else ""
    readings = (
        (f"{listing.taken}, unfinished", "warning")
        if listing.unfinished
        else f"{listing.taken}{runs}"
    )
    return (
        listing.sample or listing.paths[0].stem,
        (wording.moment(listing.started), "muted"),
        readings,
    )
