"""Step 3: put in the target, measure, see the fit, accept it."""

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
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, Progress, button, form, row, scrolling, split
from thzcam.gui.widgets.numbers import NumberBox
from thzcam.gui.widgets.thumbnail import Thumbnail
from thzcam.optics.limits import MAX_MASKS
from thzcam.optics.target import standard_target

_MEASURING = "Measuring the target"
_PUT_IN = "Cut it from foil and mount it where the sample goes, this way up."
_ACCEPT = "The bench file will name the calibration, so it stays in force."


class CalibratePage(StepPage):
    def __init__(self, station: Station, theme: Theme) -> None:
        super().__init__(station)
        self._fitting = LatestRequest(station, station.processes.live, "Fitting")
        self._acceptable: FitReport | None = None
        self._target = Thumbnail(theme, "White is cut out", "The standard target")
        self._advice = Label(_PUT_IN, "muted", wrap=True)
        self.drawing = button("Save a drawing…", "The target, to scale", self._save_drawing)
        self.count = NumberBox(
            DEFAULT_COUNT, (1, MAX_MASKS), "The number of coding masks", step=100
        )
        self.count.valueChanged.connect(self.refresh)
        self._duration, self._progress = Label(look="muted"), Progress()
        self.measure = button(
            "Measure and fit", "Take a run of the target", self._measure, "primary"
        )
        self.accept = button("Accept", _ACCEPT, self._accept, "primary")
        self.outcome, self.fit = Label(wrap=True), FitView(theme)
        steps = scrolling(
            Card("1  Put in the target", self._advice, self._target, self.drawing),
            Card(
                "2  Measure",
                form({"Masks": self.count, "Duration": self._duration}),
                self.measure,
                self._progress,
            ),
            Card(
                "3  Check the fit and accept it",
                Label(_ACCEPT, "muted", wrap=True),
                self.outcome,
                self.accept,
            ),
            None,
        )
        self.setLayout(row(split("calibrate", {steps: (300, 0), self.fit: (1000, 1)})))
        self.outcome.hide()
        station.reported.connect(self._show_progress)
        station.opening.connect(self._withdraw)

    def refresh(self) -> None:
        overview, ready = self.station.overview, self.station.ready and not self._fitting.busy
        self.measure.setEnabled(ready)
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

    def _measure(self) -> None:
        self._withdraw()
        self.fit.show_report(None)
        folder, count = self.station.preferences.folder, int(self.count.number())
        task = partial(Desk.measure_target, folder=folder, count=count)
        self.station.work(_MEASURING, task, self._fit)

    def _show_progress(self, status: Status) -> None:
        if self.station.activity == _MEASURING:
            self._progress.show_steps(*status.progress)

    def _fit(self, paths: list[Path]) -> None:
        self._fitting.ask(partial(fit_bench, paths), self._show_fit, self._fail)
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

    def _withdraw(self) -> None:
        """A fit is for the bench that it was measured on."""
        self._fitting.cancel()
        self._acceptable = None
        self.outcome.hide()

    def _tell(self, text: str, tone: str) -> None:
        self.outcome.say(text, tone)
        self.refresh()
