"""`Control`: stops, pauses and follows whatever takes time."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, runtime_checkable

from thzcam.errors import InputError, StoppedError


@runtime_checkable
class _Event(Protocol):
    def is_set(self) -> bool: ...


Stop = _Event | Callable[[], object] | None  # A `Control` is one too.
OnProgress = Callable[[int, int], object] | None
_POLL_S = 0.05  # Too short for an operator to notice.


class Control:
    """Pass it as `stop=`. Any thread may then stop the work, pause it, or read its `progress`.

    It also stops when `stop` does, which is an Event, a function or another `Control`, and it
    shares that one's pause and progress. A stop is final: new work needs a new `Control`.
    """

    def __init__(self, stop: Stop = None, on_progress: OnProgress = None) -> None:
        self._outer = stop if isinstance(stop, Control) else None
        self._asked: Any = getattr(stop, "is_set", stop)
        self._on_progress = on_progress
        if not all(hook is None or callable(hook) for hook in (self._asked, on_progress)):
            raise InputError(
                "stop takes a Control, an Event or a function, on_progress a function."
            )
        self._stopped = self._paused = self._good_enough = False
        self.progress = (0, 0)  # Done, and the total.

    def stop(self, good_enough: bool = False) -> None:
        """End the work. A run that is `good_enough` is closed as complete, not left to resume."""
        self._good_enough = good_enough and not self.stopped
        self._stopped = True

    def pause(self, paused: bool = True) -> None:
        self._paused = paused

    @property
    def stopped(self) -> bool:
        if not self._stopped and self._asked is not None and self._asked():
            self._good_enough = self._outer is not None and self._outer.good_enough
            self._stopped = True
        return self._stopped

    @property
    def good_enough(self) -> bool:
        return self.stopped and self._good_enough

    @property
    def paused(self) -> bool:
        return (
            self._paused or (self._outer is not None and self._outer.paused)
        ) and not self.stopped

    def is_set(self) -> bool:
        return self.stopped

    def wait(self, seconds: float = 0.0) -> bool:
        """Sleep for `seconds` and through any pause. True if a stop came, which cuts that short."""
        deadline_s = time.perf_counter() + seconds
        while not self.stopped:
            if (left_s := deadline_s - time.perf_counter()) <= 0 and not self.paused:
                return False
            time.sleep(left_s if 0 < left_s < _POLL_S else _POLL_S)
        return True

    def checkpoint(self) -> None:
        """Wait through a pause, and raise `StoppedError` after a stop."""
        if self.wait():
            raise StoppedError("Stopped on request.")

    def report(self, done: int, total: int) -> None:
        self.progress = (done, total)
        if self._outer is not None:
            self._outer.report(done, total)
        if self._on_progress is not None:
            self._on_progress(done, total)

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Let the loops of the solvers in this thread reach this control, through `checkpoint`."""
        token = _IN_FORCE.set((self, *_IN_FORCE.get()))
        try:
            yield
        finally:
            _IN_FORCE.reset(token)

    @contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """A first Ctrl-C only stops, and is raised at the end. A second one acts at once."""
        interrupted = False

        def on_ctrl_c(*details: object) -> None:
            nonlocal interrupted
            interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self.stop()

        catches = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if catches:
            signal.signal(signal.SIGINT, on_ctrl_c)
        try:
            yield
        except StoppedError:
            if not interrupted:
                raise
        finally:
            if catches:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupted:
            raise KeyboardInterrupt


_IN_FORCE = ContextVar[tuple[Control, ...]]("controls", default=())


def checkpoint(progress: tuple[int, int] | None = None) -> None:
    """`Control.checkpoint` of all controls in force. The innermost is told (done, total)."""
    for depth, control in enumerate(_IN_FORCE.get()):
        if progress is not None and not depth:
            control.report(*progress)
        control.checkpoint()
