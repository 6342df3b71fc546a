"""The contract of a timed batch: a `Player` shows masks, and a `Recorder` reads once for each.

Whatever takes long in either calls `thzcam.control.checkpoint` as it goes, so that a stop ends it.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import DeviceError
from thzcam.optics.masks import Masks

TriggerEdge = Literal["rising", "falling"]
Signals = NDArray[np.complex128]  # X + iY.


class TriggerError(DeviceError):
    """A pulse was missing, extra or out of time. The batch is void, and may be taken again."""


@dataclass(frozen=True)
class Pace:
    """How masks follow each other. Without a rate they are stepped: show, wait, read."""

    settle_s: float  # From a mask's start until it may be read.
    averages: int = 1
    rate_hz: float | None = None
    confirm: bool = True  # Play twice and compare, if the recorder cannot time its pulses.

    @property
    def period_s(self) -> float:
        """From one mask to the next. Modulators count in whole microseconds."""
        if self.rate_hz is None:
            return self.settle_s
        return math.ceil(round(1e6 / self.rate_hz, 3)) / 1e6


class Pulse(NamedTuple):
    """The trigger that a recorder needs: an edge between two times after each mask's start."""

    edge: TriggerEdge
    earliest_s: float
    latest_s: float
    width_s: float = 0.0  # How long the line should stay so, for a recorder that samples it.

    @property
    def delay_s(self) -> float:
        """The middle, which leaves the most room for a slow wafer and for a slow cable."""
        return (self.earliest_s + self.latest_s) / 2

    def inverted(self) -> "Pulse":
        """What to send into a cable that inverts."""
        return self._replace(edge="falling" if self.edge == "rising" else "rising")


@dataclass(frozen=True)
class BatchReadings:
    """The fields of `Reading`, with one element for each mask."""

    values: NDArray[np.float64]
    quadratures: NDArray[np.float64]
    flags: NDArray[np.uint8]

    @classmethod
    def single(cls, value: float, quadrature: float, flags: int) -> "BatchReadings":
        return cls(np.array([value]), np.array([quadrature]), np.array([flags], np.uint8))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def signals(self) -> Signals:
        """X + iY, with Y = 0 from a detector that has none."""
        return np.asarray(self.values + 1j * np.nan_to_num(self.quadratures), np.complex128)


class Player(ABC):
    """A modulator at one pace."""

    capacity: int  # The most masks in a batch.

    @abstractmethod
    def load(self, masks: Masks) -> None:
        """Make these the batch to play. Masks that the device still holds are not sent again."""

    @abstractmethod
    def play(self) -> float:
        """Start one pass through the batch, and say when it began, by `time.perf_counter`."""

    def preload(self, masks: Masks) -> None:  # noqa: B027
        """Upload the next batch while this one plays, if the device can."""

    def finish(self) -> None:  # noqa: B027
        """The pass should be over: wait until it is, and raise `DeviceError` if it failed."""

    def halt(self) -> None:  # noqa: B027
        """Give up the pass."""


class Recorder(ABC):
    """A detector at one pace."""

    capacity: int  # The most masks in a batch.
    pulse: Pulse
    times_pulses = False  # Whether it would notice a pulse that came at the wrong time.

    @abstractmethod
    def arm(self, count: int) -> None:
        """Get ready for `count` masks, and return only once no pulse would be missed."""

    @abstractmethod
    def collect(self) -> BatchReadings:
        """The pass is over: a reading for each pulse that came, however many that is."""

    def halt(self) -> None:  # noqa: B027
        """Give up the pass."""
