"""Finds drift, lock-in lag, a changed offset and spikes, together with the scene."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thzcam.imaging.correct.fault_terms import DRIFT, LAG, OFFSET, OPEN, FaultTerms, regress
from thzcam.imaging.correct.observations import Chosen, Observations, Values
from thzcam.imaging.correct.pilot import Pilot
from thzcam.imaging.correct.spikes import spikes_after_fit, spikes_at_first_sight
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import Problem
from thzcam.storage.run import Role

MIN_READINGS = 40  # With fewer, faults cannot be told from the scene.
_MAX_ROUNDS = 10
_MAX_LAG, _DRIFT_RANGE = 0.8, (-0.5, 1.0)


@dataclass(frozen=True, eq=False)
class Faults:
    """What went wrong with the readings, and the fit that is left when it is undone."""

    observations: Observations
    pilot: Pilot
    spikes: Chosen
    previous: Values  # The reading before each, with spikes and gaps filled in.
    lag: float = 0.0
    offset: float = 0.0
    drift: Values | float = 0.0  # By which share each reading is too low.
    uncertain: Values | None = None  # Patterns in the readings that the solver may still adjust.

    @cached_property
    def signal(self) -> Values:
        settled = (self.observations.signal - self.lag * self.previous) / (1 - self.lag)
        return np.asarray(settled * (1 + self.drift) + self.offset)

    @cached_property
    def used(self) -> Chosen:
        """The first reading of a stretch lingers from one that is not known."""
        unknown_lag = self.observations.first_in_stretch & (self.lag != 0)
        return np.asarray(self.observations.usable & ~self.spikes & ~unknown_lag)

    @property
    def drift_range(self) -> float:
        return float(np.ptp(self.drift))

    def level(self, role: Role) -> float:
        """The typical intensity under the masks of a role, with its offset; NaN if none."""
        intensities = self.observations.flipped(self.signal - self.offset)
        chosen = intensities[self.used & (self.observations.roles == role)]
        return float(np.median(chosen)) if len(chosen) else np.nan

    def problem(self) -> Problem:
        return self.observations.problem(self.signal, self.used, self.uncertain)

    def on(self, observations: Observations, is_complex: bool = False) -> Self:
        """The same corrections under other optics, or for the other kind of scene."""
        moved = replace(self, observations=observations)
        return replace(moved, pilot=self.pilot.rival(moved.problem(), is_complex))

    def sentences(self) -> list[str]:
        notes = []
        if count := int(self.spikes.sum()):
            spikes = "1 spike" if count == 1 else f"{count} spikes"
            notes.append(f"Dropped {spikes} that the other readings contradict.")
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
    """Fit and correct in turn until nothing changes, or once more after a `last` live image."""
    faults = no_faults(observations, is_complex)
    if observations.usable.sum() < MIN_READINGS:
        return faults
    start = None if last is None else last.pilot.fit.scene
    spikes, predicted = spikes_at_first_sight(observations, start)
    terms, blind = FaultTerms(observations), observations.traits.redundant
    amounts = np.zeros(len(terms))
    amounts[LAG] = 0.0 if last is None else last.lag
    faults = replace(faults, lag=float(amounts[LAG]))
    for rounds_left in reversed(range(1 if last else _MAX_ROUNDS)):
        faults = replace(faults, spikes=spikes, previous=_previous(faults, spikes, predicted))
        patterns = terms.patterns(faults.signal, faults.previous, faults.lag, faults.used)
        # A fit that is blind to the faults takes none of them for the scene.
        problem = observations.problem(faults.signal, faults.used, patterns if blind else None)
        pilot = Pilot(problem, is_complex, start)
        step, errors, left = _step(observations, pilot, patterns)
        early = rounds_left > _MAX_ROUNDS / 2
        predicted, spikes = pilot.predicted, spikes_after_fit(observations, left, pilot, not early)
        if early and np.any(spikes & faults.used):
            continue  # The step is not to be trusted while spikes have a say in it.
        if abs(step[LAG]) > 3 * errors[LAG] and observations.unlit is None:
            step[OFFSET] = 0  # A closed mask follows an open one, so first the lag must be right.
        kept = terms.evident(amounts + step, errors)
        before, amounts = amounts, np.where(kept, amounts + step, 0)
        amounts[LAG], amounts[OPEN] = amounts[LAG].clip(-_MAX_LAG, _MAX_LAG), 0
        faults = replace(
            faults,
            pilot=pilot,
            lag=float(amounts[LAG]),
            offset=float(amounts[OFFSET]),
            drift=(amounts[DRIFT] @ terms.drift_shapes).clip(*_DRIFT_RANGE),
            uncertain=patterns[kept] if blind else None,
        )
        if np.all(abs(amounts - before) <= 2 * errors) and np.array_equal(spikes, faults.spikes):
            break
    return faults


def _previous(faults: Faults, spikes: Chosen, predicted: Array) -> Values:
    observations = faults.observations
    expected = (observations.flipped(predicted) - faults.offset) / (1 + faults.drift)
    expected += faults.lag * (np.roll(expected, 1) - expected)
    sound = observations.usable & ~spikes
    for role in (Role.OPEN_REFERENCE, Role.CLOSED_REFERENCE):
        if (sound & (kind := observations.roles == role)).any():
            expected[kind] = np.median(observations.signal[sound & kind])
    trusted = np.where(sound, observations.signal, expected)
    return np.where(observations.first_in_stretch, trusted, np.roll(trusted, 1))


def _step(
    observations: Observations, pilot: Pilot, patterns: Values
) -> tuple[Values, Values, Values]:
    """How much more of each term the fit shows, its standard error, and the misfit then left."""
    used, scale = pilot.problem.used, pilot.problem.reading_scale
    wanted = pilot.misfit * (-1 if observations.unlit is None else 1)
    if not observations.traits.redundant:
        return *_from_references(observations, patterns / scale, wanted), wanted
    patterns = np.vstack([patterns, pilot.predicted]) / scale  # The scene's level may follow.
    step, errors = regress(patterns * used, wanted)
    return step[:-1], errors[:-1] * pilot.prediction_error, wanted - step @ patterns


def _from_references(
    observations: Observations, patterns: Values, wanted: Values
) -> tuple[Values, Values]:
    """Where faults and scene are confounded, only the references' own scatter tells."""
    used = observations.usable & (observations.roles != Role.CODING)
    step, errors = regress(patterns * used, wanted)
    if (freedom := used.sum() - len(step)) < 4:
        return 0 * step, errors
    return step, errors * np.linalg.norm((wanted - step @ patterns)[used]) / np.sqrt(freedom - 2)
