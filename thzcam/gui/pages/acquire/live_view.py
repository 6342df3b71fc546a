"""The live image with its verdict, and the choice of method."""

from PySide6.QtWidgets import QWidget

from thzcam.gui import advice
from thzcam.gui.backend.images import ImageChoices, LivePreview
from thzcam.gui.exporting import export_maps
from thzcam.gui.pages.acquire.live_image import LiveImage
from thzcam.gui.pages.image_fields import method_field, reference_field
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Label, button, form, row
from thzcam.gui.widgets.profile_plot import ProfilePlot
from thzcam.gui.widgets.result_view import ResultView
from thzcam.gui.widgets.verdict import VerdictCard
from thzcam.results.result import Result
from thzcam.workflows.jobs import Continuous, Exposure


class LiveView:
    """`maps`, `profile` and `verdict` are for the page to place."""

    def __init__(self, station: Station, theme: Theme, page: QWidget) -> None:
        self._station, self.image = station, LiveImage(station, page)
        self.maps = ResultView(theme, "Press Start, and the image forms as the readings arrive.")
        self.profile, self.method = ProfilePlot(theme, self.maps), method_field()
        self.outlook, self.reference = Label(wrap=True), reference_field()
        self.export = button("Export…", "Save a figure or the numbers (Ctrl+E)", self._export)
        self.review = button(
            "Review", "Open it in Review, to measure it or to see its film", self._review
        )
        self.verdict = VerdictCard(self.maps, self.outlook)
        self.verdict.body.addLayout(form({"Method": self.method, "Reference": self.reference}))
        self.verdict.body.addLayout(row(self.review, self.export))
        self.method.currentTextChanged.connect(self._choose)
        self.reference.changed.connect(self._choose)
        self.image.cleared.connect(lambda: self._show(None))
        self.image.previewed.connect(self._show_preview)
        self.image.finishing.connect(self._show_finishing)
        self.image.finished.connect(self._show)
        self.image.failed.connect(self._show_failure)
        self._show(None)

    def _choose(self) -> None:
        self.image.choose(ImageChoices(self.method.currentText(), reference=self.reference.value()))

    def _show(self, result: Result | None, final: bool = True) -> None:
        self.verdict.final = final
        self.maps.show_result(result)
        for each in (self.export, self.review):
            each.setEnabled(result is not None and final)
        if final:
            self.outlook.hide()

    def _show_preview(self, preview: LivePreview) -> None:
        self._show(preview.result, final=False)
        job = self.image.entry and self.image.entry.job
        if isinstance(job, Continuous):
            self.outlook.say("Following the latest readings.", "plain")
        elif isinstance(job, Exposure) and job.scene == "complex":
            self.outlook.say(
                "A preview ignores phase. Amplitude and phase come at the end.", "warning"
            )
        elif preview.still_improving:
            self.outlook.say("More masks still help.", "plain")
        else:
            self.outlook.say("More masks no longer help.", "good")

    def _show_finishing(self) -> None:
        self.export.setEnabled(False)
        self.outlook.say("Computing the final image…", "busy")

    def _show_failure(self, error: Exception) -> None:
        """Here, since the banner may hold the reason why the run ended."""
        self._show(None)
        self.outlook.say(advice.on_error(error), "bad")

    def _export(self) -> None:
        if entry := self.image.entry:
            export_maps(self._station, self.maps, entry.paths[0])

    def _review(self) -> None:
        if entry := self.image.entry:
            self._station.review_wanted.emit(entry.paths[-1:])
