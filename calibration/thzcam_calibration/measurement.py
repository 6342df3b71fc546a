"""The runs of the target, as the fit takes them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.optics.model import Optics
from thzcam.optics.parameters import Array
from thzcam.readings.lockin_phase import idle_channel, signal_of
from thzcam.readings.sequence import Readings
from thzcam.storage.run import Role, Run

MIN_READINGS = 60  # Three for each parameter.
_MAX_SIDE = {"coherent": 256, "bucket": 128}  # These bound the time of a fit, and its memory.
_BUCKET_PIXELS = 2**19  # Its model propagates every mask at every step, so it takes only so many.
# A known target leaves little to confound, but only the mean gain is wanted: a gentle curve does.
_READINGS_PER_DRIFT_TERM, _MAX_DRIFT_ORDER = 80, 5


class Measurement:
    """The `targets`, then the empty beam if there is one.

    `signal` is that of the `readings` times their `weights`, in units of `unit`. The weights make
    the noise of the much brighter empty beam like that of the target.
    """

    def __init__(
        self, targets: Sequence[Run], guess_mm: float | None = None, empty: Run | None = None
    ) -> None:
        runs = [*targets, empty] if empty is not None else targets
        check_grid(runs[0].optics)
        for run in runs:
            if (count := int((run.usable & (run.roles == Role.CODING)).sum())) < MIN_READINGS:
                raise InputError(
                    f"{run.path or 'The run'} has {count} usable readings of coding masks. "
                    f"Calibration needs at least {MIN_READINGS}, and 400 is a good number."
                )
        # An earlier calibration has no say in the sign.
        self.readings = Readings.of(list(map(_used_part, runs)), signal_of(runs[0], 0.0)[1])
        self.runs, self.optics = self.readings.runs, runs[0].optics
        self.targets = self.runs[: len(targets)]
        self.travels_mm = [_travel_mm(runs[0], run) for run in runs]
        if guess_mm is not None:
            self.optics = replace(self.optics, standoff_mm=guess_mm)
        self.empty = np.arange(len(self.readings)) >= sum(map(len, self.targets))
        self.unit = self._level(~self.empty)
        self.weights = np.where(self.empty, self.unit / self._level(self.empty), 1)
        self.signal = self.readings.signal * self.weights / self.unit
        shapes = self.readings.drift_shapes(1 / _READINGS_PER_DRIFT_TERM, _MAX_DRIFT_ORDER)
        basis = np.vstack([np.zeros((0, len(self.signal))), *shapes]).T
        self.drift_basis = basis - basis.mean(axis=0)

    def balanced(self, noises: Array) -> Self:
        """With new weights, from the noise in `signal` of the target and of the empty beam."""
        balanced, factors = copy(self), np.where(self.empty, noises[0] / noises[-1], 1)
        balanced.weights, balanced.signal = self.weights * factors, self.signal * factors
        return balanced

    def _level(self, chosen: NDArray[np.bool_]) -> float:
        sizes = abs(self.readings.signal[chosen & self.readings.usable])
        return float(len(sizes) and np.quantile(sizes, 0.9)) or 1.0

    def brightness(self, places: NDArray[np.intp]) -> float:
        """The signal at `places` over that under a typical coding mask."""
        alike = self.readings.coding & self.readings.usable & (self.empty == self.empty[places[0]])
        typical = np.median(abs(self.signal[alike]))
        return float(np.median(abs(self.signal[places])) / (typical or 1))

    def across_phase(self) -> Array:
        """A lock-in's channel that holds only noise, under the target; empty if there is none."""
        return np.concatenate([idle_channel(run) for run in self.targets]) / self.unit


def check_grid(optics: Optics) -> None:
    if optics.detection not in _MAX_SIDE:
        raise InputError(
            f'A bench with detection = "{optics.detection}" cannot be calibrated. Calibration '
            "needs a detector that reads power."
        )
    if max(optics.shape) > (limit := _MAX_SIDE[optics.detection]):
        raise InputError(
            f"A grid of {optics.shape[0]} x {optics.shape[1]} pixels is beyond calibration's "
            f"limit of {limit} x {limit} for a {optics.detection} detector."
        )


def _travel_mm(first: Run, run: Run) -> float:
    """How much further from the wafer the holder stood in `run`."""
    if first.position_mm is not None and run.position_mm == first.position_mm:
        return 0.0  # Even if a calibration in between has changed the stand-off that was entered.
    return run.optics.standoff_mm - first.optics.standoff_mm


def _used_part(run: Run) -> Run:
    if run.optics.detection != "bucket":
        return run
    return run[
        : np.flatnonzero(run.usable)[: max(400, _BUCKET_PIXELS // run.masks[0].size)][-1] + 1
    ]
