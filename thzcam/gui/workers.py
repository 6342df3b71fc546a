"""The processes behind the window, and how their answers reach it.

Threads would not do: importing torch, or a simulator at full speed, holds the interpreter.
"""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from thzcam.gui.backend.darkroom import Darkroom
from thzcam.gui.backend.remote import Remote
from thzcam.gui.backend.session import Session

Reply = TypeVar("Reply")


class Workers:
    """Each process starts with its first call."""

    def __init__(self) -> None:
        self.bench = Remote(Session, "the instruments")
        self.live = Remote(Darkroom, "the live image")
        self.review = Remote(Darkroom, "reconstruction")

    def close(self) -> None:
        for remote in (self.bench, self.live, self.review):
            remote.close()


class Courier(QObject):
    """Hands what a future comes to over to the GUI thread."""

    failed = Signal(Exception)
    _arrived = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._open = True
        self._arrived.connect(self._hand_over, Qt.ConnectionType.QueuedConnection)

    def deliver(
        self,
        future: Future[Reply],
        then: Callable[[Reply], object] | None = None,
        *,
        otherwise: Callable[[BaseException], object] | None = None,
        always: Callable[[], object] | None = None,
    ) -> None:
        """Call `always`, and `then` or `otherwise`. Without that, an error goes to `failed`."""

        def unpack() -> None:
            if always:
                always()
            if (error := future.exception()) is None:
                if then:
                    then(future.result())
            else:
                (otherwise or self.failed.emit)(error)

        future.add_done_callback(lambda _: self._arrived.emit(unpack) if self._open else None)

    def close(self) -> None:
        """Drop whatever is still to come."""
        self._open = False

    def _hand_over(self, unpack: Callable[[], None]) -> None:
        if self._open:
            unpack()
