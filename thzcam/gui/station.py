"""The window's link to the bench: what it is doing, and what it last said."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from thzcam.errors import InputError
from thzcam.gui.backend.overview import Overview
from thzcam.gui.backend.session import Session, Status
from thzcam.gui.preferences import Preferences
from thzcam.gui.workers import Courier, Workers

SIMULATOR = "sim:realtime"  # Paced, so that the image forms over some seconds.
_POLL_MS = 80


class Station(QObject):
    changed = Signal()  # `source`, `overview`, `activity` or `stopping`.
    reported = Signal(Status)
    began = Signal()
    opening = Signal(str)
    announced = Signal(str)  # News for the status bar.

    def __init__(
        self, workers: Workers, courier: Courier, preferences: Preferences, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.workers, self.courier, self.preferences = workers, courier, preferences
        self.source = ""
        self.overview: Overview | None = None
        self.status = Status([], None, False, (0, 0))
        self.activity, self.stopping = "", False
        self._asked = 0
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(lambda: None if self._asked else self.ask_status())

    @property
    def ready(self) -> bool:
        return self.overview is not None and not self.activity

    def open(self, source: str, then: Callable[[], object] = bool) -> None:
        if self.activity:
            self.courier.failed.emit(
                InputError("The bench is busy. Stop it before opening another.")
            )
            return
        self.source = str(Path(source).absolute()) if Path(source).is_file() else source
        source, self.overview = self.source, None
        self.opening.emit(source)

        def opened(overview: Overview) -> None:
            self.preferences.set("bench", source)
            then()

        self.work("Connecting", lambda: self.workers.bench.call(Session.connect, source), opened)

    def work(
        self,
        activity: str,
        start: Callable[[], Future[Any]],
        then: Callable[[Any], object] | None = None,
        otherwise: Callable[[BaseException], object] | None = None,
    ) -> None:
        """Start the one task that has the instruments, and follow it to its end."""
        if self.activity:
            return
        self.activity, self.stopping = activity, False
        self.began.emit()
        self.changed.emit()
        bench = self.workers.bench
        bench.aside(Session.reset)
        task = start()
        self._poll.start()

        def wind_up(overview: Overview | None) -> None:
            self.overview = overview
            self._poll.stop()
            bench.aside(Session.reset)
            self.ask_status(
                lambda: self.courier.deliver(task, then, otherwise=otherwise, always=self._rest)
            )

        # Any task may have moved the stage or lost an instrument, so ask again how things stand.
        def look_again(reply: object) -> None:
            overview = bench.call(Session.overview)
            self.courier.deliver(overview, wind_up, otherwise=lambda error: wind_up(None))

        self.courier.deliver(task, look_again, otherwise=look_again)

    def tell(self, aside: Future[Any]) -> None:
        """Follow up a quick order, such as one that changes the queue."""
        self.courier.deliver(aside, lambda reply: self.ask_status())

    def stop(self) -> None:
        if self.activity:
            self.stopping = True
            self.changed.emit()
            self.tell(self.workers.bench.aside(Session.stop))

    def release(self) -> None:
        """Let go of the instruments, and give them a moment to close properly."""
        self.workers.bench.aside(Session.stop)
        closed = self.workers.bench.call(Session.disconnect)
        wait([closed], timeout=2 if self.overview else 0)

    def ask_status(self, afterwards: Callable[[], object] = bool) -> None:
        def answered(status: Status | None) -> None:
            self._asked -= 1
            if status:
                self.status = status
                self.reported.emit(status)
            afterwards()

        self._asked += 1
        self.courier.deliver(
            self.workers.bench.aside(Session.status), answered, otherwise=lambda _: answered(None)
        )

    def _rest(self) -> None:
        self.activity, self.stopping = "", False
        self.changed.emit()
