"""`Footage`: readings with their times, and with what each sees of the camera's grid."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from thzcam.imaging.correct.observations import Observations
from thzcam.optics.model import Optics
from thzcam.readings.lockin_phase import Values
from thzcam.readings.noise import noise_of_steady, robust_sd
from thzcam.readings.sequence import SPIKE_SD, Chosen
from thzcam.retrieval.operators import Array
from thzcam.storage.run import Role

_NEIGHBOURS = 11  # A spike stands out from this many readings, while a change in the scene lasts.
_LEAST_NOISE = 0.003  # Of a reading: about what the coarseness of the pixels leaves of any bench.
_SUSPECT_SD = 3.5  # Before there is a fit, which lets the innocent back in.
_MIN_CLOSED = 8  # References, to tell the noise.
_MAX_SPIKE_SHARE = 0.2  # More than this are no spikes: the model is wrong.


@dataclass(frozen=True, eq=False)
class Footage:
    """Only the coding masks, in the order of their readings. Each array runs over those."""

    rows: Array  # (count, rows, cols)
    background: Array
    readings: Values
    previous: Values  # By how much the reading before each was above the usual one, for the lag.
    noise: Values  # The standard deviation that it has at least.
    times: Values  # In beats.
    numbers: NDArray[np.intp]  # Its place among all readings.
    used: Chosen

    @classmethod
    def of(cls, observations: Observations, times: Values, correct: bool = True) -> Self:
        """`times` has one for each of the observations, references too."""
        readings = observations.readings
        kept, benches = readings.coding & readings.usable, observations.benches
        rows = [
            optics.matrix(run.masks[kept[part]], np.float32)
            for optics, run, part in zip(benches, readings.runs, readings.parts, strict=True)
        ]
        problem = observations.problem()
        values = problem.readings[kept]
        known = (np.roll(readings.usable, 1) & ~readings.first_in_stretch)[kept]
        previous = readings.previous(problem.readings)[kept] - _usual(values)
        # Only under masks that are all alike can a fault be told from the scene.
        correct = correct and readings.traits.interchangeable
        spikes = outliers(values, _SUSPECT_SD) & correct
        closed = readings.usable & (readings.roles == Role.CLOSED_REFERENCE)
        noise = noise_of_steady(observations.signal[closed]) if closed.sum() >= _MIN_CLOSED else 0
        return cls(
            np.concatenate(rows).reshape(len(values), *observations.optics.shape),
            problem.operator.background[kept],
            values,
            previous * (known & ~np.roll(spikes, 1) & correct),
            np.full(len(values), np.fmax(_LEAST_NOISE * np.median(abs(values)), noise)),
            times[kept],
            np.flatnonzero(kept),
            ~spikes,
        )

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, part: slice) -> Self:
        return type(self)(*(getattr(self, field.name)[part] for field in fields(self)))

    def __add__(self, later: "Footage") -> Self:
        pairs = ((getattr(self, field.name), getattr(later, field.name)) for field in fields(self))
        return type(self)(*map(np.concatenate, pairs))

    @property
    def grid(self) -> tuple[int, int]:
        return self.rows.shape[1], self.rows.shape[2]

    @property
    def linear(self) -> bool:
        """Whether a detector of power took it."""
        return bool(self.rows.dtype.kind != "c")

    def between(self, start: float, end: float) -> Self:
        return self[slice(*np.searchsorted(self.times, [start, end]))]

    def without(self, left_out: Chosen) -> Self:
        return replace(self, used=self.used & ~left_out)


def readings_in_beat(grid: tuple[int, int]) -> int:
    return max(50, grid[0] * grid[1] // 16)


def unit_of(observations: Observations) -> float:
    """The transmission that stands for 1 in the detector's own units, if the gain is unknown."""
    return float(abs(observations.unit) ** power_of(observations.optics))


def power_of(optics: Optics) -> float:
    """The image goes with this power of the readings."""
    return 1.0 if optics.detection == "bucket" else 0.5


def outliers(values: Values, limit_sd: float = SPIKE_SD + 1) -> Chosen:
    """Those that lie far from their neighbours."""
    apart = contrast(values)
    # The spread may change with the scene, so the wider of the local and the overall one counts.
    spread = np.maximum(1.5 * median_filter(abs(apart), 5 * _NEIGHBOURS), robust_sd(apart))
    far = abs(apart) > limit_sd * spread
    return np.asarray(far & (far.mean() <= _MAX_SPIKE_SHARE))


def contrast(readings: Values) -> Values:
    """What the masks add to each reading: the part that shows the scene."""
    return readings - _usual(readings)


def _usual(values: Values) -> Values:
    return np.asarray(median_filter(values, _NEIGHBOURS, mode="mirror"))
