"""The Stanford Research Systems SR830 lock-in."""

from typing import ClassVar, Literal

from pydantic import PositiveInt

from thzcam.acquisition.devices import Reading
from thzcam.errors import DeviceError
from thzcam.storage.run import Flag
from thzcam_drivers.choices import series
from thzcam_drivers.line_link import parse_index, parse_numbers
from thzcam_drivers.link import Seconds
from thzcam_drivers.lockin import SLOPES_DB, LockIn, Setting, flags_of
from thzcam_drivers.visa_link import VisaLink, is_byte_stream

_STATUS_BITS = {Flag.OVERLOAD: 0b0111, Flag.UNLOCKED: 0b1000}
_TIME_CONSTANT_CHANGED = 1 << 5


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

    def _snap(self) -> Reading:
        link = self._link
        x, y = parse_numbers(link.ask("SNAP? 1,2;LIAS?"), 2)
        status = parse_index(link.read(), 256)
        changed = status & _TIME_CONSTANT_CHANGED and self._time_constant_in_force is not None
        if changed and self._time_constant_index() != self._time_constant_in_force:
            raise DeviceError(
                f"The {link.name} changed its time constant by itself, so the wait after each "
                "mask no longer fits. Check the reference frequency."
            )
        return Reading(x, y, flags_of(status, _STATUS_BITS))

    def _time_constant_index(self) -> int:
        return parse_index(self._link.ask("OFLT?"), 20)
