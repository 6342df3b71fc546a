"""What a modulator, a detector and a stage must do.

A device connects in its constructor, whose parameters are the keys of its table in the bench
file. It raises `DeviceError` when the instrument fails.
"""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.validation import build

if TYPE_CHECKING:
    from thzcam.acquisition.bench import Bench


class Reading(NamedTuple):
    """A lock-in's X and Y, or a lone value, with any doubt about it as bits of `Flag`."""

    value: float
    quadrature: float = math.nan
    flags: int = 0


class Device:
    @classmethod
    def from_bench(cls, bench: "Bench", table: str) -> Self:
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


class Detector(Device, ABC):
    units = ""

    @abstractmethod
    def read(self) -> Reading:
        """Measure now."""

    def arm(self) -> None:
        """A series of readings begins: forget overloads and the like from before it."""

    def settling_time_s(self) -> float:
        """How long a reading takes to forget the previous mask, from the settings in force."""
        return 0.0

    def correlation_time_s(self) -> float:
        """How far apart two readings must be for averaging them to help."""
        return 0.0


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
