"""An SR860, as seen on its raw TCP port."""

import re
from typing import ClassVar

from thzcam_sim.emulators.lockins.lockin import (
    HEADROOM,
    EmulatedLockIn,
    one_three_ten,
    one_two_five,
)

_INPUT_RANGES_V = (1.0, 0.3, 0.1, 0.03, 0.01)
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
    }
    BY_CHANNEL: ClassVar = {"COFA": "0", "COFP": "0", "CRAT": "0"}
    FIRST_OUTPUT, MOST_SNAPPED, INPUT_OVERLOAD = 0, 3, 1 << 4
    line_end = re.compile(rb"\n")
    stale_replies = b"SR860 ready\r\n0.987654,-0.123456;0;0\n3\n"

    def answer_line(self, line: str) -> str:
        replies = []
        for command in line.upper().split(";"):
            head, _, rest = command.strip().partition(" ")  # Without the space it is no command.
            arguments = rest.replace(" ", "").split(",") * bool(rest)
            replies.append(self.execute(head.removesuffix("?"), head.endswith("?"), arguments))
        joined = ";".join(filter(None, replies))
        return joined and f"{joined}\n"

    def query(self, name: str, arguments: list[str]) -> str:
        return str(self.status()) if name == "CUROVLDSTAT" else super().query(name, arguments)

    def time_constant_s(self) -> float:
        return 1e-6 * one_three_ten(self.panel["OFLT"])

    def overload_bits(self, signal: complex) -> int:
        scale_v = HEADROOM * self._scale_v()
        outputs = (abs(signal.real) > scale_v) | (abs(signal.imag) > scale_v) << 1
        return outputs | self.INPUT_OVERLOAD * (self.clip(abs(signal)) < abs(signal))

    def clip(self, volts: float) -> float:
        limit_v = HEADROOM * _INPUT_RANGES_V[int(self.panel["IRNG"])]
        return max(-limit_v, min(volts, limit_v))

    def altered(self, volts: float, output: int) -> float:
        is_offset, percent, is_ratio = (
            float(self.channel_setting(name, output)) for name in ("COFA", "COFP", "CRAT")
        )
        return (volts - is_offset * percent / 100 * self._scale_v()) / (
            _RATIO_INPUT_V if is_ratio else 1
        )

    def _scale_v(self) -> float:
        return 1e-9 * one_two_five(27 - self.panel["SCAL"])
