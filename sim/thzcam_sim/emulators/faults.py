"""Faults that an emulator can be told to have."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError, require_choice

ON_THE_WIRE = ("late", "garbled", "missing", "drop")
KINDS = {
    "modulator": (*ON_THE_WIRE, "silent", "queued", "unordered", "sequencer"),
    "detector": (*ON_THE_WIRE, "silent", "queued", "overload", "unlock"),
    "stage": (*ON_THE_WIRE, "silent", "queued", "stall", "unhomed"),
    "trigger": ("drop", "double", "delay", "invert", "unplugged"),
}


@dataclass(frozen=True)
class Fault:
    """`first` and `last` count from 1: a modulator's masks, readings, moves or pulses."""

    device: str
    kind: str
    first: int = 1
    last: float = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "detector:late:50", "detector:overload:50-60" or "stage:stall"."""
        found = re.fullmatch(r"(\w+):(\w+)(?::(\d{1,9})(?:-(\d{1,9}))?)?", text.lower(), re.ASCII)
        if not found:
            raise InputError(f"A fault reads like detector:late:50, not {text!r}.")
        device, kind, first, last = found.groups()
        require_choice("device", device, KINDS)
        require_choice(f"fault of a {device}", kind, KINDS[device])
        first = int(first or 1)
        return cls(
            device, kind, first, int(last) if last else math.inf if kind == "silent" else first
        )


class Faulty:
    """Counts its events, and knows which of the latest a fault strikes."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.events, self._at_once = 0, 1

    def count_events(self, count: int = 1) -> None:
        self.events, self._at_once = self.events + count, count

    def has(self, kind: str) -> bool:
        """For a fault that lasts, whatever the count."""
        return any(fault.kind == kind for fault in self.faults)

    def suffers(self, kind: str) -> bool:
        return self.has(kind) and bool(self.struck(kind).any())

    def struck(self, kind: str) -> NDArray[np.bool_]:
        numbers = np.arange(self.events - self._at_once, self.events) + 1
        struck = np.zeros(len(numbers), bool)
        for fault in self.faults:
            struck |= (fault.kind == kind) & (fault.first <= numbers) & (numbers <= fault.last)
        return struck
