"""The link to a detector, through pyvisa."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyvisa
from pyvisa import rname
from pyvisa.constants import Parity, StatusCode, StopBits
from pyvisa_py.protocols.rpc import RPCError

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
        parity: Parity = Parity.none,
        reply_end: str = "\n",
        preamble: tuple[str, ...] = (),
    ) -> None:
        super().__init__(f"{model} at {resource}", timeout_s, Marker("*IDN?", _IDENTITY, preamble))
        self._resource, self._library, self._reply_end = resource, library, reply_end
        self._session_timeout_s = timeout_s  # Setting it is slow, so only changes are sent.
        framing: dict[str, Any] = {
            "stop_bits": stop_bits,
            "parity": parity,
            "data_bits": 7 if parity else 8,
        }
        self._serial = {"baud_rate": baud_rate, **framing} if is_serial(resource) else {}

    def require_model(self, pattern: str) -> None:
        """Connect, and see that this is the instrument that the driver was written for."""
        identity = self.exchange(lambda: self.marker_reply)
        if not re.fullmatch(pattern, identity.split(",")[1].strip()):
            raise DeviceError(
                f"The {self.name} says that it is {identity!r}. Correct driver or resource in "
                "[detector]."
            )

    def write(self, line: str) -> None:
        with self._waiting(self.timeout_s):
            self._session.write_raw(f"{line}\n".encode("ascii"))

    def read_bytes(self, count: int) -> bytes:
        """Binary data, in which a line's end means nothing."""
        with self._waiting(self.timeout_s):
            return bytes(self._session.read_bytes(count))

    def _read_line(self, timeout_s: float) -> bytes | None:
        with suppress(TimeoutError), self._waiting(timeout_s):
            return bytes(self._session.visalib.read(self._session.session, LONGEST_LINE)[0])
        return None

    @contextmanager
    def _waiting(self, timeout_s: float) -> Iterator[None]:
        """Use the session, which has one timeout for reads and writes. It fails as OSError."""
        try:
            if timeout_s != self._session_timeout_s:
                self._session.timeout, self._session_timeout_s = 1000 * timeout_s, timeout_s
            yield
        except (pyvisa.Error, RPCError) as error:  # pyvisa-py lets the latter through, on VXI-11.
            if getattr(error, "error_code", None) == StatusCode.error_timeout:
                raise TimeoutError(f"it gave no reply within {timeout_s:g} s") from error
            raise OSError(str(error)) from error

    def _connect(self) -> None:
        self._session_timeout_s = self.timeout_s
        try:
            self._session: Any = pyvisa.ResourceManager(self._library).open_resource(
                self._resource,
                open_timeout=round(1000 * self.timeout_s),
                timeout=1000 * self.timeout_s,
                read_termination=self._reply_end,
                **self._serial,
            )
        except Exception as error:  # Its backends raise ValueError, and even a bare Exception.
            raise OSError(" ".join(str(error).split())) from error

    def _resynchronise(self) -> None:
        if not is_byte_stream(self._resource):
            with suppress(OSError), self._waiting(self.timeout_s):  # Not every backend can.
                self._session.clear()
        super()._resynchronise()

    def _disconnect(self) -> None:
        with self._waiting(self._session_timeout_s):
            self._session.close()
