"""Step 5: reconstruct stored runs again, measure or compare them, and export."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget

from thzcam.errors import InputError
from thzcam.gui import advice, dialogs, wording
from thzcam.gui.backend.films import film
from thzcam.gui.backend.images import ImageChoices, compare_runs, final_image, warm_up
from thzcam.gui.backend.listings import identify
from thzcam.gui.exporting import export_maps
from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.pages.base import StepPage
from thzcam.gui.pages.review.comparison_card import ComparisonCard
from thzcam.gui.pages.review.film_bar import FilmBar
from thzcam.gui.pages.review.measure_card import MeasureCard
from thzcam.gui.pages.review.review_choices import FILM_KINDS, ReviewChoices
from thzcam.gui.pages.review.run_browser import RunBrowser
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets import basics
from thzcam.gui.widgets.basics import Card, Label, Progress, button, row, split
from thzcam.gui.widgets.result_view import ResultView
from thzcam.gui.widgets.verdict import VerdictCard
from thzcam.results.comparing.comparison import Comparison
from thzcam.results.result import Result
from thzcam.results.series.series import Series
from thzcam.workflows.catalogue import Listing

_TOO_MANY = "Select two samples to compare them, or runs of one sample to solve them together."
_NOT_ALONE = "Select a time-lapse or a recording by itself."


class ReviewPage(StepPage):
    resumption_wanted = Signal(Path)

    def __init__(self, station: Station, theme: Theme) -> None:
        super().__init__(station)
        self._listings, self._method, self._warm = list[Listing](), "", False
        self._imaging = LatestRequest(station, station.processes.review, "Reconstructing")
        self.browser, self.choices = RunBrowser(station, theme), ReviewChoices()
        self.maps = maps = ResultView(theme, "Select a run, or drop a file on the window.")
        self.film = FilmBar(maps)
        self.measuring, self.comparing = (
            MeasureCard(station, theme, maps, self.film),
            ComparisonCard(theme, maps),
        )
        self._below = QStackedWidget()
        for card in (self.measuring, self.comparing):
            self._below.addWidget(card)
        self._progress, self.failure, self.about = Progress(), Label(wrap=True), Label(wrap=True)
        self.verdict = VerdictCard(maps, self._progress, self.failure)
        self.export = button(
            "Export…", "Save a report or the numbers (Ctrl+E)", self._export, "primary"
        )
        self.resume = button(
            "Resume", "Take the rest of this run, scan or time-lapse", self._resume
        )
        self.verdict.body.addWidget(self.export)
        about = Card(
            "About the run", basics.scrolling(self.about, None), beside=(None, self.resume)
        )
        left = basics.holding(basics.column(self.browser, self.choices))
        images = split("review images", {maps: (700, 1), self.verdict: (290, 0)})
        details = split("review details", {self._below: (700, 1), about: (290, 0)})
        right = split("review right", {images: (410, 2), details: (220, 1)}, stacked=True)
        self.setLayout(row(split("review", {left: (340, 0), right: (1000, 1)})))
        self.browser.chosen.connect(self._choose)
        self.choices.changed.connect(self._reconstruct)
        self.measuring.marked_open.connect(
            lambda area: self.choices.reference.use(area, "the open area")
        )
        station.review_wanted.connect(self.open)
        station.computing_changed.connect(self._allow_export)
        self._poll = QTimer(self, interval=200)
        self._poll.timeout.connect(self._show_progress)
        self._choose([])

    def showEvent(self, event: QShowEvent) -> None:
        if not self._warm:
            self._warm = True
            self.station.compute(self.station.processes.review, warm_up)
        self.browser.look(self.browser.folder)

    def refresh(self) -> None:
        self.resume.setEnabled(self.station.ready)
        if self.isVisible() and self.station.ready:
            self.browser.look(self.browser.folder)

    def ask_for_run(self) -> None:
        if path := dialogs.file_to_open(self, "Open a run", self.browser.folder, "Run (*.h5)"):
            self.open([path])

    def open(self, paths: Sequence[Path]) -> None:
        """Show runs, browse a folder, or use a calibration."""

        def take(found: list[Listing] | None) -> None:
            if found is None:
                self.choices.calibration.use(paths[0], paths[0].name)
            else:
                self._choose(found)
                self.browser.look(paths[0].parent, select=paths)

        self.wanted.emit(self)
        if paths[0].is_dir():
            self.browser.look(paths[0])
        else:
            self.station.compute(self.station.processes.files, partial(identify, paths), take)

    def _choose(self, listings: list[Listing]) -> None:
        listings = sorted(listings, key=lambda listing: listing.started)
        if listings and listings == self._listings:
            return
        self._listings = listings
        self._imaging.cancel()
        self._show(None)
        self.about.setText("\n\n".join(map(_about, listings)))
        self.resume.setVisible(len(listings) == 1 and bool(listings[0].unfinished))
        self.choices.start_on(listings)
        self._reconstruct()

    def _reconstruct(self) -> None:
        choices, groups = self.choices.chosen(), [listing.paths for listing in self._listings]
        # A dragged slider lets each image finish, so that something is seen on the way.
        ask = partial(self._imaging.ask, let_finish=choices.method == self._method)
        if any(listing.kind in FILM_KINDS for listing in self._listings):
            every = int(self.choices.every.value()) or None
            if len(groups) > 1:
                self._show_failure(InputError(_NOT_ALONE))
            else:
                self._imaging.ask(
                    partial(film, groups[0], every, choices), self._show, self._show_failure
                )
        elif (good := self.choices.good_one()) is not None:
            work = partial(compare_runs, groups[good], groups[1 - good], choices)
            ask(work, self._show, self._show_failure)
        elif len(groups) > 2 and len({listing.sample for listing in self._listings}) > 1:
            self._show_failure(InputError(_TOO_MANY))
        elif paths := [path for group in groups for path in group]:
            ask(
                partial(final_image, paths, choices),
                partial(self._show_image, choices),
                self._show_failure,
            )
        self._method = choices.method
        self._poll.start()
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
        self.failure.say(advice.on_error(error), "bad")

    def _show(self, shown: Result | Comparison | Series | None) -> None:
        self.film.load(shown if isinstance(shown, Series) else None)
        if isinstance(shown, Comparison):
            self.maps.show_comparison(shown)
        elif not isinstance(shown, Series):
            self.maps.show_result(shown)
        self._below.setCurrentWidget(self.comparing if self.maps.comparison else self.measuring)
        self.failure.hide()
        self._allow_export()

    def _allow_export(self) -> None:
        shown = self.maps.comparison or (self.maps.result and not self.measuring.busy)
        self.export.setEnabled(bool(shown) and not self._imaging.busy)

    def _export(self) -> None:
        run = self._listings[-1].paths[0]
        export_maps(self.station, self.maps, run, self.measuring.kept(), self.film.series)

    def _resume(self) -> None:
        self.resumption_wanted.emit(self._listings[0].unfinished)


def _about(listing: Listing) -> str:
    standoffs = "; ".join(f"{mm:.2f}" for mm in listing.standoffs_mm)
    facts = f"{listing.started:%Y-%m-%d %H:%M}, at {standoffs} mm"
    missed = f"{wording.counted(listing.missed_slots, 'slot')} missed" * bool(listing.missed_slots)
    names = [path.name for path in listing.paths]
    files = names if len(names) <= 4 else [f"{names[0]} to {names[-1]}"]
    lines = (listing.sample[:300], listing.notes[:3000], facts, missed, *files)
    return "\n".join(filter(None, lines))
