"""Faults that an emulator can be told to have."""

import math
import re
from dataclasses import dataclass
from typing import Self

from thzcam.errors import InputError, require_choice

ON_THE_WIRE = ("late", "garbled", "missing", "drop")
KINDS = {
    "modulator": (*ON_THE_WIRE, "silent", "queued"),
    "detector": (*ON_THE_WIRE, "silent", "queued", "overload", "unlock"),
    "stage": (*ON_THE_WIRE, "silent", "queued", "stall", "unhomed"),
}


@dataclass(frozen=True)
class Fault:
    """`first` and `last` count from 1: a modulator's masks, a detector's readings, or moves."""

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
