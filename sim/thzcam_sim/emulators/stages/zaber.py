"""A Zaber stage with one axis, at address 1."""

import re

from thzcam_sim.emulators.stages.carriage import TRAVEL_MM, Carriage

MICROSTEP_UM = 0.047625
_COMMAND = re.compile(
    r"/(?:(\d+) ?(?:(\d+) ?(?:(\d+) ?)?)?)?([^:]*)(?::([0-9A-Fa-f]{2}))?", re.ASCII
)
_LIMIT = round(TRAVEL_MM * 1000 / MICROSTEP_UM)
_SETTINGS = {
    "limit.min": 0,
    "limit.max": _LIMIT,
    "resolution": 64,
    "deviceid": 99999,
    "version": "7.38",
    "system.axiscount": 1,
    "comm.packet.size.max": 80,
}


class _Rejected(Exception):
    pass


class EmulatedZaber(Carriage):
    stale_replies = b"@01 1 OK IDLE -- 123\r\n!01 1 IDLE --\r\n#01 0 text\r\n"
    _interrupted = False

    def answer_line(self, line: str) -> str:
        if not (found := _COMMAND.fullmatch(line)):
            return ""
        device, axis, message_id, words, checksum = found.groups()
        damaged = checksum and (sum(line[1:-3].encode()) + int(checksum, 16)) % 256
        if damaged or int(device or 0) > 1:
            return ""
        try:
            if int(axis or 0) > 1:
                raise _Rejected("BADAXIS")
            verdict, data = "OK", self._execute(words.split())
        except _Rejected as reason:
            verdict, data = "RJ", str(reason)
        state, warning = "BUSY" if self.moving else "IDLE", [*self._warnings(), "--"][0]
        fields = (
            "01",
            axis or "0",
            message_id and message_id.zfill(2),
            verdict,
            state,
            warning,
            data,
        )
        body = " ".join(filter(None, fields))
        return f"@{body}:{-sum(body.encode()) % 256:02X}\r\n" if checksum else f"@{body}\r\n"

    def _execute(self, words: list[str]) -> str:
        steps = round(self.position_mm * 1000 / MICROSTEP_UM)
        match words:
            case []:
                pass
            case ["get", "pos"]:
                return str(steps if self.homed else _LIMIT)
            case ["get", name] if name in _SETTINGS:
                return str(_SETTINGS[name])
            case ["home"]:
                self._interrupted = False
                self.set_off(0.0, homing=True)
            case ["move", "abs" | "rel" as kind, number] if re.fullmatch(r"-?\d{1,12}", number):
                goal = int(number) + steps * (kind == "rel")
                if not self.homed or not 0 <= goal <= _LIMIT:
                    raise _Rejected("BADDATA")
                self._interrupted = self.moving
                self.set_off(goal * MICROSTEP_UM / 1000)
            case ["stop"]:
                self._interrupted = self.moving
                self.halt()
            case ["warnings"] | ["warnings", "clear"]:
                warnings = self._warnings()
                self.stalled &= "clear" not in words
                return " ".join([f"{len(warnings):02}", *warnings])
            case _:
                raise _Rejected("BADCOMMAND")
        return "0"

    def _warnings(self) -> list[str]:
        """The most urgent first."""
        return ["FS"] * self.stalled + ["WR"] * (not self.homed) + ["NI"] * self._interrupted
