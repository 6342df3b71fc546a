"""From runs to the numbers that a solver takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.readings.lockin_phase import signal_of
from thzcam.readings.mask_traits import MaskTraits
from thzcam.retrieval.operators import Operator, bench_operator
from thzcam.retrieval.problem import Problem
from thzcam.storage.run import Role, Run

Values = NDArray[np.float64]
Chosen = NDArray[np.bool_]
_PAUSE_S, _PAUSE_GAPS = 5.0, 20  # A pause is longer than both this time and this many readings.
_LARGEST = 1e12  # No true reading comes near this, and its square still fits single precision.


@dataclass(frozen=True, eq=False)
class Observations:
    """The readings of one scene, run after run, in units of intensity."""

    benches: tuple[tuple[Optics, Masks], ...]
    signal: Values  # Finite everywhere.
    usable: Chosen
    roles: NDArray[np.uint8]
    stretches: NDArray[np.intp]  # Counts up at each new run, resume or pause.
    absolute: bool  # The gain is known.
    unlit: Values | None = None  # With a chopped projector, the intensity is this less the signal.
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.signal)

    @property
    def optics(self) -> Optics:
        return self.benches[0][0]

    @cached_property
    def operator(self) -> Operator:
        return bench_operator(self.benches)

    @cached_property
    def traits(self) -> MaskTraits:
        return MaskTraits.of(masks for _, masks in self.benches)

    @cached_property
    def first_in_stretch(self) -> Chosen:
        return np.asarray(np.diff(self.stretches, prepend=-1) != 0)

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
        linear = self.optics.detection == "bucket"
        return Problem(
            self.operator, readings, self.usable if used is None else used, linear, nuisance
        )

    def with_optics(self, change: Callable[[Optics], Optics]) -> Self:
        return replace(self, benches=tuple((change(o), masks) for o, masks in self.benches))

    def refocused(self, shift_mm: float) -> Self:
        return self.with_optics(lambda optics: optics.at_standoff(optics.standoff_mm + shift_mm))

    def rescaled(self, factor: float) -> Self:
        unlit = None if self.unlit is None else self.unlit * factor
        scaled = replace(self, signal=self.signal * factor, unlit=unlit)
        vars(scaled)["operator"] = self.operator
        return scaled


def observe(runs: Sequence[Run]) -> Observations:
    """Take the runs' readings as they are, leaving out only those that are flagged or missing."""
    parts = [_observe_one(run) for run in runs]
    return _in_range(parts[0] if len(parts) == 1 else _joined(parts))


def _joined(parts: list[Observations]) -> Observations:
    def whole(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(part, name) for part in parts])

    return replace(
        parts[0],
        benches=tuple(part.benches[0] for part in parts),
        signal=whole("signal"),
        usable=whole("usable"),
        roles=whole("roles"),
        stretches=np.cumsum(whole("first_in_stretch")) - 1,
        unlit=None if parts[0].unlit is None else whole("unlit"),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _observe_one(run: Run) -> Observations:
    name, taken = run.path or "The run", run.taken
    if not taken.any():
        raise InputError(f"{name} has no readings yet.")
    notes, last = [], len(run) - int(np.argmax(taken[::-1]))
    if not run.complete:
        notes.append(f"The run is not complete: used the {taken.sum()} readings that it has.")
    run, optics = run[:last], run.optics
    signal, usable = signal_of(run)[0], run.usable
    if not (usable & (run.roles == Role.CODING)).any():
        raise InputError(
            f"{name} has no usable readings of coding masks: they are all flagged, NaN or still "
            "to be taken."
        )
    if left_out := int(np.sum(run.taken & ~usable)):
        notes.append(f"Left out {left_out} of {run.taken.sum()} readings that are flagged or NaN.")

    signal = np.where(usable, signal - optics.offset, 0) / (optics.gain or 1.0)
    # No mask of 0 and 1 gives a negative intensity, so the readings show their own sign.
    kinds = (usable & (run.roles == role) for role in Role)
    typical = max(
        (np.median(signal[kind]) for kind in kinds if kind.sum() > 2), key=abs, default=signal.sum()
    )
    if optics.detection == "bucket" and run.masks.min() < 0:
        typical = run.masks.sum(axis=(1, 2)) @ signal
    if typical < 0:
        signal = -signal
        notes.append("The readings are negative, as a lock-in's may be: reversed their sign.")

    gaps_s = np.diff(run.times_s)
    paused = gaps_s > max(_PAUSE_S, _PAUSE_GAPS * (run.times_s[-1] - run.times_s[0]) / len(run))
    stretches = np.cumsum(np.append(False, paused | (np.diff(run.segments) != 0)))
    unlit = _unlit_intensity(run, signal) if optics.chopped == "projector" else None
    absolute = optics.gain is not None
    benches = ((optics, run.masks),)
    return Observations(
        benches, signal, usable, run.roles, stretches, absolute, unlit, tuple(notes)
    )


def _unlit_intensity(run: Run, signal: Values) -> Values:
    """From the closed references, or roughly from all masks where a run has none."""
    optics, clear = replace(run.optics, gain=1.0, offset=0.0), np.ones(run.optics.shape)
    signed = run.masks.min(axis=(1, 2)) < 0  # In a difference of two readings it cancels.
    if signed.all():
        return np.zeros(len(run))
    closed = run.usable & (run.roles == Role.CLOSED_REFERENCE)
    chosen = closed if closed.any() else run.usable & ~signed
    blocked = optics.predict(run.masks[chosen], clear) / optics.transfer.unlit_intensity(clear)
    return np.where(signed, 0.0, np.median(signal[chosen] / blocked.clip(min=1e-3)))


def _in_range(observations: Observations) -> Observations:
    """With an unknown gain, scale the readings to those of a half-transparent scene."""
    sizes = abs(observations.signal[observations.usable])
    if not observations.absolute and sizes.any():
        half = np.full(observations.optics.shape, 0.5, np.float32)
        expected = abs(observations.problem().predict(half))[observations.usable]
        readings = abs(observations.flipped(observations.signal))[observations.usable]
        wanted, found = (
            np.quantile(values, 0.75) or values.max() for values in (expected, readings)
        )
        observations = observations.rescaled(float(wanted) / (float(found) or 1.0))
    observations.signal.clip(-_LARGEST, _LARGEST, out=observations.signal)
    return observations
