"""Links that carry lines of text."""

import re
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from thzcam_drivers.link import BadReply, Link

_NUMBER = re.compile(r" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})? *", re.ASCII)
LONGEST_LINE = 1000
_QUIET_S = 0.03


def parse_numbers(reply: str, count: int) -> list[float]:
    """Exactly `count` comma-separated numbers. Unlike `float`, this takes no "nan" or "1_0"."""
    fields = reply.split(",")
    if len(fields) != count or not all(map(_NUMBER.fullmatch, fields)):
        raise BadReply(f"it answered {reply!r} where {count} number(s) were due")
    return [float(field) for field in fields]


def parse_index(reply: str, limit: int) -> int:
    """A whole number from 0 to below `limit`."""
    if not re.fullmatch(r" *\+?\d{1,9} *", reply, re.ASCII) or int(reply) >= limit:
        raise BadReply(f"it answered {reply!r} where a whole number below {limit} was due")
    return int(reply)


@dataclass(frozen=True)
class Marker:
    """A query whose reply looks like no other. Whatever comes before that reply is stale."""

    query: str
    reply: str  # A regular expression.
    preamble: tuple[str, ...] = ()  # Commands without which the instrument would not answer.


class LineLink(Link):
    def __init__(self, name: str, timeout_s: float, marker: Marker | None) -> None:
        super().__init__(name)
        self.timeout_s, self._marker = timeout_s, marker
        self.marker_reply = ""
        self._markers_owed = 0

    @abstractmethod
    def write(self, line: str) -> None: ...

    @abstractmethod
    def _read_line(self, timeout_s: float) -> bytes | None:
        """A whole line, or None if there is none in time."""

    def read(self, timeout_s: float | None = None) -> str:
        if (line := self._read_line(timeout_s or self.timeout_s)) is None:
            raise TimeoutError(f"it gave no reply within {self.timeout_s:g} s")
        return line.decode("ascii", "replace").strip("\r\n")

    def ask(self, query: str) -> str:
        self.write(query)
        return self.read()

    def lines(self, patience_s: float | None = None) -> Iterator[str]:
        """Each line that comes, up to a TimeoutError. Endless chatter ends in one too."""
        deadline_s = time.monotonic() + 2 * self.timeout_s
        while time.monotonic() < deadline_s:
            yield self.read(patience_s)
        raise TimeoutError("it keeps sending, but not the reply")

    def _resynchronise(self) -> None:
        if (marker := self._marker) is None:
            return
        for line in (*marker.preamble, marker.query):
            self.write(line)
        self._markers_owed += 1
        answered = False
        try:
            for line in self.lines():
                if found := re.search(marker.reply, line):
                    self.marker_reply, answered = found[0].strip(), True
                    self._markers_owed -= 1
                    if not self._markers_owed:
                        break
        except TimeoutError:
            if not answered:
                raise
            self._markers_owed = 0  # The others were lost.
        # The reply that was taken for ours may have been owed to an earlier program.
        with suppress(TimeoutError):
            list(self.lines(_QUIET_S))
