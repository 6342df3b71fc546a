"""What every emulator shares: taking requests in order, and misbehaving on cue."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from threading import RLock

from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.faults import ON_THE_WIRE, Faulty

Send = Callable[[bytes], object]


class Instrument(Faulty, ABC):
    """Its state outlives any connection, as a real instrument's does."""

    stale_replies = b""  # What the fault "queued" leaves waiting for each new connection.

    def __init__(self, beam: Beam) -> None:
        super().__init__()
        self.beam, self.lock = beam, RLock()
        self.late_s = 3.0
        self._wire_fault: str | None = None

    @abstractmethod
    def split(self, received: bytes) -> tuple[list[bytes], bytes]:
        """The whole requests in `received`, and the rest."""

    @abstractmethod
    def answer(self, request: bytes) -> bytes:
        """Carry out one request. The reply may be empty."""

    def greeting(self) -> bytes:
        return self.stale_replies * self.has("queued")

    def receive(self, received: bytes, send: Send) -> bytes:
        """Answer what has come so far, and give back what is left of it."""
        requests, rest = self.split(received)
        for request in requests:
            with self.lock:  # A late reply holds up all that follow.
                if (reply := self.answer(request)) and not self.suffers("silent"):
                    self._transmit(reply, send)
        return rest

    def count_events(self, count: int = 1) -> None:
        super().count_events(count)
        self._wire_fault = next(filter(self.suffers, ON_THE_WIRE), None)

    def garble(self, reply: bytes) -> bytes:
        return reply[:2] + b"\xfe#" + reply[3:]

    def _transmit(self, reply: bytes, send: Send) -> None:
        fault, self._wire_fault = self._wire_fault, None
        if fault == "drop":
            raise ConnectionAbortedError
        if fault == "late":
            time.sleep(self.late_s)
        if fault != "missing":
            send(self.garble(reply) if fault == "garbled" else reply)


class TextInstrument(Instrument):
    """One that takes lines, and so can sit on a pseudo-terminal too."""

    line_end = re.compile(rb"[\r\n]")

    @abstractmethod
    def answer_line(self, line: str) -> str: ...

    def split(self, received: bytes) -> tuple[list[bytes], bytes]:
        *lines, rest = self.line_end.split(received)
        return lines, rest

    def answer(self, request: bytes) -> bytes:
        line = request.decode("ascii", "replace").strip()
        # Latin-1, so that a reply may hold any bytes.
        return self.answer_line(line).encode("latin-1", "replace") if line else b""
