"""Stopping a run between two masks."""

import signal
import threading
import time
from collections.abc import Callable
from typing import Any, Self

Stop = threading.Event | Callable[[], object] | None
_POLL_S = 0.05


class StopRequest:
    """The caller's `stop`, and Ctrl-C.

    Inside the `with` block the first Ctrl-C only asks to stop, and is raised on leaving it.
    A second one acts at once.
    """

    def __init__(self, stop: Stop) -> None:
        asked: Any = getattr(stop, "is_set", stop)  # Any kind of Event will do.
        self._asked: Callable[[], object] = asked or bool
        self._interrupted = self._stopped = False

    def __enter__(self) -> Self:
        self._catches = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._catches:
            signal.signal(signal.SIGINT, self._on_ctrl_c)
        return self

    def __exit__(self, exception_type: object, *details: object) -> None:
        if self._catches:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._interrupted and exception_type is None:
            raise KeyboardInterrupt

    def __bool__(self) -> bool:
        self._stopped = self._stopped or self._interrupted or bool(self._asked())
        return self._stopped

    def wait(self, seconds: float) -> bool:
        """Sleep, and say whether a stop cut that short."""
        deadline_s = time.perf_counter() + seconds
        while (left_s := deadline_s - time.perf_counter()) > 0:
            if self:
                return True
            time.sleep(min(left_s, _POLL_S))
        return False

    def _on_ctrl_c(self, *details: Any) -> None:
        self._interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)
