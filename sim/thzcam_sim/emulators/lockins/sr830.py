"""An SR830, as seen on its RS-232 port."""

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

_OUTPUT_OVERLOAD, _TIME_CONSTANT_CHANGED = 1 << 2, 1 << 5
_LONGEST_ABOVE_200_HZ = 13  # 30 s.
_BUFFER_POINTS, _BY_TRIGGER = 16383, 14
_DEAD_S, _SAMPLES_AFTER_S = 1 / 512, 0.0019  # The manual says within 2 ms.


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
        "SEND": (1, 1),
        "TSTR": (0, 1),
    }
    BY_CHANNEL: ClassVar = {"DDEF": "0,0", "OEXP": "0.00,0"}
    FIRST_OUTPUT, MOST_SNAPPED, INPUT_OVERLOAD = 1, 6, 1 << 0
    stale_replies = b"0.987654,-0.123456\r0\r" + IDENTITY.encode() + b"\r3\r0.5,0."

    def answer_line(self, line: str) -> str:
        replies = []
        for command in filter(None, line.upper().replace(" ", "").split(";")):
            name, mark, arguments = re.findall(r"^(.{0,4})(\??)(.*)", command)[0]
            if reply := self.execute(name, bool(mark), arguments.split(",") * bool(arguments)):
                replies.append(reply if name == "TRCB" else f"{reply}\r")
        # With OUTX 1, replies go to the GPIB port, whichever port asked.
        return "" if self.panel["OUTX"] else "".join(replies)

    def query(self, name: str, arguments: list[str]) -> str:
        if name == "SPTS":
            return str(len(self.buffer.stored()))
        if name not in ("TRCA", "TRCB"):
            return super().query(name, arguments)
        channel, first, count = map(self.whole, arguments)
        points = self.buffer.stored()[first : first + count]
        if channel not in (1, 2) or first < 0 or len(points) != count:
            raise ValueError(arguments)
        shows_polar = not self.channel_setting("DDEF", channel).startswith("0")
        values = points[:, channel - 1 + 2 * shows_polar]
        return as_binary(values) if name == "TRCB" else "".join(f"{value:e}," for value in values)

    def command(self, name: str, arguments: list[str]) -> None:
        match name:
            case "REST":
                self.buffer.reset(_BUFFER_POINTS)
            case "STRT":  # Storing at a set rate is not emulated.
                self.buffer.storing = self.panel["SRAT"] == _BY_TRIGGER
            case "PAUS":
                self.buffer.pause()
            case _:
                super().command(name, arguments)
        if self.panel["FREQ"] > 200 and self.panel["OFLT"] > _LONGEST_ABOVE_200_HZ:
            self.panel["OFLT"] = _LONGEST_ABOVE_200_HZ
            self.latched |= _TIME_CONSTANT_CHANGED

    def sampling_times_s(self, burst: Burst) -> Times:
        triggers_s = accepted(burst.edges_s(rising=True), _DEAD_S)
        # With TSTR 1 the first trigger only starts the storing.
        return triggers_s[int(self.panel["TSTR"]) :] + _SAMPLES_AFTER_S

    def whole(self, text: str) -> int:
        return int(float(text))

    def time_constant_s(self) -> float:
        return 1e-5 * one_three_ten(self.panel["OFLT"])

    def overload_bits(self, signal: Volts) -> int:
        return _OUTPUT_OVERLOAD * bool(np.any(np.abs([signal.real, signal.imag]) > self.limit_v()))

    def limit_v(self) -> float:
        return HEADROOM * self._sensitivity_v()

    def altered(self, volts: Volts, output: int) -> Volts:
        percent = float(self.channel_setting("OEXP", output + 1).split(",")[0])
        return volts - percent / 100 * self._sensitivity_v()

    def _sensitivity_v(self) -> float:
        return 1e-9 * one_two_five(self.panel["SENS"] + 1)
