"""The link to a stage, through pyserial."""

import serial

from thzcam.errors import InputError
from thzcam_drivers.line_link import LONGEST_LINE, LineLink, Marker


class SerialLink(LineLink):
    """`port` is a name such as "COM4", or a pyserial URL such as "socket://host:55550"."""

    def __init__(
        self,
        model: str,
        port: str,
        *,
        timeout_s: float,
        baud_rate: int,
        xon_xoff: bool = False,
        marker: Marker | None = None,
    ) -> None:
        super().__init__(f"{model} at {port}", timeout_s, marker)
        try:
            self._port = serial.serial_for_url(
                port,
                baud_rate,
                xonxoff=xon_xoff,
                write_timeout=timeout_s,
                exclusive=True,
                do_not_open=True,
            )
        except ValueError as error:
            raise InputError(f"[stage] port = {port!r}: {error}.") from None

    def write(self, line: str) -> None:
        self._port.write(f"{line}\r\n".encode("ascii"))

    def _read_line(self, timeout_s: float) -> bytes | None:
        if self._port.timeout != timeout_s:
            self._port.timeout = timeout_s
        line = self._port.read_until(b"\n", LONGEST_LINE)
        return line if line.endswith(b"\n") else None

    def _connect(self) -> None:
        self._port.open()  # Which discards what was queued.

    def _disconnect(self) -> None:
        self._port.close()
