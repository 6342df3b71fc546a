"""The Stanford Research Systems SR860 and SR865A lock-ins, whose commands are not the SR830's."""

import math
import time
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from thzcam.acquisition.devices import Reading
from thzcam.acquisition.timed import BatchReadings, Pace, Pulse, Recorder
from thzcam.control import checkpoint
from thzcam.storage.run import Flag
from thzcam.validation import checked
from thzcam_drivers.choices import series
from thzcam_drivers.line_link import parse_index, parse_numbers
from thzcam_drivers.link import BadReply, Seconds
from thzcam_drivers.lockin import SLOPES_DB, LockIn, Setting, flags_of, latched_status
from thzcam_drivers.visa_link import VisaLink

# The input and the sync filter. Bits 0 and 1 concern only the analogue outputs.
_STATUS_BITS = {Flag.OVERLOAD: 0b101_0000, Flag.UNLOCKED: 0b1000}
_CAPTURE_KB, _PAIR_BYTES = 4096, 8
_KB_IN_A_TRANSFER = 8  # Under a second at 115200 baud, so that a stop gets through.
_CAPTURING, _POLL_S = 1 << 0, 0.001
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

    @checked()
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

    def fastest_hz(self, settle_s: float) -> float:
        return 1 / (settle_s + 2 * self._update_s())

    def recorder(self, pace: Pace) -> Recorder:
        update_s = self._update_s()  # A sample may be that much older or newer than its trigger.
        pulse = Pulse("falling", pace.settle_s + update_s, pace.period_s - update_s)
        return _CaptureRecorder(self._link, pulse)

    def _update_s(self) -> float:
        """Between two samples of its capture, which follows the time constant."""
        return 1 / self._number("CAPTURERATEMAX?")

    def _snap(self) -> Reading:
        reply = self._link.ask("SNAP? 0,1;LIAS?;CUROVLDSTAT?")
        if reply.count(";") != 2:
            raise BadReply(f"it answered {reply!r} to three queries")
        signal, since_last, now = reply.split(";")
        x, y = parse_numbers(signal, 2)
        status = parse_index(since_last, 2**16) | parse_index(now, 2**16)
        return Reading(x, y, flags_of(status, _STATUS_BITS))


class _CaptureRecorder(Recorder):
    capacity = _CAPTURE_KB * 1024 // _PAIR_BYTES - 1  # With room for a trigger too many.

    def __init__(self, link: VisaLink, pulse: Pulse) -> None:
        self._link, self.pulse = link, pulse

    def arm(self, count: int) -> None:
        self._size_kb = size_kb = 2 * math.ceil((count + 1) * _PAIR_BYTES / 2048)

        def dialogue() -> None:
            self._stop_capture()
            # X and Y, as often as it can; once round, with one sample for each trigger.
            start = f"CAPTURECFG 1;CAPTURERATE 0;CAPTURELEN {size_kb};CAPTURESTART 0, 2"
            self._whole(f"{start};LIAS?")  # Asking clears what latched before.

        self._link.exchange(dialogue)

    def collect(self) -> BatchReadings:
        link = self._link
        flags = flags_of(latched_status(link, self._status), _STATUS_BITS)
        size = link.exchange(lambda: self._whole("CAPTUREBYTES?"))
        link.exchange(self._stop_capture)
        data = b""
        while len(data) < size:
            checkpoint()
            size_kb = min(_KB_IN_A_TRANSFER, 2 * math.ceil((size - len(data)) / 2048))
            data += link.exchange(partial(self._block, len(data) // 1024, size_kb))
        x, y = np.frombuffer(data, "<f4", size // _PAIR_BYTES * 2).reshape(-1, 2).T.astype(float)
        return BatchReadings(x, y, np.full(len(x), flags, np.uint8))

    def _status(self) -> int:
        return self._whole("LIAS?") | self._whole("CUROVLDSTAT?")

    def _stop_capture(self) -> None:
        deadline_s = time.monotonic() + self._link.timeout_s
        while self._whole("CAPTURESTOP;CAPTURESTAT?") & _CAPTURING:  # It pads its last block.
            if time.monotonic() > deadline_s:
                raise TimeoutError("its capture does not stop")
            time.sleep(_POLL_S)

    def _block(self, offset_kb: int, size_kb: int) -> bytes:
        link, size = self._link, 1024 * size_kb
        link.write(f"CAPTUREGET? {offset_kb}, {size_kb}")
        mark, digits = link.read_bytes(1), link.read_bytes(1)
        if mark != b"#" or not digits.isdigit():
            raise BadReply("it sent no block of data")
        if link.read_bytes(int(digits)).lstrip(b"0") != str(size).encode():
            raise BadReply("it sent a block of another length")
        block = link.read_bytes(size)
        if self._whole("CAPTURELEN?") != self._size_kb:  # A stray byte shows here.
            raise BadReply("it sent more than the block that was asked for")
        return block

    def _whole(self, query: str) -> int:
        reply = self._link.ask(query) or self._link.read()  # A line's end may follow a block.
        return parse_index(reply, _CAPTURE_KB * 1024 + 1)
