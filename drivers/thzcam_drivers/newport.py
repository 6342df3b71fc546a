"""Linear stages on a Newport SMC100 or CONEX-CC controller."""

import re
from typing import Annotated, Literal

from pydantic import Field

from thzcam.errors import DeviceError
from thzcam.validation import checked
from thzcam_drivers.line_link import Marker, parse_numbers
from thzcam_drivers.link import BadReply, Seconds
from thzcam_drivers.polled_stage import PolledStage
from thzcam_drivers.serial_link import SerialLink

_BAUD_RATES = {"smc100": 57600, "conex": 921600}
_NOT_REFERENCED, _READY = range(0x0A, 0x12), range(0x32, 0x39)
_HOMING = (0x1E, 0x1F)
_MOVING = {"smc100": (0x28,), "conex": (0x28, 0x46, 0x47)}  # Tracking; on an SMC100, jogging.
_REFUSALS = {
    "C": "the value is out of range",
    "G": "that is beyond its own limits",
    "H": "it is not homed",
    "I": "it is being configured",
    "J": "it is disabled",
    "L": "it is homing",
}
_FAULTS = (
    "negative end of run",
    "positive end of run",
    "peak current",
    "RMS current",
    "short circuit",
    "following error",
    "homing timeout",
    "wrong stage",
    "low voltage",
    "power exceeded",
)


class Newport(PolledStage):
    @checked()
    def __init__(
        self,
        port: str,
        *,
        controller: Literal["smc100", "conex"] = "smc100",
        address: Annotated[int, Field(ge=1, le=31)] = 1,
        timeout_s: Seconds = 2.0,
        move_timeout_s: Seconds = 120.0,
    ) -> None:
        self._address, self._moving = address, _MOVING[controller]
        link = SerialLink(
            "Newport stage",
            port,
            timeout_s=timeout_s,
            baud_rate=_BAUD_RATES[controller],
            xon_xoff=True,
            marker=Marker(f"{address}VE", rf"(?<={address}VE).*"),
        )
        super().__init__(link, move_timeout_s)

    def position_mm(self) -> float:
        if self._status()[1] in (*_NOT_REFERENCED, *_HOMING):
            raise self._not_homed()
        return self._link.exchange(lambda: parse_numbers(self._ask("TP"), 1)[0])

    def stop(self) -> None:
        self._command("ST", harmless="DHJK")  # It is not moving.

    def _identify(self) -> str:
        stage = self._link.exchange(lambda: self._ask("ID?")).strip()
        return f"Newport {stage} on {self._link.marker_reply}"

    def _start_move(self, position_mm: float) -> None:
        # It is moving already if the command is a repeat. The arrival is checked in any case.
        self._command(f"PA{position_mm:.6f}", harmless="M")

    def _start_homing(self) -> None:
        self._command("OR", harmless="EKL")  # It is homing or homed already.

    def _is_moving(self) -> bool:
        errors, state = self._status()
        if state not in (*_HOMING, *self._moving, *_READY):
            faults = ", ".join(name for bit, name in enumerate(_FAULTS) if errors >> bit & 1)
            raise DeviceError(
                f"The {self._link.name} gave up its move ({faults or 'no fault reported'}; state "
                f"{state:02X}). Clear its way, switch it off and on, and home it."
            )
        return state not in _READY

    def _status(self) -> tuple[int, int]:
        return divmod(int(self._link.exchange(lambda: self._ask("TS", "[0-9A-F]{6}")), 16), 256)

    def _command(self, command: str, harmless: str) -> None:
        """A command never answers, even when it is refused, so ask how it went."""

        def dialogue() -> str:
            self._ask("TE", "[@-Z]")  # Forget any earlier error.
            self._link.write(f"{self._address}{command}")
            return self._ask("TE", "[@-Z]")

        if (error := self._link.exchange(dialogue)) not in f"@{harmless}":
            reason = _REFUSALS.get(error, "see its manual")
            raise DeviceError(f"The {self._link.name} refused {command}: {reason} ({error}).")

    def _ask(self, query: str, expected: str = ".*") -> str:
        reply = self._link.ask(f"{self._address}{query}")
        if not (found := re.fullmatch(f"0?{self._address}{query[:2]}({expected})", reply)):
            raise BadReply(f"it answered {reply!r} to {query}")
        return found[1]
