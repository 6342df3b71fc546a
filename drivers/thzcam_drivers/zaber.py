"""Zaber stages, in their ASCII protocol."""

import re
import secrets
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PositiveInt

from thzcam.errors import DeviceError
from thzcam.validation import checked
from thzcam_drivers.link import BadReply, Seconds
from thzcam_drivers.polled_stage import PolledStage
from thzcam_drivers.serial_link import SerialLink

_REPLY = re.compile(
    r"@(?P<body>(?P<device>\d\d) \d (?P<id>\d\d) (?P<verdict>OK|RJ) (?P<state>IDLE|BUSY) "
    r"(?P<warning>[A-Z]{2}|--) (?P<data>[^:]+))(:(?P<checksum>[0-9A-F]{2}))?",
    re.ASCII,
)
_FAULTS = {"FS": "stalled", "FE": "ran into a limit sensor", "FD": "has its motor driver disabled"}
_UNREFERENCED = {"WR", "WH"}


class Reply(NamedTuple):
    device: int
    message_id: int
    accepted: bool
    busy: bool
    warning: str
    data: str


def checksum(body: str) -> str:
    return f"{-sum(body.encode()) % 256:02X}"


def parse_reply(line: str) -> Reply | None:
    """None for anything else: an alert, an info message, or a reply damaged on its way."""
    found = _REPLY.fullmatch(line)
    if not found or found["checksum"] not in (None, checksum(found["body"])):
        return None
    accepted, busy = found["verdict"] == "OK", found["state"] == "BUSY"
    address = int(found["device"]), int(found["id"])
    return Reply(*address, accepted, busy, found["warning"], found["data"])


class Zaber(PolledStage):
    @checked()
    def __init__(
        self,
        port: str,
        microstep_um: Annotated[float, Field(gt=0, allow_inf_nan=False)],
        *,
        address: Annotated[int, Field(ge=1, le=99)] = 1,
        axis: Annotated[int, Field(ge=1, le=9)] = 1,
        baud_rate: PositiveInt = 115200,
        timeout_s: Seconds = 2.0,
        move_timeout_s: Seconds = 120.0,
    ) -> None:
        """`microstep_um` is on the stage's data sheet: the device cannot be asked for it."""
        self._address, self._axis, self._microstep_um = address, axis, microstep_um
        self._message_id = secrets.randbelow(100)  # Unlikely to be where the last program stopped.
        link = SerialLink("Zaber stage", port, timeout_s=timeout_s, baud_rate=baud_rate)
        super().__init__(link, move_timeout_s)

    def settings(self) -> dict[str, Any]:
        resolution = self._command("get resolution").data
        return {"microstep_um": self._microstep_um, "resolution": resolution}

    def position_mm(self) -> float:
        reply = self._command("get pos", expected=r"-?\d{1,18}")
        # A reply shows only the most urgent flag.
        if reply.warning != "--" and _UNREFERENCED & {*self._command("warnings").data.split()}:
            raise self._not_homed()
        return int(reply.data) * self._microstep_um / 1000

    def stop(self) -> None:
        self._command("stop")

    def _identify(self) -> str:
        model, firmware = (self._command(f"get {name}", 0).data for name in ("deviceid", "version"))
        return f"Zaber device {model}, firmware {firmware}"

    def _start_move(self, position_mm: float) -> None:
        self._command("warnings clear")  # Or an earlier stall would be blamed on this move.
        self._command(f"move abs {round(position_mm * 1000 / self._microstep_um)}")

    def _start_homing(self) -> None:
        self._command("warnings clear")
        self._command("home")

    def _is_moving(self) -> bool:
        reply = self._command("")
        if reply.warning.startswith("F"):
            raise DeviceError(
                f"The {self._link.name} {_FAULTS.get(reply.warning, 'has a fault')} "
                f"({reply.warning}). Clear its way, and home it."
            )
        return reply.busy

    def _command(self, words: str, axis: int | None = None, expected: str = ".*") -> Reply:
        def dialogue() -> Reply:
            self._message_id = (self._message_id + 1) % 100
            target = f"{self._address} {self._axis if axis is None else axis}"
            body = f"{target} {self._message_id:02} {words}".rstrip()
            self._link.write(f"/{body}:{checksum(body)}")
            replies = filter(None, map(parse_reply, self._link.lines()))
            reply = next(r for r in replies if r[:2] == (self._address, self._message_id))
            if reply.accepted and not re.fullmatch(expected, reply.data):
                raise BadReply(f"it answered {reply.data!r} to {words!r}")
            return reply

        if not (reply := self._link.exchange(dialogue)).accepted:
            raise DeviceError(
                f"The {self._link.name} refused {words!r} ({reply.data}). Check axis, "
                "microstep_um and limits_mm in [stage] against the stage's own travel."
            )
        return reply
