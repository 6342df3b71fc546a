"""The window's link to its processes: what the bench is doing, and what it last said."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVarTuple

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from thzcam.errors import InputError, StoppedError
from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.overview import Overview
from thzcam.gui.backend.processes import ProcessEndedError, Processes, Slot, Worker
from thzcam.gui.backend.server import DeskCommand, Status, TaskEnd
from thzcam.gui.preferences import Preferences

SIMULATOR = "sim:realtime"  # Paced, so that the image forms over some seconds.
CONNECTING = "Connecting"
_PATIENCE_MS, _GRACE_S = 1000, 0.2
Reaction = Callable[[Any], object] | None
Arguments = TypeVarTuple("Arguments")


class Station(QObject):
    changed = Signal()  # `source`, `overview`, `activity` or `stopping`.
    reported = Signal(Status)
    began = Signal()
    opening = Signal(str)
    announced = Signal(str)  # News for the status bar.
    failed = Signal(Exception)
    review_wanted = Signal(object)  # The files of runs.
    stop_wanted = Signal()
    computing_changed = Signal()
    _posted = Signal(object)

    def __init__(self, processes: Processes, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self.processes, self.preferences = processes, preferences
        self.source, self.status, self.closed = "", Status(), False
        self.overview: Overview | None = None
        self.activity, self.stopping = "", False
        self.computing: set[str] = set()  # What the workers do that the operator waits for.
        self._errands, self._stops = list[str](), 0
        self._reactions: tuple[Reaction, Reaction] = (None, None)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self.changed)
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        processes.bench.listener = lambda status: self._post(partial(self._receive, status))

    @property
    def ready(self) -> bool:
        return self.overview is not None and not self.activity

    @property
    def hung(self) -> bool:
        """Whether the bench has let a stop go unheeded."""
        return self.stopping and not self._patience.isActive()

    def open(self, source: str, then: Reaction = None) -> None:
        if self.activity:
            self.failed.emit(InputError("The bench is busy. Stop it before opening another."))
            return
        self.source = str(Path(source).absolute()) if Path(source).is_file() else source
        self.overview = None
        self.opening.emit(self.source)
        self.work(CONNECTING, partial(Desk.connect, source=self.source), then)

    def work(
        self,
        activity: str,
        task: Callable[[Desk], object],
        then: Reaction = None,
        otherwise: Reaction = None,
    ) -> None:
        """Start the one task that has the instruments."""
        if not self.activity:
            self.activity, self._reactions = activity, (then, otherwise)
            self.processes.bench.send(DeskCommand(task, is_task=True))
            self.began.emit()
            self.changed.emit()

    def order(self, action: Callable[[Desk, *Arguments], object], *arguments: *Arguments) -> None:
        """Send a quick command, which takes effect also in the middle of a task."""
        self.processes.bench.send(DeskCommand(action, arguments))

    def stop(self) -> None:
        """Connecting and a silent instrument cannot be stopped, so their process is ended."""
        self.stop_wanted.emit()
        if self._errands:
            self._stops += 1
            self.processes.errands.abandon()
        if self.activity == CONNECTING or self.hung:
            self.stopping = True
            self.processes.bench.close(_GRACE_S)
        elif self.activity and not self.stopping:
            self.stopping = True
            self._patience.start()
            self.order(Desk.stop)
        self.changed.emit()

    def compute(
        self,
        worker: Worker,
        work: Callable[[], object],
        then: Reaction = None,
        otherwise: Reaction = None,
    ) -> Slot:
        def answer(future: Future[Any]) -> None:
            if isinstance(error := future.exception(), BrokenExecutor):
                error = ProcessEndedError()
            self.react(error or future.result(), then, otherwise)

        future, slot = worker.submit(work)
        future.add_done_callback(lambda future: self._post(partial(answer, future)))
        return slot

    def errand(
        self, activity: str, work: Callable[[], object], then: Reaction, otherwise: Reaction = None
    ) -> None:
        """Write a file. Libraries do that in one call, so a stop ends the worker's process."""

        def end(answer: object) -> None:
            self._errands.remove(activity)
            if activity not in self._errands:
                self.computing.discard(activity)
            self.computing_changed.emit()
            stopped = isinstance(answer, ProcessEndedError) and stops != self._stops
            self.react(StoppedError("Stopped.") if stopped else answer, then, otherwise)

        stops = self._stops
        self._errands.append(activity)
        self.computing.add(activity)
        self.computing_changed.emit()
        self.compute(self.processes.errands, work, end, end)

    def react(self, answer: object, then: Reaction, otherwise: Reaction) -> None:
        """An error that nobody else takes is shown, unless the operator asked for the stop."""
        if reaction := otherwise if isinstance(answer, Exception) else then:
            reaction(answer)
        elif isinstance(answer, Exception) and not isinstance(answer, StoppedError):
            self.failed.emit(answer)

    def _receive(self, status: Status) -> None:
        self.status = status
        self.reported.emit(status)
        if status.fault:
            self.failed.emit(status.fault)
        if status.outcome:
            self._conclude(status.outcome)

    def _conclude(self, outcome: TaskEnd) -> None:
        reactions, self._reactions = self._reactions, (None, None)
        ended_on_request = self.stopping and isinstance(outcome.error, ProcessEndedError)
        self.overview, self.activity, self.stopping = outcome.overview, "", False
        if self.overview:
            self.preferences.set("bench", self.source)
        self.changed.emit()
        if not ended_on_request:
            self.react(outcome.error or outcome.value, *reactions)

    def _post(self, call: Callable[[], None]) -> None:
        """From any thread, to the window's."""
        if not self.closed:
            self._posted.emit(call)

    def _call(self, call: Callable[[], None]) -> None:
        if not self.closed:
            call()
