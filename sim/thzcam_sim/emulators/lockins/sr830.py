"""An SR830, as seen on its RS-232 port."""

import re
from typing import ClassVar

from thzcam_sim.emulators.lockins.lockin import (
    HEADROOM,
    EmulatedLockIn,
    one_three_ten,
    one_two_five,
)

_OUTPUT_OVERLOAD, _TIME_CONSTANT_CHANGED = 1 << 2, 1 << 5
_LONGEST_ABOVE_200_HZ = 13  # 30 s.


class EmulatedSR830(EmulatedLockIn):
    IDENTITY = "Stanford_Research_Systems,SR830,s/n00000,ver1.07 "
    INDEXED: ClassVar = {
        "OUTX": (0, 1),
        "FMOD": (0, 1),
        "HARM": (1, 19999),
        "RSLP": (1, 2),
        "ISRC": (0, 3),
        "ICPL": (0, 1),
        "IGND": (0, 1),
        "RMOD": (1, 2),
        "SYNC": (0, 1),
        "SENS": (26, 26),
        "OFSL": (1, 3),
        "OFLT": (8, 19),
        "SRAT": (4, 14),
    }
    BY_CHANNEL: ClassVar = {"DDEF": "0,0", "OEXP": "0.00,0"}
    FIRST_OUTPUT, MOST_SNAPPED, INPUT_OVERLOAD = 1, 6, 1 << 0
    stale_replies = b"0.987654,-0.123456\r0\r" + IDENTITY.encode() + b"\r3\r0.5,0."

    def answer_line(self, line: str) -> str:
        replies = []
        for command in filter(None, line.upper().replace(" ", "").split(";")):
            name, mark, arguments = re.findall(r"^(.{0,4})(\??)(.*)", command)[0]
            replies.append(self.execute(name, bool(mark), arguments.split(",") * bool(arguments)))
        # With OUTX 1, replies go to the GPIB port, whichever port asked.
        return "".join(f"{reply}\r" for reply in replies if reply and not self.panel["OUTX"])

    def command(self, name: str, arguments: list[str]) -> None:
        super().command(name, arguments)
        if self.panel["FREQ"] > 200 and self.panel["OFLT"] > _LONGEST_ABOVE_200_HZ:
            self.panel["OFLT"] = _LONGEST_ABOVE_200_HZ
            self.latched |= _TIME_CONSTANT_CHANGED

    def whole(self, text: str) -> int:
        return int(float(text))

    def time_constant_s(self) -> float:
        return 1e-5 * one_three_ten(self.panel["OFLT"])

    def overload_bits(self, signal: complex) -> int:
        clipped = complex(self.clip(signal.real), self.clip(signal.imag))
        return _OUTPUT_OVERLOAD * (clipped != signal)

    def clip(self, volts: float) -> float:
        limit_v = HEADROOM * self._sensitivity_v()
        return max(-limit_v, min(volts, limit_v))

    def altered(self, volts: float, output: int) -> float:
        percent = float(self.channel_setting("OEXP", output + 1).split(",")[0])
        return volts - percent / 100 * self._sensitivity_v()

    def _sensitivity_v(self) -> float:
        return 1e-9 * one_two_five(self.panel["SENS"] + 1)
