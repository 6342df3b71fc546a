"""The mean over the box or the circle, against time."""

from functools import partial

from PySide6.QtCore import Signal

from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.pages.review.film_bar import FilmBar
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.charts import CurvePlot
from thzcam.gui.widgets.result_view import ResultView
from thzcam.results.series.curve import RegionCurve


class RegionCurvePlot(CurvePlot):
    changed = Signal()

    def __init__(self, station: Station, theme: Theme, maps: ResultView, film: FilmBar) -> None:
        super().__init__(theme, "Time")
        self._maps, self._film = maps, film
        self._asking = LatestRequest(station, station.processes.files, "Measuring the frames")
        self.found: RegionCurve | None = None
        self.axes.getAxis("left").setWidth(48)
        for signal in (film.loaded, maps.handles.moved, maps.first.activated):
            signal.connect(self.measure)

    @property
    def applies(self) -> bool:
        return self._film.series is not None and self._maps.handles.shape in ("box", "circle")

    def measure(self) -> None:
        series, handles = self._film.series, self._maps.handles
        self._asking.cancel()
        self._show(None)
        if series is not None and self.applies:
            work = partial(series.measure, handles.region(), self._maps.leading)
            self._asking.ask(work, self._show, lambda error: None)  # The frame's own mean says why.

    def _show(self, found: RegionCurve | None) -> None:
        self.found = found
        self.setVisible(self.applies)
        if found:
            self.show_across(f"Time ({found.clock[0]})")
            self.draw(found.times_s / found.clock[1], found.mean, found.error)
        else:
            self.draw()
        self.changed.emit()
