"""SCPI multimeters that read a detector's DC voltage: the Keysight 34401A and 3446xA."""

import re
from contextlib import ExitStack, suppress
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt
from pyvisa.constants import Parity, StopBits

from thzcam.acquisition.devices import Detector, Reading
from thzcam.errors import DeviceError
from thzcam.storage.run import Flag
from thzcam.validation import checked
from thzcam_drivers.choices import index_of
from thzcam_drivers.line_link import parse_index, parse_numbers
from thzcam_drivers.link import BadReply, Seconds
from thzcam_drivers.visa_link import VisaLink, is_serial

_RANGES_V = (0.1, 1, 10, 100, 1000)
_LINE_CYCLES = (0.02, 0.06, 0.2, 1, 10, 100)  # Only some models have 0.06.
_OVERLOAD = 9.9e37  # SCPI's infinity, and just below its NaN.
_CYCLE_S = 2 / 50  # At most: autozero doubles it.
_DEVICE_CLEAR = "\x03"  # On RS-232. It ends a measurement, and empties both queues.


class Multimeter(Detector):
    units = "V"

    @checked()
    def __init__(
        self,
        resource: str,
        *,
        range_v: float | None = None,
        nplc: float = 1.0,
        response_ms: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0,
        rs232: bool | None = None,
        baud_rate: PositiveInt = 9600,
        parity: Literal["none", "even", "odd"] = "none",
        timeout_s: Seconds = 2.0,
        visa_library: str = "",
    ) -> None:
        """`response_ms` is how long the detector in front of the meter takes to settle."""
        nplc = _LINE_CYCLES[index_of("nplc", nplc, _LINE_CYCLES)]
        if range_v is not None:
            range_v = _RANGES_V[index_of("range_v", range_v, _RANGES_V)]
        self._response_s = response_ms / 1000
        self._on_rs232 = is_serial(resource) if rs232 is None else rs232
        self._link = VisaLink(
            "multimeter",
            resource,
            library=visa_library,
            timeout_s=timeout_s + nplc * _CYCLE_S,
            baud_rate=baud_rate,
            stop_bits=StopBits.two,
            parity=Parity[parity],
            preamble=(_DEVICE_CLEAR, "SYST:REM") * self._on_rs232,
        )
        with ExitStack() as on_failure:
            on_failure.callback(self._link.close)
            self._link.require_model(r"34401A|344[67]\dA")
            self._link.exchange(lambda: self._configure(range_v, nplc))
            if (actual := self._number("VOLT:DC:NPLC?")) != nplc:
                raise DeviceError(
                    f"The {self._link.name} did not take nplc = {nplc:g}, and has {actual:g}."
                )
            on_failure.pop_all()

    def identity(self) -> str:
        return self._link.marker_reply

    def settings(self) -> dict[str, Any]:
        link = self._link
        automatic = link.exchange(lambda: parse_index(link.ask("VOLT:DC:RANG:AUTO?"), 2))
        return {
            "range_v": "auto" if automatic else self._number("VOLT:DC:RANG?"),
            "nplc": self._number("VOLT:DC:NPLC?"),
        }

    def read(self) -> Reading:
        volts = self._number("READ?")
        return Reading(volts, flags=Flag.OVERLOAD if abs(volts) >= _OVERLOAD else Flag.NONE)

    def settling_time_s(self) -> float:
        return self._response_s

    def correlation_time_s(self) -> float:
        return self._response_s / 2

    def range_limit(self) -> float | None:
        range_v = self.settings()["range_v"]
        return None if range_v == "auto" else float(range_v)

    def close(self) -> None:
        if self._on_rs232:
            with suppress(DeviceError):  # It may be silent, which is why we are closing.
                self._link.exchange(lambda: self._link.write("SYST:LOC"), attempts=1)
        self._link.close()

    def _configure(self, range_v: float | None, nplc: float) -> None:
        # CONF presets the integration time, so it goes first. It also asks for one sample, at once.
        configure = "CONF:VOLT:DC" if range_v is None else f"CONF:VOLT:DC {range_v:g}"
        for command in ("*CLS", configure, f"VOLT:DC:NPLC {nplc:g}"):
            self._link.write(command)
        reply = self._link.ask("SYST:ERR?")
        if not (error := re.fullmatch(r'([-+]?\d+),"(.*)"', reply)):
            raise BadReply(f"it answered {reply!r} when asked for its errors")
        if int(error[1]):
            raise DeviceError(f"The {self._link.name} refused range_v or nplc: {error[2]}.")

    def _number(self, query: str) -> float:
        return self._link.exchange(lambda: parse_numbers(self._link.ask(query), 1)[0])
