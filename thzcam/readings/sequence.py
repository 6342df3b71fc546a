"""`Readings`: the signal of one or more runs, laid end to end, and its faults in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.readings.lockin_phase import Values, signal_of
from thzcam.readings.mask_traits import MaskTraits
from thzcam.readings.noise import noise_of_steady, robust_sd
from thzcam.storage.run import Role, Run

Chosen = NDArray[np.bool_]
SPIKE_SD = 5.0  # Gaussian noise passes this once in 17 runs of the greatest length.
# A pause is longer than both this time, in which a source hardly drifts, and this many readings.
_PAUSE_S, _PAUSE_GAPS = 5.0, 20
_MIN_REPEATS = 3
_MIN_STRETCH = 10  # A shorter one cannot vouch for a level of its own.


@dataclass(frozen=True, eq=False)
class Readings:
    runs: tuple[Run, ...]  # Each up to its last reading.
    signal: Values  # In the detector's units, and 0 where it is not usable.
    usable: Chosen
    roles: NDArray[np.uint8]
    stretches: NDArray[np.intp]  # Counts up at each new run, resume or pause.
    phase_deg: float | None  # Of the first run's signal.

    @classmethod
    def of(cls, runs: Sequence[Run], near_deg: float | None = None) -> Self:
        """`near_deg` sets the sign of a lock-in's signal, in place of the runs' own optics."""
        for run in runs:
            _check(run, runs[0])
        runs = [run[: len(run) - int(np.argmax(run.taken[::-1]))] for run in runs]
        signals, phases_deg = zip(*(signal_of(run, near_deg) for run in runs), strict=True)
        usable = np.isfinite(signal := np.concatenate(signals))
        roles = np.concatenate([run.roles for run in runs])
        stretches = np.cumsum(np.concatenate([_begins_stretch(run) for run in runs])) - 1
        return cls(
            tuple(runs), np.where(usable, signal, 0), usable, roles, stretches, phases_deg[0]
        )

    def __len__(self) -> int:
        return len(self.signal)

    @cached_property
    def coding(self) -> Chosen:
        return np.asarray(self.roles == Role.CODING)

    @cached_property
    def parts(self) -> list[slice]:
        """The places of each run."""
        return [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, self.runs)]))]

    @cached_property
    def first_in_stretch(self) -> Chosen:
        return np.asarray(np.diff(self.stretches, prepend=-1) != 0)

    @cached_property
    def traits(self) -> MaskTraits:
        return MaskTraits.of(run.masks for run in self.runs)

    def references(self, chosen: Chosen) -> list[NDArray[np.intp]]:
        """The `chosen` places of the open references of each run, and those of the closed ones."""
        groups = (
            part.start + np.flatnonzero((chosen & (self.roles == role))[part])
            for part in self.parts
            for role in (Role.OPEN_REFERENCE, Role.CLOSED_REFERENCE)
        )
        return [group for group in groups if len(group)]

    def noise(self, values: Values, chosen: Chosen) -> float:
        """Of the steadiest kind of reference, so seldom too much; 0 if there are too few."""
        repeats = (values[group] for group in self.references(chosen) if len(group) >= _MIN_REPEATS)
        return min(map(noise_of_steady, repeats), default=0.0)

    def previous(self, values: Values) -> Values:
        """The value before each. What came before a stretch is not known, so its first stands."""
        return np.where(self.first_in_stretch, values, np.roll(values, 1))

    def lagged(self, values: Values, lag: float) -> Values:
        """`values` (readings, ...) as a detector gives them in which a share `lag` lingers."""
        from scipy.signal import lfilter  # It is slow to load.

        parts = np.split(values, np.flatnonzero(self.first_in_stretch)[1:])
        filtered = (lfilter([1 - lag], [1, -lag], p, axis=0, zi=lag * p[:1])[0] for p in parts)
        return np.concatenate(list(filtered))

    def drift_shapes(self, terms_per_reading: Values | float, max_order: int) -> list[Values]:
        """For each stretch, Legendre polynomials (terms, readings). The longest sets the level."""
        lengths, shapes = np.bincount(self.stretches), []
        orders = np.bincount(self.stretches, np.broadcast_to(terms_per_reading, len(self))) + 1e-9
        for stretch in np.flatnonzero(lengths >= _MIN_STRETCH):
            order, times = (
                min(int(orders[stretch]), max_order),
                np.linspace(-1, 1, lengths[stretch]),
            )
            terms = np.zeros((order + 1, len(self)))
            terms[:, self.stretches == stretch] = np.polynomial.legendre.legvander(times, order).T
            shapes.append(terms[1:] if stretch == lengths.argmax() else terms)
        return shapes

    def surprise(self, misfit: Values, typical: Chosen) -> Values:
        """The size of each misfit in standard deviations of the `typical` ones.

        Each role is judged against its own kind, so a reference that others confirm is no spike.
        """
        misfit, grain = misfit.copy(), self.traits.grain
        for role in Role:
            if (kind := self.usable & (self.roles == role)).any():
                misfit[kind] -= np.median(misfit[kind])
        sizes = abs(misfit) / np.where(self.coding, grain, np.median(grain))
        return np.asarray(sizes / (robust_sd(sizes[typical]) + 1e-300))


def _begins_stretch(run: Run) -> Chosen:
    usual_gap_s = (run.times_s[-1] - run.times_s[0]) / len(run)
    paused = np.diff(run.times_s) > max(_PAUSE_S, _PAUSE_GAPS * usual_gap_s)
    return np.append(True, paused | (np.diff(run.segments) != 0))


def _check(run: Run, first: Run) -> None:
    name = run.path or "The run"
    if not run.taken.any():
        raise InputError(f"{name} has no readings yet.")
    if not (run.usable & (run.roles == Role.CODING)).any():
        raise InputError(
            f"{name} has no usable readings of coding masks: they are all flagged, NaN or still "
            "to be taken."
        )
    for key, (one, other) in first.optics.differences(run.optics).items():
        raise InputError(
            f"Runs that are taken together must agree in {key}, but these have {one} and {other}."
        )
