"""The bench's process: commands in, one stream of status out.

The main thread reads commands and writes the status. A second thread alone has the instruments.
"""

import logging
import os
import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from thzcam.control import Control
from thzcam.errors import Error, StoppedError
from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.overview import Overview
from thzcam.gui.backend.run_progress import RunProgress, progress_of
from thzcam.workflows.monitor import Strip
from thzcam.workflows.queue import Entry

_TASK_TICK_S, _MONITOR_TICK_S = 0.08, 0.05  # Between two statuses. Either looks fluent.
_LEAVING_S = 1.5


@dataclass(frozen=True)
class DeskCommand:
    """A task gets the instruments and a new `Control`, and ends in a `TaskEnd`."""

    action: Callable[..., object]  # A method of `Desk`.
    arguments: tuple[object, ...] = ()
    is_task: bool = False


@dataclass(frozen=True)
class TaskEnd:
    value: Any = None
    error: Exception | None = None
    overview: Overview | None = None  # A task may have moved the stage, or lost an instrument.


@dataclass(frozen=True)
class Status:
    entries: list[Entry] = field(default_factory=list)
    paused: bool = False
    progress: tuple[int, int] = (0, 0)
    awaited: str | None = None  # The sample for which the queue has paused.
    run: RunProgress | None = None  # The latest, while a task is under way.
    # Each of these is sent once.
    outcome: TaskEnd | None = None
    incident: str = ""  # What befell a run, and was made good.
    strip: Strip | None = None
    fault: Exception | None = None  # Of the monitor, or of a quick command.


def serve(commands: Connection, statuses: Connection) -> None:
    """Until the window closes its end or dies. An orphan would hold the instruments."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in the terminal is for the window.
    server = _Server()
    try:
        while True:
            command = commands.recv() if commands.poll(server.tick_s) else None
            statuses.send(server.step(command))
    except (EOFError, OSError):
        server.leave()
    except Exception:
        logging.getLogger(__name__).exception("The bench's process failed")
    os._exit(0)


class _Server:
    def __init__(self) -> None:
        self._desk, self._instruments = Desk(), ThreadPoolExecutor(1)
        self._task: Future[TaskEnd] | None = None
        self._reading: Future[TaskEnd] | None = None

    @property
    def tick_s(self) -> float | None:
        if self._task:
            return _TASK_TICK_S
        return _MONITOR_TICK_S if self._desk.pattern or self._reading else None

    def step(self, command: DeskCommand | None) -> Status:
        desk, news = self._desk, dict[str, Any]()
        if command and command.is_task:
            desk.control.stop()  # A reading of the monitor, which may be waiting for a slow filter.
            desk.queue.control = Control()
            self._task = self._instruments.submit(self._perform, command)
        elif command:
            news["fault"] = _attempt(command.action, desk, *command.arguments).error
        if self._reading and self._reading.done():
            read, self._reading = self._reading.result(), None
            news["strip"] = read.value
            if read.error and not isinstance(read.error, StoppedError):
                news["fault"], desk.pattern = read.error, ""
        if self._task:
            if self._task.done():
                news["outcome"], self._task = self._task.result(), None
            if (monitor := desk.monitor) and (run := monitor.camera.latest_run()):
                incidents = monitor.camera.incidents
                news["run"] = progress_of(run)
                news["incident"] = " ".join([incidents.pop(0) for _ in range(len(incidents))])
        elif desk.monitor and desk.pattern and not self._reading:
            desk.queue.control = Control()
            reading = partial(desk.monitor.read, desk.pattern, stop=desk.control)
            self._reading = self._instruments.submit(_attempt, reading)
        control = desk.control
        return Status(desk.queue.entries, control.paused, control.progress, desk.awaited, **news)

    def leave(self) -> None:
        self._desk.control.stop()
        wait([self._instruments.submit(self._desk.disconnect)], _LEAVING_S)

    def _perform(self, task: DeskCommand) -> TaskEnd:
        outcome = _attempt(task.action, self._desk, *task.arguments)
        return replace(outcome, overview=_attempt(Desk.look_again, self._desk).value)


def _attempt(action: Callable[..., object], *arguments: object) -> TaskEnd:
    try:
        return TaskEnd(action(*arguments))
    except Error as error:
        return TaskEnd(error=error)
    except Exception as error:  # Its traceback, and perhaps its class, would not survive the way.
        logging.getLogger(__name__).exception("%s failed", action)
        return TaskEnd(error=RuntimeError(f"{type(error).__name__}: {error}"))
