"""The DLPC900's messages, from its programmer's guide (DLPU018)."""

import struct
from collections.abc import Iterable
from enum import IntEnum

from thzcam.errors import DeviceError
from thzcam_drivers.dlpc900.reports import REPORT_BYTES, LoopbackReports, UsbReports
from thzcam_drivers.link import BadReply, Link

_READ, _REPLY_WANTED, _FAILED = 0x80, 0x40, 0x20
_MOST_STALE_REPLIES = 64
_ERRORS = {
    3: "unknown command",
    5: "wrong mode",
    6: "bad parameter",
    7: "item missing",
    8: "out of memory",
    13: "delay out of range",
    14: "exposure out of range",
}


class HidCommand(IntEnum):
    ERROR_CODE = 0x0100
    IDLE_MODE = 0x0201
    VERSIONS = 0x0205
    DMD_TYPE = 0x0206
    PARK = 0x0609
    HARDWARE_STATUS = 0x1A0A
    MAIN_STATUS = 0x1A0C
    DISPLAY_MODE = 0x1A1B
    TRIGGER_OUT_2 = 0x1A1E
    RUN = 0x1A24
    IMAGE_START = 0x1A2A
    IMAGE_DATA = 0x1A2B
    SECOND_IMAGE_START = 0x1A2C
    SECOND_IMAGE_DATA = 0x1A2D
    TABLE_SIZE = 0x1A31
    TABLE_ORDER = 0x1A32
    TABLE_ENTRY = 0x1A34


Message = tuple[HidCommand, bytes]
_UNANSWERED = (
    HidCommand.IMAGE_DATA,
    HidCommand.SECOND_IMAGE_DATA,
    HidCommand.TABLE_ORDER,
)  # As TI does.


class HidLink(Link):
    """A reply repeats its request's sequence number, so a late one is simply skipped."""

    def __init__(self, emulator_port: int | None, timeout_s: float) -> None:
        super().__init__(f"DLPC900 on {f'port {emulator_port}' if emulator_port else 'USB'}")
        self._emulator_port, self._timeout_s, self._sequence = emulator_port, timeout_s, 0

    def ask(self, command: HidCommand, size: int = 1) -> bytes:
        """The first `size` bytes of what `command` reads."""
        self._reports.write(self._pack(_READ | _REPLY_WANTED, command, b""))
        if len(data := self._reply(command)) < size:
            raise BadReply(f"it gave {len(data)} bytes for {command.name}, not {size}")
        return data[:size]

    def send(self, messages: Iterable[Message]) -> None:
        for command, data in messages:
            if command in _UNANSWERED:
                self._reports.write(self._pack(0, command, data))
                continue
            self._reports.write(self._pack(_REPLY_WANTED, command, data))
            self._reply(command)

    def check(self, what: str) -> None:
        """Raise if the last message failed, which is how an unanswered one is checked."""
        if code := self.ask(HidCommand.ERROR_CODE)[0]:
            reason = _ERRORS.get(code, "see DLPU018")
            raise DeviceError(f"The {self.name} refused {what}: error {code}, {reason}.")

    def _pack(self, flags: int, command: HidCommand, data: bytes) -> list[bytes]:
        self._sequence = (self._sequence + 1) % 256
        message = struct.pack("<BBHH", flags, self._sequence, 2 + len(data), command) + data
        message += bytes(-len(message) % REPORT_BYTES)
        return [message[at : at + REPORT_BYTES] for at in range(0, len(message), REPORT_BYTES)]

    def _reply(self, command: HidCommand) -> bytes:
        for _ in range(_MOST_STALE_REPLIES):
            if len(report := self._reports.read()) < 4:
                raise TimeoutError(f"it gave no reply within {self._timeout_s:g} s")
            flags, sequence, size = struct.unpack_from("<BBH", report)
            if sequence != self._sequence:
                continue
            if flags & _FAILED:
                if command != HidCommand.ERROR_CODE:
                    self.check(command.name)
                raise BadReply(f"it marked {command.name} as failed")
            return report[4 : 4 + size]
        raise BadReply("it keeps answering other requests")

    def _connect(self) -> None:
        port, timeout_s = self._emulator_port, self._timeout_s
        self._reports = LoopbackReports(port, timeout_s) if port else UsbReports(timeout_s)

    def _resynchronise(self) -> None:
        self.ask(HidCommand.ERROR_CODE)  # Finds out whether the link is dead.

    def _disconnect(self) -> None:
        self._reports.close()
