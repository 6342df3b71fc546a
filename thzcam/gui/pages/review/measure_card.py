"""Measures the leading map. What is kept is measured on each image, and goes in the report."""

from collections.abc import Callable
from functools import partial
from operator import methodcaller

from PySide6.QtCore import Signal

from thzcam.gui.backend.measurements import Question, answer
from thzcam.gui.exporting import FIGURE_KINDS, save_as
from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.pages.review.film_bar import FilmBar
from thzcam.gui.pages.review.region_curve import RegionCurvePlot
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Choice, Label, button, column, row
from thzcam.gui.widgets.map_handles import MapHandles, Shape
from thzcam.gui.widgets.profile_plot import ProfilePlot
from thzcam.gui.widgets.result_view import ResultView
from thzcam.gui.widgets.table import Cell, TextTable
from thzcam.results.measuring.ensemble import Measured
from thzcam.results.measuring.profiles import Profile
from thzcam.results.series.curve import RegionCurve

# For each tool its handle, the method of `Result`, and that method's arguments.
_TOOLS: dict[str, tuple[Shape, str, Callable[[MapHandles], tuple[object, ...]]]] = {
    "Profile": ("line", "profile", MapHandles.line),
    "Mean in a box": ("box", "measure", lambda handles: (handles.region(),)),
    "Mean in a circle": ("circle", "measure", lambda handles: (handles.region(),)),
    "Hole": ("point", "hole", lambda handles: (handles.point(),)),
    "Edge to edge": ("line", "distance", lambda handles: (*handles.line(), "edges")),
    "Hole to hole": ("line", "distance", lambda handles: (*handles.line(), "holes")),
}


class MeasureCard(Card):
    marked_open = Signal(object)  # A box or a circle.

    def __init__(self, station: Station, theme: Theme, maps: ResultView, film: FilmBar) -> None:
        self._station, self._maps, self._film = station, maps, film
        self._asking = LatestRequest(station, station.processes.files, "Measuring")
        self._questions: list[Question] = []  # Those that are kept.
        self._answers: list[Measured | Exception] = []  # To those, and last to the present one.
        self.tool = Choice(_TOOLS, "Drag the handle on the left-hand map. For a hole, click in it.")
        self.tool.setMinimumContentsLength(14)
        self.keep = button("Keep", "Repeat it on every image, and put it in the report", self._keep)
        self.remove = button("Remove", "Drop the selected measurements, or the last", self._remove)
        self.save = button("Save curve…", "As a table or a plot", self._save_curve)
        self.is_open = button(
            "This is open",
            "Nothing is in the beam here: make it the reference",
            lambda: self.marked_open.emit(maps.handles.region()),
        )
        self.profile, self.reading = ProfilePlot(theme, maps), Label(wrap=True)
        self.table = TextTable(theme, ("#", "Measurement"), 1, wrap=True)
        self.table.horizontalHeader().hide()
        self.table.setMinimumHeight(40)
        self.curve = RegionCurvePlot(station, theme, maps, film)
        body = row(self.profile, self.curve, column(self.reading, self.table))
        for place, share in enumerate((2, 3, 3)):
            body.setStretch(place, share)
        super().__init__(
            "Measure",
            body,
            beside=(self.tool, None, self.is_open, self.save, self.keep, self.remove),
        )
        self.tool.currentTextChanged.connect(self._take_tool)
        maps.handles.moved.connect(self._ask)
        maps.drawn.connect(self._ask)
        self.curve.changed.connect(self._offer_buttons)
        self._show([])

    @property
    def busy(self) -> bool:
        return self._asking.busy

    def kept(self) -> list[Measured]:
        return [found for found in self._answers[:-1] if isinstance(found, Measured)]

    def _question(self) -> Question:
        _, method, arguments = _TOOLS[self.tool.currentText()]
        return methodcaller(method, *arguments(self._maps.handles), of=self._maps.leading)

    def _take_tool(self, name: str) -> None:
        handles = self._maps.handles
        handles.shape = _TOOLS[name][0]
        handles.set_visible(self._maps.result is not None)
        self.profile.setVisible(handles.shape == "line")
        self._ask()
        self.curve.measure()

    def _ask(self) -> None:
        self._asking.cancel()
        self._show([])
        if (result := self._maps.result) and not self._film.play.isChecked():
            self._asking.ask(
                partial(answer, result, [*self._questions, self._question()]), self._show
            )

    def _show(self, answers: list[Measured | Exception]) -> None:
        self._answers, present = answers, answers[-1] if answers else None
        text, tone = self._told(present) if present else ("", "")
        self.reading.say(text, "warning" if tone == "warning" else "busy")
        numbers = iter(range(1, len(answers)))
        rows: list[tuple[Cell, Cell]] = [
            (str(next(numbers)) if isinstance(found, Measured) else "", self._told(found))
            for found in answers[:-1]
        ]
        self.table.fill(rows)
        self.keep.setEnabled(isinstance(present, Measured))
        self.remove.setEnabled(bool(rows))
        self._offer_buttons()
        if self._maps.result:
            drawn = answers if self._maps.handles.shape == "point" else answers[:-1]
            found = (each for each in drawn if isinstance(each, Measured))
            self._maps.left.outline(line for each in found for line in each.outlines_mm)

    def _told(self, found: Measured | Exception) -> tuple[str, str]:
        if isinstance(found, Exception):
            return str(found), "warning"
        of_the_image = self._maps.result.warnings if self._maps.result else []
        doubts = [warning for warning in found.warnings if warning not in of_the_image]
        return "\n".join([str(found), *doubts]), "warning" if doubts else "text"

    def _keep(self) -> None:
        self._questions.append(self._question())
        self._ask()

    def _remove(self) -> None:
        for index in reversed(self.table.selected_rows() or [-1]):
            del self._questions[index]
        self._ask()

    def _curve(self) -> Profile | RegionCurve | None:
        present = self._answers[-1] if self._answers else None
        return present if isinstance(present, Profile) else self.curve.found

    def _offer_buttons(self) -> None:
        self.save.setVisible(self.tool.currentText() == "Profile" or self.curve.applies)
        of_one_image = self._maps.result is not None and self._film.series is None
        self.is_open.setVisible(of_one_image and self._maps.handles.shape in ("box", "circle"))
        self.save.setEnabled(self._curve() is not None)

    def _save_curve(self) -> None:
        if curve := self._curve():
            suggested = self._station.preferences.folder / "curve"
            save_as(self, self._station, suggested, ("Table (*.csv)", *FIGURE_KINDS), curve.save)
