"""The Stanford Research Systems SR830 lock-in."""

from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from thzcam.acquisition.devices import Reading
from thzcam.acquisition.timed import BatchReadings, Pace, Pulse, Recorder
from thzcam.control import checkpoint
from thzcam.errors import DeviceError
from thzcam.storage.run import Flag
from thzcam.validation import checked
from thzcam_drivers.choices import series
from thzcam_drivers.line_link import parse_index, parse_numbers
from thzcam_drivers.link import BadReply, Seconds
from thzcam_drivers.lockin import SLOPES_DB, LockIn, Setting, flags_of, latched_status
from thzcam_drivers.visa_link import VisaLink, is_byte_stream

_STATUS_BITS = {Flag.OVERLOAD: 0b0111, Flag.UNLOCKED: 0b1000}
_TIME_CONSTANT_CHANGED = 1 << 5
_OUTPUT_OVERLOAD = 1 << 2
_FASTEST_HZ, _STORED_WITHIN_S = 512, 0.002  # Triggers, and how long after one it may sample.
_BUFFER_POINTS = 16383
_POINTS_IN_A_TRANSFER = 128  # Half a second at 9600 baud, so that a stop gets through.
# The displays are what is stored. One point for each trigger, once round, and no start by trigger.
_START_STORING = "DDEF 1,0,0;DDEF 2,0,0;SRAT 14;SEND 0;TSTR 0;REST;STRT"


class SR830(LockIn):
    MODELS, RANGE = "SR830", "sensitivity_v"
    SETTINGS: ClassVar = {
        "reference": Setting("FMOD", ("external", "internal")),
        "input": Setting("ISRC", ("A", "A-B", "current, 1 MOhm", "current, 100 MOhm")),
        "coupling": Setting("ICPL", ("AC", "DC")),
        "reserve": Setting("RMOD", ("high", "normal", "low noise")),
        "sync_filter": Setting("SYNC", (False, True)),
        "sensitivity_v": Setting("SENS", series(2e-9, (1, 2, 5), 27)),
        "slope_db": Setting("OFSL", SLOPES_DB),
        "time_constant_s": Setting("OFLT", series(1e-5, (1, 3), 20)),
    }

    @checked()
    def __init__(
        self,
        resource: str,
        *,
        time_constant_s: float | None = None,
        slope_db: float | None = None,
        sensitivity_v: float | None = None,
        interface: Literal["rs232", "gpib"] | None = None,
        baud_rate: PositiveInt = 9600,
        timeout_s: Seconds = 2.0,
        visa_library: str = "",
    ) -> None:
        """`interface` is the SR830's own socket, which matters if an adapter stands between."""
        on_rs232 = is_byte_stream(resource) if interface is None else interface == "rs232"
        link = VisaLink(
            "SR830",
            resource,
            library=visa_library,
            timeout_s=timeout_s,
            baud_rate=baud_rate,
            reply_end="\r" if on_rs232 else "\n",
            preamble=("OUTX 0" if on_rs232 else "OUTX 1",),
        )
        filtering = {"time_constant_s": time_constant_s, "slope_db": slope_db}
        super().__init__(link, filtering | {"sensitivity_v": sensitivity_v})
        self._time_constant_in_force: int | None = None
        link.exchange(lambda: link.write("OEXP 1,0,0;OEXP 2,0,0"))  # Offsets alter what is read.

    def arm(self) -> None:
        super().arm()
        self._time_constant_in_force = self._link.exchange(self._time_constant_index)

    def fastest_hz(self, settle_s: float) -> float:
        return min(_FASTEST_HZ, 1 / (settle_s + _STORED_WITHIN_S))

    def recorder(self, pace: Pace) -> Recorder:
        return _StorageRecorder(self._link, pace, self._status, self._full_scale())

    def _snap(self) -> Reading:
        x, y = parse_numbers(self._link.ask("SNAP? 1,2;LIAS?"), 2)
        return Reading(x, y, flags_of(self._status(), _STATUS_BITS))

    def _status(self) -> int:
        """The reply to a LIAS? that was sent."""
        link = self._link
        status = parse_index(link.read(), 256)
        changed = status & _TIME_CONSTANT_CHANGED and self._time_constant_in_force is not None
        if changed and self._time_constant_index() != self._time_constant_in_force:
            raise DeviceError(
                f"The {link.name} changed its time constant by itself, so the wait after each "
                "mask no longer fits. Check the reference frequency."
            )
        return status

    def _full_scale(self) -> float:
        """In its units. With a current input, 1 V reads as 1 µA."""
        return float(self._setting("sensitivity_v")) * (1 if self.units == "V" else 1e-6)

    def _time_constant_index(self) -> int:
        return parse_index(self._link.ask("OFLT?"), 20)


class _StorageRecorder(Recorder):
    capacity = _BUFFER_POINTS - 1  # With room for a trigger too many.

    def __init__(
        self, link: VisaLink, pace: Pace, read_status: Callable[[], int], full_scale: float
    ) -> None:
        self._link, self._read_status, self._full_scale = link, read_status, full_scale
        self.pulse = Pulse("rising", pace.settle_s, pace.period_s - _STORED_WITHIN_S)

    def arm(self, count: int) -> None:
        self._link.exchange(lambda: self._status_after(_START_STORING))

    def collect(self) -> BatchReadings:
        link = self._link
        status = latched_status(link, lambda: self._status_after("PAUS"))
        count = link.exchange(self._stored)
        x, y = (self._trace(channel, count) for channel in (1, 2))
        # A status holds for the whole batch, but the values tell which of them were clipped.
        clipped = np.maximum(abs(x), abs(y)) >= self._full_scale
        shared = flags_of(status & ~_OUTPUT_OVERLOAD, _STATUS_BITS)
        own = flags_of(status & _OUTPUT_OVERLOAD, _STATUS_BITS) * clipped
        return BatchReadings(x, y, (shared | own).astype(np.uint8))

    def _status_after(self, commands: str) -> int:
        self._link.write(f"{commands};LIAS?")
        return self._read_status()

    def _stored(self) -> int:
        return parse_index(self._link.ask("SPTS?"), _BUFFER_POINTS + 1)

    def _trace(self, channel: int, count: int) -> NDArray[np.float64]:
        def transfer() -> bytes:
            points = min(_POINTS_IN_A_TRANSFER, count - len(data) // 4)
            self._link.write(f"TRCB? {channel},{len(data) // 4},{points}")
            part = self._link.read_bytes(4 * points)
            if self._stored() != count:  # Binary data has no frame, but a stray byte shows here.
                raise BadReply("it sent more than the points that were asked for")
            return part

        data = b""
        while len(data) < 4 * count:
            checkpoint()
            data += self._link.exchange(transfer)
        return np.frombuffer(data, "<f4").astype(float)
