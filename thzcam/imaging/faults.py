"""Finds drift, lock-in lag, a changed offset and spikes, together with the scene."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thzcam.imaging.observations import Chosen, Observations, Values
from thzcam.imaging.pilot import Pilot
from thzcam.imaging.spikes import SpikeScreen
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import Problem
from thzcam.storage.run import Role

_MAX_ROUNDS = 5
_READINGS_PER_DRIFT_TERM, _MAX_DRIFT_ORDER = 30, 20
_MIN_READINGS = 40  # With fewer, faults cannot be told from the scene.
_MAX_LAG = 0.8
# In squared standard errors: what a fault must explain to count, and each further term of a drift.
_EVIDENCE, _EVIDENCE_PER_TERM = 12.0, 3.0


@dataclass(frozen=True, eq=False)
class Faults:
    """What went wrong with the readings, and the fit that is left when it is undone."""

    observations: Observations
    pilot: Pilot
    spikes: Chosen
    previous: Values  # The reading before each, with spikes and gaps filled in.
    lag: float = 0.0
    drift: Values | float = 0.0  # By which share each reading is too low.
    offset: float = 0.0
    terms: NDArray[np.float64] | None = None  # Along which the corrections are still uncertain.

    @property
    def signal(self) -> Values:
        settled = (self.observations.signal - self.lag * self.previous) / (1 - self.lag)
        return np.asarray(settled * (1 + self.drift) + self.offset)

    @property
    def used(self) -> Chosen:
        """The first reading of a stretch lingers from one that is not known."""
        first = np.diff(self.observations.stretches, prepend=-1) != 0
        return np.asarray(self.observations.usable & ~self.spikes & ~(first & (self.lag != 0)))

    @property
    def drift_range(self) -> float:
        return float(np.ptp(self.drift))

    def problem(self) -> Problem:
        return self.observations.problem(self.signal, self.used, self.terms)

    def on(self, observations: Observations, is_complex: bool | None = None) -> Self:
        """The same corrections under other optics, or for the other kind of scene."""
        moved = replace(self, observations=observations)
        is_complex = self.pilot.is_complex if is_complex is None else is_complex
        return replace(moved, pilot=Pilot(moved.problem(), is_complex))

    def sentences(self) -> list[str]:
        notes = []
        if count := int(self.spikes.sum()):
            notes.append(f"Dropped {count} readings as spikes: they disagree with all the others.")
        if self.drift_range:
            stepped = ", allowing for a step at each break" * bool(self.observations.stretches[-1])
            notes.append(f"Removed a drift of {100 * self.drift_range:.1f} %{stepped}.")
        if self.lag:
            notes.append(
                f"Removed a lag: {100 * self.lag:.0f} % of each reading lingered in the next. "
                "A longer wait after each mask avoids that."
            )
        if self.offset:
            notes.append("Set the zero of the readings by the reference masks.")
        return notes


def no_faults(observations: Observations, is_complex: bool) -> Faults:
    pilot = Pilot(observations.problem(), is_complex)
    return Faults(observations, pilot, np.zeros(len(observations), bool), observations.signal)


def find_faults(observations: Observations, is_complex: bool, last: Faults | None = None) -> Faults:
    """Fit and correct in turn until nothing changes; only once if the `last` live image is given."""
    faults, screen = no_faults(observations, is_complex), SpikeScreen(observations)
    if observations.usable.sum() < _MIN_READINGS:
        return faults
    start = None if last is None else last.pilot.fit.scene
    faults = replace(faults, lag=last.lag if last else 0.0)
    problem = observations.problem()
    spikes, predicted = screen.at_first_sight(problem, start)
    model = _Terms(observations)
    for _ in range(_MAX_ROUNDS):
        faults = replace(faults, spikes=spikes)
        faults = replace(faults, previous=_previous(faults, predicted))
        pilot = Pilot(observations.problem(faults.signal, faults.used, model.instruments(faults)), is_complex, start)
        refitted, settled = model.refit(faults, pilot)
        predicted = pilot.predicted
        spikes = screen.after_fit(observations.problem(refitted.signal, faults.used), pilot)
        faults = refitted
        if last or (settled and np.array_equal(spikes, faults.spikes)):
            break
    return faults


def _previous(faults: Faults, predicted: Array) -> Values:
    observations = faults.observations
    expected = observations.flipped(predicted) / (1 + faults.drift)
    expected += faults.lag * (np.roll(expected, 1) - expected)
    trusted = np.where(observations.usable & ~faults.spikes, observations.signal, expected)
    first = np.diff(observations.stretches, prepend=-1) != 0
    return np.where(first, trusted, np.roll(trusted, 1))


class _Terms:
    """The linear model of the faults: a lag, an offset, and a polynomial drift in each stretch."""

    def __init__(self, observations: Observations) -> None:
        self._references = observations.roles != Role.CODING
        self._confounded = confounded = observations.traits.scanning
        closed = observations.usable & (observations.roles == Role.CLOSED_REFERENCE)
        self._has_offset = bool(closed.any() or observations.unlit is not None)
        shapes, self._drift_groups = [], []
        lengths = np.bincount(observations.stretches)
        # Differences cancel most of a drift, and the rest looks like a sharper or softer scene.
        for stretch in np.flatnonzero((lengths >= 10) & (not observations.traits.signed)):
            inside = observations.stretches == stretch
            informative = np.sum(inside & self._references) * 5 if confounded else lengths[stretch]
            order = min(informative // _READINGS_PER_DRIFT_TERM, _MAX_DRIFT_ORDER)
            polynomials = np.zeros((order + 1, len(inside)))
            times = np.linspace(-1, 1, lengths[stretch])
            polynomials[:, inside] = np.polynomial.legendre.legvander(times, order).T
            # The longest stretch sets the level, unless the beam round the sample does.
            sets_level = stretch == lengths.argmax() and observations.optics.holder == "opaque"
            self._drift_groups.append(np.arange(order + 1 - sets_level) + len(shapes) + 2)
            shapes += list(polynomials[int(sets_level) :])
        self._shapes = np.reshape(shapes, (-1, len(observations)))

    def instruments(self, faults: Faults) -> Values | None:
        """What the fit must be blind to, so that the scene absorbs none of a fault."""
        return None if self._confounded else self._columns(faults)[1]

    def _columns(self, faults: Faults) -> tuple[Values, Values]:
        """How the corrected signal changes with each term, and the same without its own noise.

        The reading's own share in the lag would let the fit flatten the scene and call it lag.
        """
        signal, used = faults.signal, faults.used
        lag = (faults.observations.signal - faults.previous) / (1 - faults.lag) ** 2
        offset = np.full(len(signal), float(self._has_offset))
        changes = np.vstack([lag, offset, self._shapes * signal])
        return changes, np.vstack([np.mean(faults.previous[used]) - faults.previous, changes[1:]])

    def refit(self, faults: Faults, pilot: Pilot) -> tuple[Faults, bool]:
        """The faults that the fit leaves evidence of, and whether they have stopped changing."""
        observations, problem = faults.observations, pilot.problem
        weights = faults.used / problem.reading_scale
        columns = self._columns(faults)
        changes, instruments = (terms * weights for terms in columns)
        sign = 1 if observations.unlit is None else -1
        excess, error = sign * pilot.misfit * faults.used, pilot.prediction_error + 1e-30
        if self._confounded:  # Only the scatter of the references among themselves tells.
            changes, instruments, excess = (self._within_roles(v, faults) for v in (changes, instruments, excess))
            left = excess + changes.T @ _solve(instruments, changes, -excess)[0]
            freedom = np.sum(self._references & faults.used) - 2 - len(changes)
            error = float(np.sqrt(left @ left / freedom)) * 1.5 + 1e-30 if freedom > 1 else 1e30

        so_far = np.r_[faults.lag, faults.offset, np.zeros(len(self._shapes))]
        if faults.drift_range or np.any(faults.drift):
            so_far[2:] = np.linalg.lstsq(self._shapes.T, faults.drift)[0]
        step, errors = _solve(instruments, changes, -excess)
        total, errors = so_far + step, errors * error
        evidence = (total / np.where(errors > 0, errors, np.inf)) ** 2
        kept = np.zeros(len(total), bool)
        kept[:2] = evidence[:2] > _EVIDENCE + _EVIDENCE_PER_TERM
        for group in self._drift_groups:
            gains = np.cumsum(evidence[group] - _EVIDENCE_PER_TERM)
            if gains.max(initial=0) > _EVIDENCE:
                kept[group[: gains.argmax() + 1]] = True
        total = np.where(kept, total, 0)
        settled = bool(np.all(abs(total - so_far) <= 3 * errors))
        lag, drift = float(total[0].clip(-_MAX_LAG, _MAX_LAG)), (total[2:] @ self._shapes).clip(-0.5, 1)
        terms = None if self._confounded else columns[1][kept]
        return replace(faults, pilot=pilot, lag=lag, offset=float(total[1]), drift=drift, terms=terms), settled

    def _within_roles(self, values: Values, faults: Faults) -> Values:
        result = np.zeros_like(values)
        for role in (Role.OPEN_REFERENCE, Role.CLOSED_REFERENCE):
            if (rows := faults.used & (faults.observations.roles == role)).any():
                result[..., rows] = values[..., rows] - values[..., rows].mean(-1, keepdims=True)
        return result


def _solve(instruments: Values, changes: Values, wanted: Values) -> tuple[Values, Values]:
    """The amounts of `changes` that give `wanted`, and their errors under noise of unit size."""
    sizes = np.linalg.norm(instruments, axis=1)
    sizes[sizes == 0] = np.inf
    unit = instruments / sizes[:, None]
    estimator = np.linalg.pinv(unit @ changes.T / sizes, rcond=1e-6) @ unit / sizes[:, None]
    return estimator @ wanted, np.linalg.norm(estimator, axis=1)
