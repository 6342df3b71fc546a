"""A linear stage on a Newport SMC100CC, at address 1."""

import re

from thzcam_sim.emulators.stages.carriage import TRAVEL_MM, Carriage

_FOLLOWING_ERROR = 1 << 5
_WHILE_TRACKING = {"28": "46", "33": "37"}
_WRONG_STATE = {"0A": "H", "1E": "L", "28": "M", "33": "K", "3D": "J"}


class EmulatedNewport(Carriage):
    stale_replies = b"1TS000033\r\n1TP77.7\r\n"
    tracking = False  # As a CONEX-CC can be set to, which then reports other states.
    _error = "@"

    def answer_line(self, line: str) -> str:
        found = re.fullmatch(r"0?1([A-Z]{2})(.*)", line.upper().replace(" ", ""))
        if not found:
            return ""
        name, argument = found.groups()
        if (value := self._query(name, argument)) is not None:
            return f"1{name}{value}\r\n"
        self._error = self._command(name, argument) or self._error
        return ""

    def _query(self, name: str, argument: str) -> str | None:
        match name, argument:
            case "TP", _:
                return f"{self.position_mm if self.homed else 0:.6f}"
            case "TS", _:
                state = self._state()
                state = _WHILE_TRACKING.get(state, state) if self.tracking else state
                return f"{_FOLLOWING_ERROR * self.stalled:04X}{state}"
            case "TE", _:
                error, self._error = self._error, "@"
                return error
            case "VE", _:
                return " SMC_CC - Controller-driver version 3.1.2"
            case "ID" | "SL" | "SR" | "VA", "?":
                limits = {"SL": 0, "SR": TRAVEL_MM, "VA": self.speed_mm_per_s}
                return str(limits.get(name, "EMULATED"))
        return None

    def _command(self, name: str, argument: str) -> str | None:
        """The letter of its error, if it is refused."""
        state = self._state()
        match name:
            case "OR" if state == "0A":
                self.set_off(0.0, homing=True)
            case "PA" | "PR" if state == "33":
                if not re.fullmatch(r"[-+]?\d+\.?\d*", argument):
                    return "C"
                goal_mm = float(argument) + self.position_mm * (name == "PR")
                if not 0 <= goal_mm <= TRAVEL_MM:
                    return "G"
                self.set_off(goal_mm)
            case "ST" if self.moving:
                self.halt()
            case "RS":
                self.halt()
                self.homed = self.stalled = False
            case "OR" | "PA" | "PR" | "ST":
                return _WRONG_STATE[state]
            case _:
                return "A"
        return None

    def _state(self) -> str:
        if self.moving:
            return "1E" if self.homing else "28"
        return "3D" if self.stalled else "33" if self.homed else "0A"
