"""Starts and ends the processes. Threads would not do: torch or a fast bench holds the interpreter.

Each starts when it is first needed, and again after it has died.
"""

import ctypes
import inspect
import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from itertools import cycle
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any

from thzcam.control import Control
from thzcam.errors import Error
from thzcam.gui.backend.server import DeskCommand, Status, TaskEnd, serve

_SPAWN = multiprocessing.get_context("spawn")
_SLOTS = 64  # Far more than the pieces of work that a window has under way at once.
_CLOSING_S = 2.0  # For the instruments to be left in order.
_shared: Any = None  # In a worker: the slots.


class ProcessEndedError(Error):
    def __init__(self) -> None:
        super().__init__(
            "A process of thzcam ended unexpectedly, perhaps for lack of memory. "
            "The readings taken so far are saved. Try again."
        )


class BenchProcess:
    """Commands go in through `send`, and each status comes out to `listener`, on another thread."""

    def __init__(self) -> None:
        self.listener: Callable[[Status], object] = lambda status: None
        self.process: Any = None

    def send(self, command: DeskCommand) -> None:
        if not (self.process and self.process.is_alive()):
            (commands, self._commands), (statuses, out) = _SPAWN.Pipe(False), _SPAWN.Pipe(False)
            with commands, out:
                self.process = _SPAWN.Process(target=serve, args=(commands, out))
                self.process.start()
            Thread(target=self._listen, args=[statuses], daemon=True).start()
        with suppress(OSError):  # It has just died, which `_listen` reports.
            self._commands.send(command)

    def close(self, patience_s: float = _CLOSING_S) -> None:
        if self.process:
            self._commands.close()
            self.process.join(patience_s)
            self.process.kill()
            self.process.join()

    def _listen(self, statuses: Connection) -> None:
        with statuses, suppress(EOFError, OSError):
            while True:
                self.listener(statuses.recv())
        self.listener(Status(outcome=TaskEnd(error=ProcessEndedError())))


class Slot(ctypes.Structure):
    """What the window and a worker share of one piece of work."""

    _fields_ = (("stopped", ctypes.c_bool), ("done", ctypes.c_int64), ("total", ctypes.c_int64))


class Worker:
    """Runs functions one after the other. One that takes `stop=` is given a `Control`."""

    def __init__(self) -> None:
        self._shared = _SPAWN.RawArray(Slot, _SLOTS)
        self._slots, self._lifeline = cycle(range(_SLOTS)), _SPAWN.Pipe(False)
        self._pool = self._new_pool()

    def submit(self, work: Callable[[], object]) -> tuple[Future[Any], Slot]:
        self._shared[index := next(self._slots)] = Slot()
        try:
            return self._pool.submit(_perform, work, index), self._shared[index]
        except BrokenExecutor:
            self._pool = self._new_pool()
            return self.submit(work)

    def abandon(self) -> None:
        """End the process and all its work at once. New work gets a new one."""
        self.close()
        self._lifeline = _SPAWN.Pipe(False)
        self._pool = self._new_pool()

    def close(self) -> None:
        """End the process, whatever it is doing."""
        self._lifeline[1].close()
        self._pool.shutdown()

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, _SPAWN, _start_worker, (self._shared, self._lifeline[0]))


class Processes:
    def __init__(self) -> None:
        self.bench = BenchProcess()
        self.live, self.review, self.files, self.errands = (Worker() for _ in range(4))

    def close(self) -> None:
        for process in (self.bench, self.live, self.review, self.files, self.errands):
            process.close()


def _start_worker(shared: Any, lifeline: Connection) -> None:
    def end_with_window() -> None:
        wait([lifeline])  # Nothing is ever sent: this returns when the other end is closed.
        os._exit(0)

    global _shared
    _shared = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in the terminal is for the window.
    Thread(target=end_with_window, daemon=True).start()


def _perform(work: Callable[..., object], index: int) -> object:
    def report(done: int, total: int) -> None:
        slot.done, slot.total = done, total

    slot = _shared[index]
    (control := Control(lambda: slot.stopped, report)).checkpoint()
    return work(stop=control) if "stop" in inspect.signature(work).parameters else work()
