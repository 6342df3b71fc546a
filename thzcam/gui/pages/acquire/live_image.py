"""Keeps the image of the newest run up to date. A slow method only drops previews."""

from collections import deque
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from thzcam.gui.backend.images import ImageChoices, LivePreview, final_image, preview
from thzcam.gui.backend.server import Status
from thzcam.gui.latest_request import LatestRequest
from thzcam.gui.station import Station
from thzcam.results.result import Result
from thzcam.workflows.jobs import Continuous, Exposure
from thzcam.workflows.queue import Entry, State

_SHORTEST_INTERVAL_MS, _RETRY_MS = 33, 1000
_MOST_WAITING = 12  # Frames: a third of a second. Older ones are dropped.


class LiveImage(QObject):
    cleared = Signal()
    previewed = Signal(LivePreview)
    finishing = Signal()
    finished = Signal(Result)
    failed = Signal(Exception)

    def __init__(self, station: Station, parent: QObject) -> None:
        super().__init__(parent)
        self._choices = ImageChoices()
        self.entry: Entry | None = None
        self._between_frames = False
        self._requests = LatestRequest(station, station.processes.live, "Making the image")
        self._pace = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._pace.timeout.connect(self._request)
        self._waiting = deque[LivePreview](maxlen=_MOST_WAITING)
        self._projector = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._projector.timeout.connect(self._show_next)
        station.reported.connect(self._follow)

    def choose(self, choices: ImageChoices) -> None:
        self._choices = choices
        self._request()

    def _follow(self, status: Status) -> None:
        before = self.entry
        newest = max(status.entries, key=lambda entry: entry.began_s, default=None)
        if newest and newest.began_s and newest.began_s >= (before or newest).began_s:
            self.entry = newest
            if not before or before.began_s != newest.began_s:
                self._requests.cancel()
                self._waiting.clear()
                self.cleared.emit()
        elif before and before.state == State.RUNNING:  # It went with its process.
            self.entry = replace(before, state=State.FAILED)
        waited, self._between_frames = self._between_frames, _waits(self.entry, status)
        if waited and self.entry and self.entry.paths != (before and before.paths):
            self._requests.cancel()  # The next frame has begun.
        if self.entry != before or (self._between_frames and not waited):
            self._request()

    def _request(self) -> None:
        if not ((entry := self.entry) and entry.paths):
            return
        job, choices = entry.job, self._choices
        window = job.window if isinstance(job, Continuous) else None
        if entry.state == State.RUNNING and not self._between_frames:
            work = partial(preview, entry.paths, choices.method, window)
            self._requests.ask(work, self._queue, self._fail, let_finish=True)
            self._pace.start(_SHORTEST_INTERVAL_MS)
        else:
            self._pace.stop()
            self._waiting.clear()
            choices = replace(choices, scene=job.scene if isinstance(job, Exposure) else "auto")
            self.finishing.emit()
            finishing = partial(final_image, entry.paths, choices, window)
            self._requests.ask(finishing, self.finished.emit, self.failed.emit)

    def _queue(self, previews: list[LivePreview]) -> None:
        self._waiting.extend(previews)
        if not self._projector.isActive():
            self._show_next()

    def _show_next(self) -> None:
        if self._waiting:
            # A little faster than they come, so that none waits for long.
            self._projector.start(_SHORTEST_INTERVAL_MS - len(self._waiting))
            self.previewed.emit(self._waiting.popleft())

    def _fail(self, error: Exception) -> None:
        self.failed.emit(error)
        self._pace.start(_RETRY_MS)  # A blocked beam may be cleared.


def _waits(entry: Entry | None, status: Status) -> bool:
    """Whether a time-lapse has a whole frame, and waits for the next."""
    return bool(entry and (run := status.run) and run.next_due_s and run.path in entry.paths[-1:])
