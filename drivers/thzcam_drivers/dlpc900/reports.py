"""The two ways to carry 64-byte HID reports: USB, and loopback to the emulator."""

import socket
from contextlib import suppress

from thzcam.errors import DeviceError

REPORT_BYTES = 64
_VENDOR, _PRODUCT = 0x0451, 0xC900


class UsbReports:
    def __init__(self, timeout_s: float) -> None:
        try:
            import hid
        except ImportError:
            raise DeviceError("The DLPC900 needs hidapi: pip install hidapi") from None
        self._device, self._timeout_ms = hid.device(), max(1, round(1000 * timeout_s))
        # The board has a second interface under the same numbers, which takes no commands.
        found = [one for one in hid.enumerate(_VENDOR, _PRODUCT) if one["interface_number"] == 0]
        if not found:
            raise OSError("there is none on USB")
        try:
            self._device.open_path(found[0]["path"])
        except OSError as error:
            raise OSError(f"{error} (on Linux it needs a udev rule: see docs/drivers.md)") from None

    def write(self, reports: list[bytes]) -> None:
        for report in reports:
            if self._device.write(b"\0" + report) < 0:  # hidapi wants the report's id first.
                raise OSError("a USB write failed")

    def read(self) -> bytes:
        """One report, or nothing after the timeout."""
        return bytes(self._device.read(REPORT_BYTES, self._timeout_ms))

    def close(self) -> None:
        self._device.close()


class LoopbackReports:
    def __init__(self, port: int, timeout_s: float) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), timeout_s)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def write(self, reports: list[bytes]) -> None:
        self._socket.sendall(b"".join(reports))

    def read(self) -> bytes:
        with suppress(TimeoutError):
            return self._socket.recv(REPORT_BYTES)
        return b""

    def close(self) -> None:
        self._socket.close()
