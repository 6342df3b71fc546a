"""The Stanford Research Systems SR860 and SR865A lock-ins, whose commands are not the SR830's."""

from typing import ClassVar

from pydantic import PositiveInt

from thzcam.acquisition.devices import Reading
from thzcam.storage.run import Flag
from thzcam_drivers.choices import series
from thzcam_drivers.line_link import parse_index, parse_numbers
from thzcam_drivers.link import BadReply, Seconds
from thzcam_drivers.lockin import SLOPES_DB, LockIn, Setting, flags_of
from thzcam_drivers.visa_link import VisaLink

# The input and the sync filter. Bits 0 and 1 concern only the analogue outputs.
_STATUS_BITS = {Flag.OVERLOAD: 0b101_0000, Flag.UNLOCKED: 0b1000}
_ALTERING = {  # These change the X and Y that are read.
    f"{output}_{name}": Setting(command, (False, True), channel)
    for name, command in (("offset", "COFA"), ("ratio", "CRAT"))
    for channel, output in enumerate("xy")
}


class SR860(LockIn):
    MODELS, RANGE = "SR860|SR865A?", "input_range_v"
    SETTINGS: ClassVar = {
        "reference": Setting("RSRC", ("internal", "external", "dual", "chop")),
        "input": Setting("IVMD", ("voltage", "current")),
        "voltage_input": Setting("ISRC", ("A", "A-B")),
        "coupling": Setting("ICPL", ("AC", "DC")),
        "sync_filter": Setting("SYNC", (False, True)),
        "advanced_filter": Setting("ADVFILT", (False, True)),
        **_ALTERING,
        "input_range_v": Setting("IRNG", (1.0, 0.3, 0.1, 0.03, 0.01)),
        "sensitivity_v": Setting("SCAL", series(1e-9, (1, 2, 5), 28)[::-1]),
        "slope_db": Setting("OFSL", SLOPES_DB),
        "time_constant_s": Setting("OFLT", series(1e-6, (1, 3), 22)),
    }

    def __init__(
        self,
        resource: str,
        *,
        time_constant_s: float | None = None,
        slope_db: float | None = None,
        sensitivity_v: float | None = None,
        input_range_v: float | None = None,
        baud_rate: PositiveInt = 115200,
        timeout_s: Seconds = 2.0,
        visa_library: str = "",
    ) -> None:
        link = VisaLink(
            "SR860", resource, library=visa_library, timeout_s=timeout_s, baud_rate=baud_rate
        )
        wanted = {
            "advanced_filter": False,  # The wait after each mask is that of RC filters.
            **dict.fromkeys(_ALTERING, False),
            "input_range_v": input_range_v,
            "sensitivity_v": sensitivity_v,
            "slope_db": slope_db,
            "time_constant_s": time_constant_s,
        }
        super().__init__(link, wanted)

    def _snap(self) -> Reading:
        reply = self._link.ask("SNAP? 0,1;LIAS?;CUROVLDSTAT?")
        if reply.count(";") != 2:
            raise BadReply(f"it answered {reply!r} to three queries")
        signal, since_last, now = reply.split(";")
        x, y = parse_numbers(signal, 2)
        status = parse_index(since_last, 2**16) | parse_index(now, 2**16)
        return Reading(x, y, flags_of(status, _STATUS_BITS))
