"""Keeps the image of the newest run up to date, with one request under way at a time.

So a slow method drops previews, and nothing ever waits for it.
"""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from thzcam.gui.backend.darkroom import CancelledError, Darkroom, Preview, Recipe
from thzcam.gui.backend.session import Status
from thzcam.gui.station import Station
from thzcam.results.result import Result
from thzcam.workflows.jobs import Continuous, Exposure
from thzcam.workflows.queue import Entry, State

_SHORTEST_INTERVAL_MS, _RETRY_MS = 33, 1000


class LiveImage(QObject):
    cleared = Signal()
    previewed = Signal(Preview)
    finishing = Signal()
    finished = Signal(Result)
    failed = Signal(Exception)

    def __init__(self, station: Station, parent: QObject) -> None:
        super().__init__(parent)
        self._station, self._choices = station, Recipe()
        self.entry: Entry | None = None
        self._settled: tuple[Entry, Recipe] | None = None  # What the final image was asked of.
        self._asked: tuple[Entry, Recipe] | None = None  # The request under way.
        self._pace = QTimer(self, singleShot=True)
        self._pace.setTimerType(Qt.TimerType.PreciseTimer)
        self._pace.timeout.connect(self._request)
        station.reported.connect(self._follow)

    def choose(self, recipe: Recipe) -> None:
        self._choices = recipe
        self._request()

    def _follow(self, status: Status) -> None:
        newest = max(status.entries, key=lambda entry: entry.began_s, default=None)
        if newest and newest.began_s and newest.began_s >= (self.entry or newest).began_s:
            same, self.entry = self._is_current(newest), newest
            if not same:
                self.cleared.emit()
        elif self.entry and self.entry.state == State.RUNNING:  # It went with its process.
            self.entry = replace(self.entry, state=State.FAILED)
        self._request()

    def _is_current(self, entry: Entry) -> bool:
        return self.entry is not None and self.entry.began_s == entry.began_s

    def _recipe(self, entry: Entry) -> Recipe:
        if isinstance(entry.job, Continuous):
            return Recipe(self._choices.method, window=entry.job.window)
        scene = entry.job.scene if isinstance(entry.job, Exposure) else "auto"
        return replace(self._choices, scene=scene)

    def _request(self) -> None:
        entry, station, darkroom = self.entry, self._station, self._station.workers.live
        if not (entry and entry.paths):
            return
        wanted, running = (entry, self._recipe(entry)), entry.state == State.RUNNING
        if self._asked:
            if self._asked != wanted and self._asked[0].state != State.RUNNING:
                darkroom.aside(Darkroom.cancel)  # Nobody waits for that final image any more.
            return
        if self._pace.isActive() or wanted == self._settled or (running and not station.activity):
            return
        self._asked = wanted
        self._pace.start(_SHORTEST_INTERVAL_MS)
        if not running:
            darkroom.aside(Darkroom.reset)
            self.finishing.emit()
        image = darkroom.call(
            Darkroom.preview if running else Darkroom.finish, entry.paths, wanted[1]
        )
        answered = partial(self._answered, wanted)
        station.courier.deliver(image, answered, otherwise=answered)

    def _answered(self, asked: tuple[Entry, Recipe], answer: object) -> None:
        self._asked = self._settled = None
        if self._is_current(asked[0]) and not isinstance(answer, CancelledError):
            if asked[0].state != State.RUNNING:
                self._settled = asked
            if isinstance(answer, Preview):
                if self.entry == asked[0]:
                    self._request()  # The next one is computed while this one is drawn.
                self.previewed.emit(answer)
            elif isinstance(answer, Result):
                self.finished.emit(answer)
            elif isinstance(answer, Exception):
                self.failed.emit(answer)
                self._pace.start(_RETRY_MS)  # A blocked beam may be cleared.
        self._request()
