"""A conversation with one instrument, in which no reply ever answers the wrong question."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from threading import RLock
from typing import Annotated, TypeVar

from pydantic import Field

from thzcam.errors import DeviceError

Answer = TypeVar("Answer")
Seconds = Annotated[float, Field(gt=0, le=3600)]
ATTEMPTS = 4  # A dropped link costs two: one finds it silent, and one finds it dead.


class BadReply(OSError):
    """A reply that is garbled, or that belongs to another question."""


class Link(ABC):
    """Any thread may `exchange`. A subclass raises OSError for whatever a retry might cure."""

    def __init__(self, name: str) -> None:
        self.name = name  # Such as "SR830 at GPIB0::8::INSTR".
        self._lock = RLock()
        self._connected = self._in_step = self._closed = False

    def exchange(self, dialogue: Callable[[], Answer], attempts: int = ATTEMPTS) -> Answer:
        """Hold the link for a whole dialogue. It must be safe to repeat, as it is on a failure."""
        with self._lock:
            if self._closed:
                raise DeviceError(f"The {self.name} was closed. Open the camera again.")
            for attempt in range(attempts):
                try:
                    self._get_in_step()
                    self._in_step = False  # And so it stays after any exception, Ctrl-C too.
                    answer = dialogue()
                    self._in_step = True
                    return answer
                except OSError as error:
                    failure = error
                    if attempt or not isinstance(error, TimeoutError | BadReply):
                        self._drop()
        raise DeviceError(
            f"The {self.name} failed {attempts} times: {str(failure).rstrip('.')}. "
            "Check its power, cable and address, and that no other program is using it."
        ) from failure

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._drop()

    def _get_in_step(self) -> None:
        if self._in_step:
            return
        if not self._connected:
            self._connect()
            self._connected = True
        self._resynchronise()

    def _drop(self) -> None:
        if self._connected:
            self._connected = False
            with suppress(OSError):
                self._disconnect()

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _resynchronise(self) -> None:
        """Get past every reply that is queued or still on its way."""
