"""From runs to the numbers that a solver takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.optics.parameters import OF_DETECTOR, Parameters
from thzcam.optics.ripple import Ripple
from thzcam.readings.lockin_phase import Values
from thzcam.readings.quadratures import as_two_quadratures, between_quadratures, quarter_turned
from thzcam.readings.sequence import Chosen, Readings
from thzcam.retrieval.mask_products import MaskProducts, stack_of
from thzcam.retrieval.operators import Array, Operator, QuadratureOperator, bench_operator
from thzcam.retrieval.problem import Problem
from thzcam.storage.run import Role, Run

_LARGEST = 1e12  # No true reading comes near this, and its square still fits single precision.
_REVERSED = Note("The readings are negative, as a lock-in's may be: reversed them.", "sign")


@dataclass(frozen=True, eq=False)
class Observations:
    """The readings of one scene under one model of the bench."""

    readings: Readings
    benches: tuple[Optics, ...]  # One for each run,
    stacks: tuple[MaskProducts, ...]  # and its masks.
    signal: Values  # In proportion to the intensity, and finite everywhere.
    unit: float = 1.0  # Of the signal, per unit of the optics' own. It is 1 if the gain is known.
    near: Array | None = None  # The scene that an echo is worked out for.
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
        runs = list(zip(self.benches, self.stacks, strict=True))
        if not self.of_field:
            return bench_operator(runs, self.near)
        runs = runs[: len(runs) // 2]
        turns = [np.full(len(s.masks), between_quadratures(optics)) for optics, s in runs]
        return QuadratureOperator(bench_operator(runs, self.near), np.concatenate(turns))

    @property
    def linear(self) -> bool:
        return self.optics.detection != "coherent"

    @property
    def of_field(self) -> bool:
        """Whether the signal's two halves are a field's two quadratures."""
        return self.optics.detection == "field"

    def times(self, factors: Array | float, signal: Values) -> Values:
        """Complex factors turn a field's phase."""
        factors = np.asarray(factors)
        turned = factors.imag * quarter_turned(signal) if self.of_field else 0
        return np.asarray(factors.real * signal + turned)

    @cached_property
    def unlit(self) -> Values | None:
        """With a chopped projector, the intensity is this less the signal."""
        if self.optics.chopped == "source":
            return None
        signals = (self.signal[part] for part in self.readings.parts)
        return np.concatenate(list(map(_unlit, self.readings.runs, self.benches, signals)))

    def flipped(self, values: Values) -> Values:
        """Signal to intensity, or back: they differ only with a chopped projector."""
        return values if self.unlit is None else self.unlit - values

    def as_read(self, signal: Values) -> Values:
        return self.optics.reading_of(signal / self.unit)

    def as_signal(self, read: Values) -> Values:
        return np.asarray(self.unit * self.optics.signal_for(read)).clip(-_LARGEST, _LARGEST)

    def problem(
        self,
        signal: Values | None = None,
        used: Chosen | None = None,
        nuisance: NDArray[Any] | None = None,
    ) -> Problem:
        readings = self.flipped(self.signal if signal is None else signal)
        if self.of_field:  # Nothing says where the zero of a receiver's phase lies in each run.
            each = np.repeat(np.eye(len(self.benches)), list(map(len, self.readings.runs)), axis=1)
            turns = sum(np.split(each, 2)) * quarter_turned(readings)
            nuisance = np.vstack([turns, *(() if nuisance is None else nuisance)])
        used = self.readings.usable if used is None else used
        noise = self.readings.noise(readings, used)
        return Problem(self.operator, readings, used, self.linear, nuisance, noise)

    def under(self, parameters: Parameters, near: Array | None = None) -> Self:
        """The same readings on a bench with other parameters."""
        first_mm, before = self.optics.standoff_mm, self.optics
        benches = tuple(parameters.applied_to(o, o.standoff_mm - first_mm) for o in self.benches)
        moved = replace(self, benches=benches, near=near)
        if benches[0].response_exponent != before.response_exponent:  # Keep the signal's size.
            typical = float(np.mean(abs(self.signal)))
            factor = typical / float(abs(benches[0].signal_for(self.as_read(np.array(typical)))))
            moved = replace(moved, unit=math.copysign(factor, self.unit))
        moved = replace(moved, signal=moved.as_signal(self.as_read(self.signal)))
        changed = np.not_equal(Parameters.of(benches[0]), Parameters.of(before))
        if {*compress(Parameters._fields, changed)} <= {*OF_DETECTOR} and not before.echo:
            vars(moved)["operator"] = self.operator
        return moved

    def with_ripple(self, ripple: Ripple) -> Self:
        benches = tuple(replace(bench, beam_ripple=ripple.setting) for bench in self.benches)
        return replace(self, benches=benches)

    def ripple_fields(self, scene: Array, orders: int) -> Array:
        """What each cosine in the beam adds to a scene's fields: (orders, orders, readings)."""

        def of_run(optics: Optics, stack: MaskProducts) -> list[Array]:
            changes = optics.transfer.by_cosines(optics.transfer.sensitivity(scene), orders)
            return [stack.sums(w.reshape(orders, -1)) + leaks[:, None] for w, leaks in changes]

        return np.concatenate(list(map(of_run, self.benches, self.stacks)), axis=-1)

    def rescaled(self, factor: float) -> Self:
        scaled = replace(self, signal=self.signal * factor, unit=self.unit * factor)
        vars(scaled)["operator"] = self.operator
        return scaled


