"""An SR860, as seen on its raw TCP port."""

import math
import re
from typing import ClassVar

import numpy as np

from thzcam_sim.emulators.lockins.buffer import accepted
from thzcam_sim.emulators.lockins.lockin import (
    HEADROOM,
    EmulatedLockIn,
    Volts,
    as_binary,
    one_three_ten,
    one_two_five,
)
from thzcam_sim.emulators.trigger import Burst, Times

_INPUT_RANGES_V = (1.0, 0.3, 0.1, 0.03, 0.01)
_FASTEST_CAPTURE_HZ, _CAPTURED = 1.25e6, ((0,), (0, 1), (2, 3), (0, 1, 2, 3))
_RATIO_INPUT_V = 2.0  # On the auxiliary inputs.


class EmulatedSR860(EmulatedLockIn):
    IDENTITY = "Stanford_Research_Systems,SR860,000000,v1.47"
    INDEXED: ClassVar = {
        "RSRC": (1, 3),
        "HARM": (1, 99),
        "IVMD": (0, 1),
        "ISRC": (0, 1),
        "ICPL": (0, 1),
        "IRNG": (0, 4),
        "SYNC": (0, 1),
        "ADVFILT": (1, 1),
        "SCAL": (0, 27),
        "OFSL": (0, 3),
        "OFLT": (10, 21),
        "CAPTURECFG": (0, 3),
        "CAPTURELEN": (256, 4096),
        "CAPTURERATE": (0, 20),
    }
    BY_CHANNEL: ClassVar = {"COFA": "0", "COFP": "0", "CRAT": "0"}
    FIRST_OUTPUT, MOST_SNAPPED, INPUT_OVERLOAD = 0, 3, 1 << 4
    block_end = "\n"  # Whether any follows a block of data is unknown: clients differ.
    line_end = re.compile(rb"\n")
    stale_replies = b"SR860 ready\r\n0.987654,-0.123456;0;0\n3\n"

    def answer_line(self, line: str) -> str:
        replies = []
        for command in line.upper().split(";"):
            head, _, rest = command.strip().partition(" ")  # Without the space it is no command.
            arguments = rest.replace(" ", "").split(",") * bool(rest)
            replies.append(self.execute(head.removesuffix("?"), head.endswith("?"), arguments))
        joined = ";".join(filter(None, replies))
        return joined and joined + (self.block_end if joined.startswith("#") else "\n")

    def query(self, name: str, arguments: list[str]) -> str:
        match name:
            case "CUROVLDSTAT":
                return str(self.status())
            case "CAPTURERATEMAX":
                return f"{self._capture_rate_hz():.8g}"
            case "CAPTURESTAT":
                return str(int(self.buffer.storing))
            case "CAPTUREBYTES":
                return str(4 * len(self._captured()))
            case "CAPTUREGET":
                return self._block(*map(self.whole, arguments[:2]))
        return super().query(name, arguments)

    def command(self, name: str, arguments: list[str]) -> None:
        if name == "CAPTURESTART":  # Only one sample for each trigger is emulated.
            self.buffer.reset(int(self.panel["CAPTURELEN"]) * 256 // len(self._wanted()))
            self.buffer.storing = arguments[1] in ("2", "SAMP")
        elif name == "CAPTURESTOP":
            self.buffer.pause()
        elif name == "CAPTURELEN" and self.whole(arguments[0]) % 2:
            raise ValueError(arguments)
        else:
            super().command(name, arguments)

    def sampling_times_s(self, burst: Burst) -> Times:
        dead_s = 2 ** self.panel["CAPTURERATE"] / self._capture_rate_hz()
        return accepted(burst.edges_s(rising=False), dead_s)

    def time_constant_s(self) -> float:
        return 1e-6 * one_three_ten(self.panel["OFLT"])

    def overload_bits(self, signal: Volts) -> int:
        scale_v = HEADROOM * self._scale_v()
        x, y, r = (np.max(abs(volts), initial=0) for volts in (signal.real, signal.imag, signal))
        return int((x > scale_v) | (y > scale_v) << 1 | self.INPUT_OVERLOAD * (r > self.limit_v()))

    def limit_v(self) -> float:
        return HEADROOM * _INPUT_RANGES_V[int(self.panel["IRNG"])]

    def altered(self, volts: Volts, output: int) -> Volts:
        is_offset, percent, is_ratio = (
            float(self.channel_setting(name, output)) for name in ("COFA", "COFP", "CRAT")
        )
        return (volts - is_offset * percent / 100 * self._scale_v()) / (
            _RATIO_INPUT_V if is_ratio else 1
        )

    def _capture_rate_hz(self) -> float:
        """Halved from its fastest until it is under ten samples in a time constant."""
        halvings = math.ceil(math.log2(_FASTEST_CAPTURE_HZ * self.time_constant_s() / 10))
        return _FASTEST_CAPTURE_HZ / (1 << max(halvings, 0))

    def _wanted(self) -> tuple[int, ...]:
        return _CAPTURED[int(self.panel["CAPTURECFG"])]

    def _captured(self) -> Volts:
        return self.buffer.stored()[:, self._wanted()].ravel()

    def _block(self, offset_kb: int, size_kb: int = 0) -> str:
        if self.buffer.storing or not 0 < size_kb <= 64:
            raise ValueError(size_kb)
        data = as_binary(self._captured()[256 * offset_kb :][: 256 * size_kb])
        size = str(1024 * size_kb)
        return f"#{len(size)}{size}" + data.ljust(1024 * size_kb, "\0")

    def _scale_v(self) -> float:
        return 1e-9 * one_two_five(27 - self.panel["SCAL"])
