"""The runs in a folder, each with a thumbnail."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QItemSelection, QItemSelectionModel, QSize, Qt, Signal
from PySide6.QtGui import QImage, QPixmap

from thzcam.gui import dialogs, wording
from thzcam.gui.backend.images import small_image
from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, button, plain_tip
from thzcam.gui.widgets.table import Cell, TextTable
from thzcam.workflows.catalogue import Listing, list_runs

_THUMBNAIL_PX = 36


class RunBrowser(Card):
    chosen = Signal(list)  # Of `Listing`.

    def __init__(self, station: Station, theme: Theme) -> None:
        self._station, self._listings, self._filling = station, list[Listing](), False
        self.folder = station.preferences.folder
        self._looking = LatestRequest(station, station.processes.files)
        self._drawing = LatestRequest(station, station.processes.review)
        self.thumbnails: dict[Listing, QPixmap] = {}
        self._blank = QPixmap(_THUMBNAIL_PX, _THUMBNAIL_PX)
        self._blank.fill(Qt.GlobalColor.transparent)
        self._where = Label(look="muted").yielding()
        self.table = TextTable(theme, ("Sample", "Started", "Readings"), 0)
        self.table.setToolTip("Select runs of one sample to solve them together, or two to compare")
        self.table.verticalHeader().setDefaultSectionSize(_THUMBNAIL_PX + 6)
        self.table.setIconSize(QSize(_THUMBNAIL_PX, _THUMBNAIL_PX))
        self.browse = button("Folder…", "Look at another folder", self._ask_for_folder)
        super().__init__("Runs", self.table, beside=(self._where, self.browse))
        self.head.setStretch(1, 1)
        self.table.selectionModel().selectionChanged.connect(self._announce)
        self.table.verticalScrollBar().valueChanged.connect(self._draw_next)
        station.computing_changed.connect(self._draw_next)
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
        self._draw_next()
        if self._selected() not in (before, []):
            self._announce()

    def _draw_next(self) -> None:
        """One thumbnail at a time, of the rows in view, and only while nothing else is wanted."""
        station, rows = self._station, self.table.visible_rows()
        for row in rows:
            self.table.show_icon(row, self.thumbnails.get(self._listings[row], self._blank))
        lacking = [
            self._listings[row] for row in rows if self._listings[row] not in self.thumbnails
        ]
        if station.computing or station.activity or not (lacking and self.isVisible()):
            self._drawing.cancel()
        elif not self._drawing.busy:
            keep = partial(self._keep_thumbnail, lacking[0])
            self._drawing.ask(partial(small_image, lacking[0].frames[0]), keep, keep)

    def _keep_thumbnail(self, listing: Listing, colours: NDArray[np.uint8] | Exception) -> None:
        """A run that gives no image says why once it is selected."""
        self.thumbnails[listing] = self._blank
        if not isinstance(colours, Exception):
            height, width, _ = colours.shape
            picture = QImage(
                colours.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888
            )
            self.thumbnails[listing] = QPixmap.fromImage(picture.copy())
        self._draw_next()

    def _announce(self) -> None:
        if not self._filling:
            self.chosen.emit(self._selected())


def _row(listing: Listing) -> tuple[Cell, ...]:
    readings: Cell = f"{listing.taken}"
    if listing.unfinished:
        readings = f"{listing.taken}, unfinished", "warning"
    elif listing.kind == "recording":
        readings = f"{listing.taken}, film"
    elif listing.kind == "time-lapse":
        readings = wording.counted(len(listing.frames), "frame")
    elif listing.kind == "scan":
        readings = f"{listing.taken} in {len(listing.paths)} runs"
    return (
        listing.sample or listing.paths[0].stem,
        (wording.moment(listing.started), "muted"),
        readings,
    )