def observe(runs: Sequence[Run]) -> Observations:
    """Take the runs' readings as they are, leaving out only those that are flagged or missing."""
    if len({run.optics.gain is None for run in runs}) > 1:
        raise InputError("Only some of these runs know their gain. Give one calibration for all.")
    if runs[0].optics.detection == "field":
        runs = as_two_quadratures(runs)
    readings, notes = Readings.of(runs), list[Note]()
    signals = [
        _signal(run, readings.signal[part], readings.usable[part], notes)
        for run, part in zip(readings.runs, readings.parts, strict=True)
    ]
    benches, signal = tuple(run.optics for run in runs), np.concatenate(signals)
    unit = -1.0 if runs[0].optics.gain is None and _REVERSED in notes else 1.0
    stacks = tuple(stack_of(run.masks) for run in readings.runs)
    observations = Observations(
        readings, benches, stacks, signal, unit, None, (*dict.fromkeys(notes),)
    )
    if not observations.absolute and signal.any():
        observations = observations.rescaled(_to_half_transparent(observations))
    observations.signal.clip(-_LARGEST, _LARGEST, out=observations.signal)
    return observations


def _signal(run: Run, read: Values, usable: Chosen, notes: list[Note]) -> Values:
    optics, taken = run.optics, int(run.taken.sum())
    if not run.complete:
        text = f"The run is not complete: used the {taken} readings that it has."
        notes.append(Note(text, "incomplete"))
    if left_out := taken - int(usable.sum()):
        text = f"Left out {left_out} of {taken} readings that are flagged or NaN."
        notes.append(Note(text, "left-out"))

    signal = np.where(usable, optics.signal_for(read), 0)
    # No mask of 0 and 1 gives a negative intensity, so the readings show their own sign.
    kinds = (usable & (run.roles == role) for role in Role)
    medians = (np.median(signal[kind]) for kind in kinds if kind.sum() > 2)
    typical = max(medians, key=abs, default=signal.sum())
    if optics.detection == "bucket" and run.masks.min() < 0:
        typical = run.masks.sum(axis=(1, 2)) @ signal
    if typical >= 0 or optics.detection == "field":
        return signal
    notes.append(_REVERSED)
    # Against a known gain, the lock-in's phase was turned, and the offset turned with it.
    return -signal if optics.gain is None else np.where(usable, optics.signal_for(-read), 0)


def _unlit(run: Run, optics: Optics, signal: Values) -> Values:
    """From the closed references, or roughly from all masks where a run has none."""
    transfer, clear = optics.transfer, np.ones(optics.shape)
    signed = run.masks.min(axis=(1, 2)) < 0
    if signed.all():
        return np.zeros(len(run))
    closed = run.usable & (run.roles == Role.CLOSED_REFERENCE)
    chosen = closed if closed.any() else run.usable & ~signed
    blocked = transfer.signal(run.masks[chosen], clear) / transfer.unlit_intensity(clear)
    return np.where(signed, 0.0, np.median(signal[chosen] / blocked.clip(min=1e-3)))


def _to_half_transparent(observations: Observations) -> float:
    """The factor that gives the signal the size that a half-transparent scene would."""
    half, problem = np.full(observations.optics.shape, 0.5, np.float32), observations.problem()
    wanted, found = (
        np.quantile(abs(values[problem.used]), 0.75) or abs(values[problem.used]).max()
        for values in (problem.predict(half), problem.readings)
    )
    return float(wanted) / (float(found) or 1.0)
