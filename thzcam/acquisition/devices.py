"""What a modulator, a detector and a stage must do.

A device connects in its constructor, whose parameters are the keys of its table in the bench
file. It raises `DeviceError` when the instrument fails.
"""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.bench import Bench
from thzcam.acquisition.timed import Pace, Player, Pulse, Recorder
from thzcam.control import Control
from thzcam.errors import DeviceError, StoppedError
from thzcam.validation import build

_WATCH_S = 0.05  # Between two looks at whether a move is to stop.


class Reading(NamedTuple):
    """A lock-in's X and Y, or a lone value, with any doubt about it as bits of `Flag`."""

    value: float
    quadrature: float = math.nan
    flags: int = 0

    @classmethod
    def of(cls, answer: Any) -> "Reading":
        """From whatever a detector's `read` gave: a `Reading`, a number, X + iY, or (X, Y)."""
        if isinstance(answer, Reading):
            return answer
        with suppress(ValueError):  # Lists of unequal lengths.
            numbers = np.ravel(answer)
            if numbers.dtype.kind == "c" and len(numbers) == 1:
                return cls(float(numbers.real[0]), float(numbers.imag[0]))
            if numbers.dtype.kind in "iuf" and 1 <= len(numbers) <= 3:
                return cls(*numbers[:2].astype(float).tolist(), *numbers[2:].astype(int).tolist())
        raise DeviceError(
            f"The detector gave {reprlib.repr(answer)} for a reading. Its read() must return a "
            "number, X and Y, or a thzcam.Reading."
        )


class Device:
    @classmethod
    def from_bench(cls, bench: Bench, table: str) -> Self:
        """Connect as `[table]` says. Override this to read other tables as well."""
        return build(cls, bench.devices[table].options, table)

    def identity(self) -> str:
        """The maker, model and serial number, as the instrument gives them."""
        return type(self).__name__

    def settings(self) -> dict[str, Any]:
        """What affects the readings, asked of the instrument now: strings, numbers and lists."""
        return {}

    def close(self) -> None:
        """Release the instrument. Closing twice does no harm."""


class Modulator(Device, ABC):
    @abstractmethod
    def show(self, mask: NDArray[np.int8]) -> None:
        """Put a (rows, cols) mask on the beam. 1 transmits and 0 blocks."""

    def prepare(self, masks: NDArray[np.int8]) -> None:
        """Learn which masks come next, in order, for a device that uploads in batches."""

    def latency_s(self) -> float:
        """How long after `show` returns the beam carries the mask."""
        return 0.0

    def fastest_hz(self) -> float:
        """The most masks a second that its `player` shows. 0 if it has none, and only steps."""
        return 0.0

    def player(self, pace: Pace, pulse: Pulse) -> Player:
        """What plays batches at `pace`, and sends `pulse` under each mask."""
        raise NotImplementedError


class Detector(Device, ABC):
    units = ""

    @abstractmethod
    def read(self) -> Reading | complex:
        """Measure now. A plain number will do."""

    def arm(self) -> None:
        """A series of readings begins: forget overloads and the like from before it."""

    def settling_time_s(self) -> float:
        """How long a reading takes to forget the previous mask, from the settings in force."""
        return 0.0

    def correlation_time_s(self) -> float:
        """How far apart two readings must be for averaging them to help."""
        return 0.0

    def fastest_hz(self, settle_s: float) -> float:
        """The most masks a second that its `recorder` follows. 0 if it has none."""
        return 0.0

    def recorder(self, pace: Pace) -> Recorder:
        """What takes a reading for each trigger, at `pace`."""
        raise NotImplementedError

    def range_limit(self) -> float | None:
        """The largest reading of the range in force, in its `units`, if it has ranges."""
        return None


class Stage(Device, ABC):
    """Moves the sample along the beam. The camera keeps it within the bench file's limits."""

    home_mm = 0.0  # Where `home` takes it.

    @abstractmethod
    def position_mm(self) -> float: ...

    @abstractmethod
    def move_to(self, position_mm: float) -> None:
        """Move, and return on arrival."""

    def home(self) -> None:
        """Find the reference position, and return on arrival."""

    def stop(self) -> None:
        """Halt a move. Another thread may call this."""

    @contextmanager
    def halted_by(self, stop: Control) -> Iterator[None]:
        """Move inside this. A stop halts the move, or forestalls it, and raises `StoppedError`."""
        stop.checkpoint()
        arrived = Event()

        def watch() -> None:
            while not arrived.wait(_WATCH_S):
                if stop.stopped:  # Again and again, as the move may be only about to begin.
                    with suppress(DeviceError):
                        self.stop()

        (watcher := Thread(target=watch, name="stage watcher", daemon=True)).start()
        try:
            yield
        except DeviceError:  # A halted stage says that it did not arrive.
            if not stop.stopped:
                raise
        finally:
            arrived.set()
            watcher.join()
        if stop.stopped:
            raise StoppedError("Stopped on request. The stage may not have arrived.")
