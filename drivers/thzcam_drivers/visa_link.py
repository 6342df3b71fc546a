"""The link to a detector, through pyvisa."""

import re
from contextlib import suppress
from typing import Any

import pyvisa
from pyvisa import rname
from pyvisa.constants import StatusCode, StopBits

from thzcam.errors import DeviceError, InputError
from thzcam_drivers.line_link import LONGEST_LINE, LineLink, Marker

_IDENTITY = r"[A-Za-z][\w .-]*,[\w -]+,[^,]*,[^,]+$"  # Maker, model, serial number, firmware.


def is_byte_stream(resource: str) -> bool:
    """A serial port or a raw socket, as opposed to GPIB, USB or VXI-11."""
    return is_serial(resource) or _parsed(resource).resource_class == "SOCKET"


def is_serial(resource: str) -> bool:
    return _parsed(resource).interface_type == "ASRL"


def _parsed(resource: str) -> rname.ResourceName:
    try:
        return rname.parse_resource_name(resource)
    except rname.InvalidResourceName:
        raise InputError(
            f'resource = {resource!r} is not a VISA address such as "GPIB0::8::INSTR", '
            '"ASRL3::INSTR" (COM3) or "TCPIP::192.168.0.5::5025::SOCKET".'
        ) from None


class VisaLink(LineLink):
    """`marker_reply` is the instrument's identity."""

    def __init__(
        self,
        model: str,
        resource: str,
        *,
        library: str,
        timeout_s: float,
        baud_rate: int,
        stop_bits: StopBits = StopBits.one,
        reply_end: str = "\n",
        preamble: tuple[str, ...] = (),
    ) -> None:
        super().__init__(f"{model} at {resource}", timeout_s, Marker("*IDN?", _IDENTITY, preamble))
        self._resource, self._library, self._reply_end = resource, library, reply_end
        self._session_timeout_s = timeout_s  # Setting it is slow, so only changes are sent.
        self._framing: dict[str, Any] = (
            {"baud_rate": baud_rate, "stop_bits": stop_bits} if is_serial(resource) else {}
        )

    def require_model(self, pattern: str) -> None:
        """Connect, and see that this is the instrument that the driver was written for."""
        identity = self.exchange(lambda: self.marker_reply)
        if not re.fullmatch(pattern, identity.split(",")[1].strip()):
            raise DeviceError(
                f"The {self.name} says that it is {identity!r}. Correct driver or resource in "
                "[detector]."
            )

    def write(self, line: str) -> None:
        try:
            self._session.write_raw(f"{line}\n".encode("ascii"))
        except pyvisa.Error as error:
            raise OSError(str(error)) from error

    def _read_line(self, timeout_s: float) -> bytes | None:
        try:
            if timeout_s != self._session_timeout_s:
                self._session.timeout, self._session_timeout_s = 1000 * timeout_s, timeout_s
            line: bytes = self._session.visalib.read(self._session.session, LONGEST_LINE)[0]
        except pyvisa.VisaIOError as error:
            if error.error_code == StatusCode.error_timeout:
                return None
            raise OSError(str(error)) from error
        return line

    def _connect(self) -> None:
        self._session_timeout_s = self.timeout_s
        try:
            self._session: Any = pyvisa.ResourceManager(self._library).open_resource(
                self._resource,
                open_timeout=round(1000 * self.timeout_s),
                timeout=1000 * self.timeout_s,
                read_termination=self._reply_end,
                **self._framing,
            )
        except Exception as error:  # Its backends raise ValueError, and even a bare Exception.
            raise OSError(" ".join(str(error).split())) from error

    def _resynchronise(self) -> None:
        if not is_byte_stream(self._resource):
            with suppress(pyvisa.Error):  # Not every backend has a device clear.
                self._session.clear()
        super()._resynchronise()

    def _disconnect(self) -> None:
        with suppress(pyvisa.Error):
            self._session.close()
