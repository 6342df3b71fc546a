"""What the emulated lock-ins share: the filter, the overloads and the numbered settings."""

import cmath
import math
import time
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.instrument import TextInstrument
from thzcam_sim.emulators.lockins.buffer import SampleBuffer, filtered, polar_too
from thzcam_sim.emulators.lockins.rc_filter import RcFilter
from thzcam_sim.emulators.trigger import Burst, Times

Volts = Any  # A number, or an array of them.
HEADROOM = 1.09  # Of full scale, where the outputs clip.
_EXECUTION_ERROR, _COMMAND_ERROR, _UNLOCKED = 1 << 4, 1 << 5, 1 << 3


class EmulatedLockIn(TextInstrument):
    IDENTITY: ClassVar[str]
    INDEXED: ClassVar[Mapping[str, tuple[int, int]]]  # At power-on, and the highest.
    BY_CHANNEL: ClassVar[Mapping[str, str]]  # At power-on, of settings that take a channel first.
    FIRST_OUTPUT: ClassVar[int]  # The number of X, after which come Y, R and θ.
    MOST_SNAPPED: ClassVar[int]
    INPUT_OVERLOAD: ClassVar[int]

    def __init__(self, beam: Beam) -> None:
        super().__init__(beam)
        self.panel: dict[str, float] = {name: at for name, (at, _) in self.INDEXED.items()}
        self.panel |= {"FREQ": 1000.0, "PHAS": 0.0}
        self.by_channel: dict[tuple[str, int], str] = {}  # Those that were changed.
        self.latched = self._errors = 0
        self._filter = RcFilter(beam.steady(), time.perf_counter())
        beam.watchers.append(self._follow_beam)
        self.buffer = SampleBuffer()
        beam.trigger.listeners.append(self._store)

    @abstractmethod
    def time_constant_s(self) -> float: ...

    @abstractmethod
    def sampling_times_s(self, burst: Burst) -> Times:
        """When it samples for the triggers that it accepts."""

    @abstractmethod
    def overload_bits(self, signal: Volts) -> int: ...

    @abstractmethod
    def limit_v(self) -> float: ...

    @abstractmethod
    def altered(self, volts: Volts, output: int) -> Volts:
        """X (0) or Y (1) after its offset and its ratio."""

    def clip(self, volts: Volts) -> Volts:
        return np.clip(volts, -self.limit_v(), self.limit_v())

    def channel_setting(self, name: str, channel: int) -> str:
        return self.by_channel.get((name, channel), self.BY_CHANNEL[name])

    def status(self) -> int:
        """The overloads and the unlock of this moment, which also latch."""
        with self.beam.lock:
            self._filter.advance(time.perf_counter(), self.time_constant_s())
            status = self.overload_bits(self._filtered() * self._reference())
            if self.faults:
                status |= self.INPUT_OVERLOAD * self.suffers("overload")
                status |= _UNLOCKED * self.suffers("unlock")
            self.latched |= status
            return status

    def execute(self, name: str, is_query: bool, arguments: list[str]) -> str | None:
        """A bad command gets no reply, and only sets a bit of *ESR."""
        try:
            if is_query:
                return self.query(name, arguments)
            self.command(name, arguments)
        except KeyError:
            self._errors |= _COMMAND_ERROR
        except (ValueError, IndexError, OverflowError):
            self._errors |= _EXECUTION_ERROR
        return None

    def query(self, name: str, arguments: list[str]) -> str:
        match name:
            case "*IDN":
                return self.IDENTITY
            case "SNAP" if 2 <= len(arguments) <= self.MOST_SNAPPED:
                return self._outputs(arguments)
            case "OUTP" if len(arguments) == 1:
                return self._outputs(arguments)
            case "LIAS":
                with self.beam.lock:
                    asked = 1 << int(arguments[0]) if arguments else -1
                    bits, self.latched = self.latched & asked, self.latched & ~asked
                return str(int(bits > 0) if arguments else bits)
            case "*ESR":
                errors, self._errors = self._errors, 0
                return str(errors)
            case _ if name in self.BY_CHANNEL:
                return self.channel_setting(name, self.whole(arguments[0]))
        return f"{self.panel[name]:g}"

    def command(self, name: str, arguments: list[str]) -> None:
        self.status()  # Up to now, the old settings held.
        if name == "*CLS":
            self.latched = self._errors = 0
        elif name in self.BY_CHANNEL:
            self.by_channel[name, self.whole(arguments[0])] = ",".join(arguments[1:])
        elif name in ("FREQ", "PHAS"):
            self.panel[name] = float(arguments[0])
        elif 0 <= (index := self.whole(arguments[0])) <= self.INDEXED[name][1]:
            self.panel[name] = index
        else:
            raise ValueError(index)

    def whole(self, text: str) -> int:
        return int(text)

    def _outputs(self, wanted: list[str]) -> str:
        self.count_events()
        with self.beam.lock:
            self.status()
            unsettled = self._filtered() - self._filter.input
            signal = (self.beam.virtual.read() + unsettled) * self._reference()
        outputs = polar_too(np.asarray(self._as_read(signal)))
        named = dict(zip(("X", "Y", "R", "THETA"), outputs, strict=True))
        named |= {str(number): value for number, value in enumerate(outputs, self.FIRST_OUTPUT)}
        return ",".join(f"{named[name]:.6g}" for name in wanted)

    def _store(self, burst: Burst) -> None:
        if not self.buffer.storing:
            return
        times_s, stages = self.sampling_times_s(burst), int(self.panel["OFSL"]) + 1
        signals = filtered(burst, times_s, self.time_constant_s(), stages) * self._reference()
        self.latched |= self.overload_bits(signals)
        self.buffer.add(burst, times_s, self._as_read(signals))
        self.count_events(len(times_s))
        self.status()

    def _as_read(self, signal: Volts) -> Volts:
        x, y = self.clip(signal.real), self.clip(signal.imag)
        return self.altered(x, 0) + 1j * self.altered(y, 1)

    def _follow_beam(self) -> None:
        self.status()
        self._filter.input = self.beam.steady()

    def _filtered(self) -> complex:
        return self._filter.stages[int(self.panel["OFSL"])]

    def _reference(self) -> complex:
        return cmath.rect(1, -math.radians(self.panel["PHAS"]))


def as_binary(values: NDArray[np.float64]) -> str:
    """Little-endian 32-bit floats, a character for each byte."""
    return values.astype("<f4").tobytes().decode("latin-1")


def one_three_ten(index: float) -> float:
    """1, 3, 10, 30, ..."""
    return (1, 3)[int(index) % 2] * math.pow(10, index // 2)


def one_two_five(index: float) -> float:
    """1, 2, 5, 10, ..."""
    return (1, 2, 5)[int(index) % 3] * math.pow(10, index // 3)
