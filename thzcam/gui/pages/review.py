"""Step 5: reconstruct stored runs again, and export them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent

from thzcam.errors import Error
from thzcam.gui import dialogs
from thzcam.gui.backend.images import ImageChoices, final_image, warm_up
from thzcam.gui.exporting import export
from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.pages.page import Page
from thzcam.gui.pages.review_choices import ReviewChoices
from thzcam.gui.pages.run_browser import RunBrowser
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import (
    Card,
    Label,
    Progress,
    button,
    column,
    holding,
    row,
    scrolling,
    split,
)
from thzcam.gui.widgets.result_view import ResultView
from thzcam.gui.widgets.verdict import Verdict
from thzcam.results.result import Result
from thzcam.storage.nexus import kind_of
from thzcam.workflows.catalogue import Listing, list_run


class ReviewPage(Page):
    resumption_wanted = Signal(Path)

    def __init__(self, station: Station, theme: Theme) -> None:
        super().__init__(station)
        self._listings, self._method, self._warm = list[Listing](), "", False
        self._imaging = LatestRequest(station, station.processes.review, "Reconstructing")
        self.browser, self.choices = RunBrowser(station, theme), ReviewChoices()
        self.maps = ResultView(theme, "Select a run, or drop a file on the window.")
        self._progress, self.failure, self.about = Progress(), Label(wrap=True), Label(wrap=True)
        self.verdict = Verdict(self._progress, self.failure)
        self.export = button(
            "Export…", "Save a figure or the numbers (Ctrl+E)", self._export, "primary"
        )
        self.resume = button("Resume", "Take the rest of this run", self._resume)
        self.verdict.body.addWidget(self.export)
        about = Card("About the run", scrolling(self.about, None), beside=(None, self.resume))
        left = holding(column(self.browser, self.choices))
        images = split("review images", {self.maps: (700, 1), self.verdict: (290, 0)})
        details = split("review details", {self.maps.profile_card: (700, 1), about: (290, 0)})
        right = split("review right", {images: (430, 2), details: (200, 1)}, stacked=True)
        self.setLayout(row(split("review", {left: (340, 0), right: (1000, 1)})))
        self.browser.chosen.connect(self._choose)
        self.choices.changed.connect(self._reconstruct)
        self._poll = QTimer(self, interval=200)
        self._poll.timeout.connect(self._show_progress)
        self._choose([])

    def showEvent(self, event: QShowEvent) -> None:
        self.browser.look(self.browser.folder)
        if not self._warm:
            self._warm = True
            self.station.compute(self.station.processes.review, warm_up)

    def refresh(self) -> None:
        self.resume.setVisible(len(self._listings) == 1 and bool(self._listings[0].unfinished))
        self.resume.setEnabled(self.station.ready)
        if self.isVisible() and self.station.ready:
            self.browser.look(self.browser.folder)

    def ask_for_run(self) -> None:
        if path := dialogs.file_to_open(self, "Open a run", self.browser.folder, "Run (*.h5)"):
            self.open([path])

    def open(self, paths: Sequence[Path]) -> None:
        """Show runs, browse a folder, or use a calibration."""
        self.wanted.emit(self)
        if paths[0].is_dir():
            self.browser.look(paths[0])
        elif kind_of(paths[0]) == "calibration":
            self.choices.use_calibration(paths[0])
        else:
            try:
                self._choose([list_run(path) for path in paths])
            except Error as error:
                self.station.failed.emit(error)
            else:
                self.browser.look(paths[0].parent, select=paths)

    def _choose(self, listings: list[Listing]) -> None:
        if listings and listings == self._listings:
            return
        self._listings = listings
        self._show(None)
        self.about.setText("\n\n".join(map(_about, listings)))
        self.resume.setVisible(len(listings) == 1 and bool(listings[0].unfinished))
        if listings:
            self.choices.centre_focus(listings[0].standoffs_mm[0])
        self._imaging.cancel()
        self._reconstruct()

    def _reconstruct(self) -> None:
        choices = self.choices.chosen()
        if paths := [path for listing in self._listings for path in listing.paths]:
            self._imaging.ask(
                partial(final_image, paths, choices),
                partial(self._show_image, choices),
                self._show_failure,
                let_finish=choices.method == self._method,  # So a dragged slider shows something.
            )
            self._poll.start()
        self._method = choices.method
        self.export.setEnabled(False)
        self._show_progress()

    def _show_progress(self) -> None:
        self._progress.show_steps(*self._imaging.progress)
        self._progress.setVisible(self._imaging.busy)
        if not self._imaging.busy:
            self._poll.stop()

    def _show_image(self, choices: ImageChoices, result: Result) -> None:
        self._show(result)
        if choices.standoff_mm is None and not self._imaging.busy:
            self.choices.centre_focus(result.optics.standoff_mm)

    def _show_failure(self, error: Exception) -> None:
        self._show(None)
        self.failure.say(str(error), "bad")

    def _show(self, result: Result | None) -> None:
        self.maps.show_result(result)
        self.verdict.show_result(result)
        self.export.setEnabled(result is not None and not self._imaging.busy)
        self.failure.hide()

    def _export(self) -> None:
        if result := self.maps.result:
            export(self, self.station, result, self._listings[0].paths[0])

    def _resume(self) -> None:
        self.resumption_wanted.emit(self._listings[0].unfinished)


def _about(listing: Listing) -> str:
    standoffs = "; ".join(f"{mm:.2f}" for mm in listing.standoffs_mm)
    facts = f"{listing.started:%Y-%m-%d %H:%M}, at {standoffs} mm"
    lines = (listing.sample[:300], listing.notes[:3000], facts, *(p.name for p in listing.paths))
    return "\n".join(filter(None, lines))
