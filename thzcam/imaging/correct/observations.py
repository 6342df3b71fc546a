"""From runs to the numbers that a solver takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import Chosen, Readings
from thzcam.retrieval.operators import Operator, bench_operator
from thzcam.retrieval.problem import Problem
from thzcam.storage.run import Role, Run

_LARGEST = 1e12  # No true reading comes near this, and its square still fits single precision.


@dataclass(frozen=True, eq=False)
class Observations:
    """The readings of one scene, in units of intensity."""

    readings: Readings
    benches: tuple[Optics, ...]  # One for each run.
    signal: Values  # Finite everywhere.
    unlit: Values | None = None  # With a chopped projector, the intensity is this less the signal.
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.signal)

    @property
    def optics(self) -> Optics:
        return self.benches[0]

    @property
    def absolute(self) -> bool:
        return self.optics.gain is not None

    @cached_property
    def operator(self) -> Operator:
        masks = (run.masks for run in self.readings.runs)
        return bench_operator(list(zip(self.benches, masks, strict=True)))

    def flipped(self, values: Values) -> Values:
        """Signal to intensity, or back: they differ only with a chopped projector."""
        return values if self.unlit is None else self.unlit - values

    def problem(
        self,
        signal: Values | None = None,
        used: Chosen | None = None,
        nuisance: NDArray[Any] | None = None,
    ) -> Problem:
        readings = self.flipped(self.signal if signal is None else signal)
        used, linear = self.readings.usable if used is None else used, self.optics.detection
        return Problem(self.operator, readings, used, linear == "bucket", nuisance)

    def with_optics(self, change: Callable[[Optics], Optics]) -> Self:
        return replace(self, benches=tuple(map(change, self.benches)))

    def refocused(self, shift_mm: float) -> Self:
        return self.with_optics(lambda optics: optics.at_standoff(optics.standoff_mm + shift_mm))


def observe(runs: Sequence[Run]) -> Observations:
    """Take the runs' readings as they are, leaving out only those that are flagged or missing."""
    if len({run.optics.gain is None for run in runs}) > 1:
        raise InputError("Only some of these runs know their gain. Give one calibration for all.")
    readings, signals, notes = Readings.of(runs), [], []
    for run, part in zip(readings.runs, readings.parts, strict=True):
        signal, said = _intensities(run, readings.signal[part], readings.usable[part])
        signals.append(signal)
        notes += said
    unlit = None
    if runs[0].optics.chopped == "projector":
        unlit = np.concatenate(list(map(_unlit_intensity, readings.runs, signals)))
    benches, signal = tuple(run.optics for run in runs), np.concatenate(signals)
    return _in_range(Observations(readings, benches, signal, unlit, tuple(dict.fromkeys(notes))))


def _intensities(run: Run, signal: Values, usable: Chosen) -> tuple[Values, list[Note]]:
    optics, notes, taken = run.optics, [], int(run.taken.sum())
    if not run.complete:
        text = f"The run is not complete: used the {taken} readings that it has."
        notes.append(Note(text, "incomplete"))
    if left_out := taken - int(usable.sum()):
        text = f"Left out {left_out} of {taken} readings that are flagged or NaN."
        notes.append(Note(text, "left-out"))

    intensities = np.where(usable, signal - optics.offset, 0) / (optics.gain or 1.0)
    # No mask of 0 and 1 gives a negative intensity, so the readings show their own sign.
    kinds = (usable & (run.roles == role) for role in Role)
    medians = (np.median(intensities[kind]) for kind in kinds if kind.sum() > 2)
    typical = max(medians, key=abs, default=intensities.sum())
    if optics.detection == "bucket" and run.masks.min() < 0:
        typical = run.masks.sum(axis=(1, 2)) @ intensities
    if typical >= 0:
        return intensities, notes
    notes.append(Note("The readings are negative, as a lock-in's may be: reversed them.", "sign"))
    # Against a known gain, the lock-in's phase was turned, and the offset turned with it.
    return -intensities - usable * (2 * optics.offset / optics.gain if optics.gain else 0), notes


def _unlit_intensity(run: Run, signal: Values) -> Values:
    """From the closed references, or roughly from all masks where a run has none."""
    transfer, clear = run.optics.transfer, np.ones(run.optics.shape)
    signed = run.masks.min(axis=(1, 2)) < 0
    if signed.all():
        return np.zeros(len(run))
    closed = run.usable & (run.roles == Role.CLOSED_REFERENCE)
    chosen = closed if closed.any() else run.usable & ~signed
    blocked = transfer.signal(run.masks[chosen], clear) / transfer.unlit_intensity(clear)
    return np.where(signed, 0.0, np.median(signal[chosen] / blocked.clip(min=1e-3)))


def _in_range(observations: Observations) -> Observations:
    """With an unknown gain, scale the readings to those of a half-transparent scene."""
    usable, signal, unlit = observations.readings.usable, observations.signal, observations.unlit
    if not observations.absolute and signal.any():
        half = np.full(observations.optics.shape, 0.5, np.float32)
        wanted, found = (
            np.quantile(abs(values[usable]), 0.75) or abs(values[usable]).max()
            for values in (observations.problem().predict(half), observations.flipped(signal))
        )
        for values in (signal, unlit):
            if values is not None:
                values *= float(wanted) / (float(found) or 1.0)
    signal.clip(-_LARGEST, _LARGEST, out=signal)
    return observations
