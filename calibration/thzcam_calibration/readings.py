"""The readings of one or more runs of the target, laid end to end."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from thzcam.errors import InputError
from thzcam.optics.model import Optics
from thzcam.readings.lockin_phase import project, signal_of
from thzcam.storage.run import Role, Run
from thzcam_calibration.parameters import Array

MIN_READINGS = 60
_MAX_SIDE = {"coherent": 256, "bucket": 128}
_BUCKET_PIXELS = 2**19
_READINGS_PER_DRIFT_TERM, _MAX_DRIFT_DEGREE = 80, 5
_SHARED = ("shape", "pixel_mm", "wavelength_mm", "propagation", "detection", "chopped", "holder")


class Readings:
    """`signal` is in units of `unit`, and 0 where it is not `usable`."""

    def __init__(self, runs: Sequence[Run], guess_mm: float | None = None) -> None:
        _check(runs)
        self.runs = runs = [_used_part(run) for run in runs]
        self.optics = runs[0].optics
        self.travels_mm = [run.optics.standoff_mm - self.optics.standoff_mm for run in runs]
        if guess_mm is not None:
            self.optics = replace(self.optics, standoff_mm=guess_mm)
        # The lock-in's phase may have been changed since an earlier calibration.
        self.phase_deg = signal_of(_at_phase(runs[0], None))[1]
        signal = np.concatenate([signal_of(_at_phase(run, self.phase_deg))[0] for run in runs])
        self.usable = np.isfinite(signal)
        self.unit = float(np.quantile(abs(signal[self.usable]), 0.9)) or 1.0
        self.signal = np.where(self.usable, signal, 0) / self.unit
        self.coding = np.concatenate([run.roles == Role.CODING for run in runs])
        starts = np.cumsum([0, *map(len, runs)])
        self.parts = [slice(*ends) for ends in pairwise(starts)]
        self.repeats = [
            start + group[self.usable[start + group]]
            for run, start in zip(runs, starts, strict=False)
            for group in _repeats(run)
        ]
        resumed = 1 + np.flatnonzero(np.diff(np.concatenate([run.segments for run in runs])))
        self._stretches = [slice(*ends) for ends in pairwise(np.union1d(starts, resumed))]
        self.drift_basis = self._drift_basis()

    def lagged(self, values: Array, lag: float) -> Array:
        """`values` (readings, ...) as a detector gives them in which a share `lag` lingers."""
        return np.concatenate(
            [
                lfilter([1 - lag], [1, -lag], values[part], axis=0, zi=lag * values[part][:1])[0]
                for part in self._stretches
            ]
        )

    def brightness(self, places: NDArray[np.intp]) -> float:
        """The signal at `places` over that under a typical coding mask."""
        typical = np.median(abs(self.signal[self.coding & self.usable]))
        return float(np.median(abs(self.signal[places])) / (typical or 1))

    def across_phase(self) -> Array:
        """A lock-in's channel that holds only noise; empty if there is none."""
        x = np.concatenate([run.intensities for run in self.runs])
        y = np.concatenate([run.quadratures for run in self.runs])
        known = self.usable & np.isfinite(y)
        return project(x[known], y[known], (self.phase_deg or 0) + 90) / self.unit

    def _drift_basis(self) -> Array:
        """Slow changes of the source's power, with a step at each new start, and a mean of 0."""
        columns = []
        for part in self._stretches:
            length = part.stop - part.start
            degree = min(_MAX_DRIFT_DEGREE, length // _READINGS_PER_DRIFT_TERM)
            block = np.zeros((len(self.signal), degree + 1))
            block[part] = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), degree)
            columns.append(block)
        basis = np.hstack(columns)[:, 1:]
        return np.asarray(basis - basis.mean(axis=0))


def check_grid(optics: Optics) -> None:
    if max(optics.shape) > (limit := _MAX_SIDE[optics.detection]):
        raise InputError(
            f"A grid of {optics.shape[0]} x {optics.shape[1]} pixels is beyond calibration's "
            f"limit of {limit} x {limit} for a {optics.detection} detector."
        )


def _used_part(run: Run) -> Run:
    if run.optics.detection == "bucket":  # Its model propagates every mask, at every step.
        last = np.flatnonzero(run.usable)[: max(400, _BUCKET_PIXELS // run.masks[0].size)][-1]
        run = run[: last + 1]
    return run if run.taken.all() else run[run.taken]


def _at_phase(run: Run, phase_deg: float | None) -> Run:
    return run.with_optics(replace(run.optics, signal_phase_deg=phase_deg))


def _repeats(run: Run) -> list[NDArray[np.intp]]:
    """The places of each mask that is shown more than once."""
    places: dict[int, list[int]] = {}
    for index, mask in enumerate(run.masks):
        places.setdefault(hash(mask.tobytes()), []).append(index)
    return [np.array(group) for group in places.values() if len(group) > 1]


def _check(runs: Sequence[Run]) -> None:
    if not runs or not all(isinstance(run, Run) for run in runs):
        raise InputError("Calibration needs a run or a list of runs. thzcam.load opens a file.")
    check_grid(runs[0].optics)
    for run in runs:
        if (count := int((run.usable & (run.roles == Role.CODING)).sum())) < MIN_READINGS:
            raise InputError(
                f"{run.path or 'The run'} has {count} usable readings of coding masks. "
                f"Calibration needs at least {MIN_READINGS}, and 400 is a good number."
            )
        for name in _SHARED:
            if (first := getattr(runs[0].optics, name)) != (other := getattr(run.optics, name)):
                raise InputError(
                    f"These runs are not of one bench: {name} is {first} in one and {other} in "
                    "another. Calibrate them one by one."
                )
