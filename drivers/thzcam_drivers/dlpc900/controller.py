"""What a DLPC900 is, and the state that it must be in to take patterns."""

import struct
import time
from typing import NamedTuple

from thzcam.errors import DeviceError
from thzcam_drivers.dlpc900.link import HidCommand, HidLink


class Dmd(NamedTuple):
    name: str
    display_px: tuple[int, int]
    shortest_us: int  # Of a one-bit pattern, from DLPU018.


_DMDS = {
    1: Dmd("DLP6500", (1080, 1920), 105),
    2: Dmd("DLP9000", (1600, 2560), 105),
    3: Dmd("DLP670S", (1600, 2716), 100),
    4: Dmd("DLP500YX", (1200, 2048), 62),
    5: Dmd("DLP5500", (768, 1024), 94),
}
STOP = (HidCommand.RUN, b"\0")
_START = (HidCommand.RUN, b"\2")
_VIDEO, _ON_THE_FLY = b"\0", b"\3"
_HEALTH_BITS, _HEALTHY = 0b1111, 0b0001  # These five are of the hardware status.
_TWO_CONTROLLERS, _ABORTED, _SEQUENCER_ERROR = 1 << 4, 1 << 6, 1 << 7
_PARKED, _RUNNING = 1 << 0, 1 << 1  # Of the main status.
_LEAST_IDLE_S = 3.0
_FIRST_FIRMWARE_TO_PARK = (4, 1, 0)
_PATIENCE_S, _POLL_S = 0.5, 0.001


class Controller:
    """Make and use it inside an exchange on its link."""

    def __init__(self, link: HidLink) -> None:
        self._link = link
        status, dmd_type = link.ask(HidCommand.HARDWARE_STATUS)[0], link.ask(HidCommand.DMD_TYPE)[0]
        if status & _HEALTH_BITS != _HEALTHY or dmd_type not in _DMDS:
            raise DeviceError(
                f"The {link.name} reports a fault or an unknown DMD (status {status:#04x}, type "
                f"{dmd_type}). Check the DMD's cable with the power off."
            )
        self.dmd, self.halves = _DMDS[dmd_type], 2 if status & _TWO_CONTROLLERS else 1
        self.firmware: tuple[int, ...] = struct.unpack("<HBB", link.ask(HidCommand.VERSIONS, 4))[
            ::-1
        ]
        if link.ask(HidCommand.IDLE_MODE)[0]:
            time.sleep(_LEAST_IDLE_S)  # Who turned it on, and when, is unknown.
            link.send([(HidCommand.IDLE_MODE, b"\0")])

    def stop_for_patterns(self) -> None:
        """Stop, in pattern-on-the-fly mode."""
        link = self._link
        if (mode := link.ask(HidCommand.DISPLAY_MODE)) != _VIDEO:  # Which refuses a stop.
            link.send([STOP])
        if mode == _ON_THE_FLY:
            return
        link.send([(HidCommand.DISPLAY_MODE, _ON_THE_FLY), STOP])
        if self.firmware >= _FIRST_FIRMWARE_TO_PARK:  # Or mirrors may freeze: advisory DLPT028.
            for parked in (True, False):
                link.send([(HidCommand.PARK, bytes([parked]))])
                self._await(_PARKED, parked)

    def start(self, for_ever: bool) -> None:
        self._link.send([_START])
        status = self._link.ask(HidCommand.HARDWARE_STATUS)[0]
        # Any stop may leave the abort bit set, so it counts only if the sequence does not run.
        if status & _SEQUENCER_ERROR or (
            for_ever and status & _ABORTED and not self._await(_RUNNING, True)
        ):
            raise self._failure(status)

    def await_end(self) -> None:
        """Of a single pass, which should be over by now."""
        self._await(_RUNNING, False)
        if (status := self._link.ask(HidCommand.HARDWARE_STATUS)[0]) & _SEQUENCER_ERROR:
            raise self._failure(status)

    def _await(self, bit: int, is_set: bool) -> bool:
        deadline_s = time.monotonic() + _PATIENCE_S
        while bool(self._link.ask(HidCommand.MAIN_STATUS)[0] & bit) != is_set:
            if time.monotonic() > deadline_s:
                return False
            time.sleep(_POLL_S)
        return True

    def _failure(self, status: int) -> DeviceError:
        return DeviceError(
            f"The sequencer of the {self._link.name} failed (status {status:#04x}). Switch it off "
            "and on. If that does not help, lower rate_hz, or set batch = 1 in [modulator]."
        )
