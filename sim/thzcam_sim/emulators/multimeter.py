"""A 34401A multimeter on the detector's output, as seen on its RS-232 port."""

import math
import re
import time
from collections import deque

from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.instrument import TextInstrument

_RANGES_V, _LINE_CYCLES = (0.1, 1, 10, 100, 1000), (0.02, 0.2, 1, 10, 100)
_MAINS_HZ, _OVER_RANGE = 50, 1.2
_KEYWORDS = ("SYSTem", "ERRor", "REMote", "LOCal", "CONFigure", "MEASure", "VOLTage", "NPLCycles")
_SHORT = {word.upper(): re.sub("[a-z]", "", word) for word in (*_KEYWORDS, "RANGe", "FUNCtion")}
_DEVICE_CLEAR = "\x03"  # Discards what came before it.
_OPTIONAL = ("", "SENS", "SENSE", "DC")


class EmulatedMultimeter(TextInstrument):
    line_end = re.compile(rb"\n")
    stale_replies = b"+9.87654321E-01\r\n+9.87654321E-01\r\n"

    def __init__(self, beam: Beam) -> None:
        super().__init__(beam)
        self.remote, self.nplc = False, 10.0
        self.range_v: float | None = None
        self._errors: deque[str] = deque(maxlen=20)

    def answer_line(self, line: str) -> str:
        replies = []
        line = line.rpartition(_DEVICE_CLEAR)[2]
        for command in filter(None, line.upper().split(";")):
            header, _, argument = command.strip().partition(" ")
            words = header.removesuffix("?").split(":")
            name = ":".join(_SHORT.get(word, word) for word in words if word not in _OPTIONAL)
            try:
                replies.append(self._execute(name + "?" * header.endswith("?"), argument))
            except (ValueError, StopIteration):
                self._errors.append('-222,"Data out of range"')
        joined = ";".join(filter(None, replies))
        return joined and f"{joined}\r\n"

    def _execute(self, name: str, argument: str) -> str | None:
        match name:
            case "*IDN?":
                return "HEWLETT-PACKARD,34401A,0,11-5-2"
            case "*CLS":
                self._errors.clear()
            case "SYST:ERR?":
                return self._errors.popleft() if self._errors else '+0,"No error"'
            case "SYST:REM" | "SYST:LOC":
                self.remote = name == "SYST:REM"
            case "FUNC?":
                return '"VOLT"'
            case "CONF:VOLT" | "MEAS:VOLT?":
                self.range_v = _at_least(argument, _RANGES_V) if argument else None
                self.nplc = 10.0
                return self._read() if name.endswith("?") else None
            case "VOLT:RANG":
                self.range_v = _at_least(argument, _RANGES_V)
            case "VOLT:NPLC":
                self.nplc = _at_least(argument, _LINE_CYCLES)
            case "VOLT:RANG?":
                return f"{self.range_v or _RANGES_V[0]:+.8E}"
            case "VOLT:RANG:AUTO?":
                return str(int(self.range_v is None))
            case "VOLT:NPLC?":
                return f"{self.nplc:+.8E}"
            case "READ?":
                return self._read()
            case _:
                self._errors.append('-113,"Undefined header"')
        return None

    def _read(self) -> str | None:
        if not self.remote:
            self._errors.append('+550,"Command not allowed in local"')
            return None
        self.count_events()
        time.sleep(self.nplc / _MAINS_HZ)
        volts = (self.beam.virtual.read() / self.beam.phase()).real
        if abs(volts) > _OVER_RANGE * (self.range_v or _RANGES_V[-1]) or self.suffers("overload"):
            volts = math.copysign(9.9e37, volts)
        return f"{volts:+.8E}"


def _at_least(argument: str, steps: tuple[float, ...]) -> float:
    """The meter rounds a setting up without a word."""
    return next(step for step in steps if step >= float(argument.split(",")[0]))
