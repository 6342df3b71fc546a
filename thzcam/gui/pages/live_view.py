"""The live image with its verdict, and the choice of method."""

from PySide6.QtWidgets import QWidget

from thzcam.gui.backend.images import ImageChoices, LivePreview
from thzcam.gui.exporting import export
from thzcam.gui.live_image import LiveImage
from thzcam.gui.pages.image_fields import index_field, method_field
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Label, button, form
from thzcam.gui.widgets.result_view import ResultView
from thzcam.gui.widgets.verdict import Verdict
from thzcam.results.result import Result
from thzcam.workflows.jobs import Continuous, Exposure


class LiveView:
    """`maps` and `verdict` are for the page to place."""

    def __init__(self, station: Station, theme: Theme, page: QWidget) -> None:
        self._station, self._page = station, page
        self.image = LiveImage(station, page)
        self.maps = ResultView(
            theme, "Press Start, and the image forms here as the readings arrive."
        )
        self.method, self.index = method_field(), index_field()
        self.outlook = Label(wrap=True)
        self.export = button("Export…", "Save a figure or the numbers (Ctrl+E)", self._export)
        self.verdict = Verdict(self.outlook)
        self.verdict.body.addLayout(form({"Method": self.method, "Refr. index": self.index}))
        self.verdict.body.addWidget(self.export)
        self.method.currentTextChanged.connect(self._choose)
        self.index.valueChanged.connect(self._choose)
        self.image.cleared.connect(lambda: self._show(None))
        self.image.previewed.connect(self._show_preview)
        self.image.finishing.connect(self._show_finishing)
        self.image.finished.connect(self._show)
        self.image.failed.connect(self._show_failure)
        self._show(None)

    def _choose(self) -> None:
        index = self.index.number_or_none()
        self.image.choose(ImageChoices(self.method.currentText(), refractive_index=index))

    def _show(self, result: Result | None) -> None:
        self.maps.show_result(result)
        self.verdict.show_result(result)
        self.export.setEnabled(result is not None)
        self.outlook.hide()

    def _show_preview(self, preview: LivePreview) -> None:
        self.maps.show_result(preview.result)
        self.verdict.show_result(preview.result, final=False)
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
        self.outlook.say(str(error), "bad")

    def _export(self) -> None:
        station, result, entry = self._station, self.maps.result, self.image.entry
        if result and entry:
            export(self._page, station, result, entry.paths[0])
