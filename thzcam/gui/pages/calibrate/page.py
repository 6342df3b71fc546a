"""Step 3: measure the empty beam and the target, see the fit, accept it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from thzcam.acquisition.bench_editing import adopt_calibration
from thzcam.acquisition.masks.planning import DEFAULT_COUNT
from thzcam.acquisition.masks.references import total_masks
from thzcam.gui import advice, wording
from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.fits import FitReport, draw_target, fit_bench, save_fit
from thzcam.gui.backend.server import Status
from thzcam.gui.exporting import save_as
from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.pages.base import StepPage
from thzcam.gui.pages.calibrate.fit_view import FitView
from thzcam.gui.station import Reaction, Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, Progress, button, form, row, scrolling, split
from thzcam.gui.widgets.numbers import NumberBox
from thzcam.gui.widgets.thumbnail import Thumbnail
from thzcam.optics.limits import MAX_MASKS
from thzcam.optics.target import standard_target

_MEASURING = "Measuring"
_TAKE_OUT = "Take everything out of the holder. Without this step the beam counts as a Gaussian."
_PUT_IN = "Cut it from foil and mount it where the sample goes, this way up."
_ACCEPT = "The bench file will name the calibration, so it stays in force."


class CalibratePage(StepPage):
    def __init__(self, station: Station, theme: Theme) -> None:
        super().__init__(station)
        self._fitting = LatestRequest(station, station.processes.live, "Fitting")
        self._acceptable: FitReport | None = None
        self._empty_run: Path | None = None
        self.empty = button(
            "Measure the empty beam", "Its ripples are then part of the fit", self._measure_empty
        )
        self._target = Thumbnail(theme, "White is cut out", "The standard target")
        self._advice = Label(_PUT_IN, "muted", wrap=True)
        self.drawing = button("Drawing…", "Save the target, to scale", self._save_drawing)
        self.count = NumberBox(
            DEFAULT_COUNT, (1, MAX_MASKS), "The number of coding masks", step=100
        )
        self.count.valueChanged.connect(self.refresh)
        self._duration, self._progress = Label(look="muted"), Progress()
        self.measure = button(
            "Measure and fit", "Take a run of the target", self._measure, "primary"
        )
        self.accept = button("Accept", _ACCEPT, self._accept, "primary")
        self.outcome, self.have_empty, self.fit = Label(wrap=True), Label(), FitView(theme)
        steps = scrolling(
            Card("", form({"Masks": self.count, "Each takes": self._duration}), self._progress),
            Card(
                "1  The empty beam",
                Label(_TAKE_OUT, "muted", wrap=True),
                self.empty,
                beside=(None, self.have_empty),
            ),
            Card("2  The target", self._advice, self._target, row(self.drawing, self.measure)),
            Card(
                "3  Check the fit and accept it",
                self.outcome,
                self.accept,
            ),
        )
        self.setLayout(row(split("calibrate", {steps: (300, 0), self.fit: (1000, 1)})))
        self.outcome.hide()
        station.reported.connect(self._show_progress)
        station.opening.connect(self._forget)

    def refresh(self) -> None:
        overview, ready = self.station.overview, self.station.ready and not self._fitting.busy
        for each in (self.empty, self.measure):
            each.setEnabled(ready)
        self.have_empty.say(*(("measured", "good") if self._empty_run else ("not yet", "plain")))
        self.accept.setEnabled(ready and self._acceptable is not None)
        self.drawing.setEnabled(overview is not None)
        if self.station.activity != _MEASURING:
            self._progress.show_steps(0, 0 if self._fitting.busy else 1)
        if overview:
            optics, count = overview.optics, int(self.count.value())
            self._duration.setText(wording.duration(total_masks(count) * overview.mask_s))
            self._advice.setText(
                "The simulator puts it in by itself." if overview.simulated else _PUT_IN
            )
            down_mm, across_mm = (
                (np.arange(side) + 0.5 - side / 2) * optics.pixel_mm for side in optics.shape
            )
            self._target.draw(standard_target(optics, down_mm[:, None], across_mm))

    def _save_drawing(self) -> None:
        if overview := self.station.overview:
            kinds, draw = (
                ("Drawing (*.pdf)", "Drawing (*.svg)"),
                partial(draw_target, overview.optics),
            )
            save_as(self, self.station, Path("target.pdf"), kinds, draw)

    def _measure_empty(self) -> None:
        def measured(path: Path) -> None:
            self._empty_run = path
            self._tell("Now put in the target.", "plain")

        self._forget()
        self._take(Desk.measure_empty_beam, measured)

    def _measure(self) -> None:
        self._withdraw()
        self._take(Desk.measure_target, self._fit)

    def _take(self, task: Callable[..., object], then: Reaction) -> None:
        self.fit.show_report(None)
        folder, count = self.station.preferences.folder, int(self.count.number())
        self.station.work(_MEASURING, partial(task, folder=folder, count=count), then)

    def _show_progress(self, status: Status) -> None:
        if self.station.activity == _MEASURING:
            self._progress.show_steps(*status.progress)

    def _fit(self, paths: list[Path]) -> None:
        self._fitting.ask(partial(fit_bench, paths, self._empty_run), self._show_fit, self._fail)
        self._tell("Fitting…", "busy")

    def _show_fit(self, report: FitReport) -> None:
        self.fit.show_report(report)
        self._acceptable = report if report.determined else None
        self._tell("" if report.determined else "The fit failed. See why on the right.", "bad")

    def _fail(self, error: Exception) -> None:
        self._tell(advice.on_error(error), "bad")

    def _accept(self) -> None:
        def adopt(calibration: Path) -> None:
            station.compute(
                files, partial(adopt_calibration, source, calibration), in_force, failed
            )

        def in_force(bench: Path) -> None:
            station.open(str(bench))
            self._tell(f"In force, and named in {bench.name}. Take the target out.", "good")

        def failed(error: Exception) -> None:
            self._acceptable = report
            self._fail(error)

        station, files, source = self.station, self.station.processes.files, self.station.source
        report, self._acceptable = self._acceptable, None
        if report:
            station.compute(
                files, partial(save_fit, report, station.preferences.folder), adopt, failed
            )
            self._tell("Saving…", "busy")

    def _forget(self) -> None:
        """The empty beam and a fit are of the bench that they were measured on."""
        self._empty_run = None
        self._withdraw()

    def _withdraw(self) -> None:
        self._fitting.cancel()
        self._acceptable = None
        self.outcome.hide()

    def _tell(self, text: str, tone: str) -> None:
        self.outcome.say(text, tone)
        self.refresh()
