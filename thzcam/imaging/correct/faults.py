"""Finds drift, lock-in lag, a changed offset and spikes, together with the scene."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thzcam.imaging.correct.fault_terms import DRIFT, LAG, OFFSET, OPEN, FaultTerms, regress
from thzcam.imaging.correct.observations import Observations
from thzcam.imaging.correct.quick_fit import QuickFit
from thzcam.imaging.correct.spikes import spikes_after_fit, spikes_at_first_sight
from thzcam.notes import Note
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import Chosen
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import Problem
from thzcam.storage.run import Role

MIN_READINGS = 40  # With fewer, faults cannot be told from the scene.
_MAX_ROUNDS = 10  # Three faults at once settle in about five.
_ECHO_ROUNDS = 2  # Each cuts what is left of an echo's error to about a third.
_CLEARLY = 0.9  # The quick fit's own bias moves its score by up to a tenth.
# Undoing more would amplify the noise over fivefold, or a source by over a factor of two.
_MAX_LAG, _DRIFT_RANGE = 0.8, (-0.5, 1.0)


@dataclass(frozen=True, eq=False)
class Corrected:
    """The readings with their faults undone, and a quick fit to them."""

    observations: Observations
    quick: QuickFit
    spikes: Chosen
    previous: Values  # The reading before each, with spikes and gaps filled in.
    lag: float = 0.0
    offset: float = 0.0
    drift: Array | float = 0.0  # By which share each reading is too low; complex for a field.
    uncertain: Values | None = None  # Patterns in the readings that the solver may still adjust.
    shifts_phase: bool = False  # Though the scene is taken as real.
    doubt: Array | float = 0.0  # What the doubt about the optics adds to each pixel's, in rms.
    ripple_rms: float = 0.0  # Of the beam, if it was fitted to these readings.

    @cached_property
    def signal(self) -> Values:
        observations, settled = self.observations, self.observations.signal
        if self.lag:  # It arises behind the detector, whose response need not be linear.
            now, before = map(observations.as_read, (settled, self.previous))
            settled = observations.as_signal((now - self.lag * before) / (1 - self.lag))
        return np.asarray(settled + observations.times(self.drift, settled) + self.offset)

    @cached_property
    def used(self) -> Chosen:
        """The first reading of a stretch lingers from one that is not known."""
        unknown_lag = self.observations.readings.first_in_stretch & (self.lag != 0)
        return np.asarray(self.observations.readings.usable & ~self.spikes & ~unknown_lag)

    @property
    def count(self) -> int:
        """Of the readings that are used. A field's two quadratures are one."""
        return int(self.used.sum()) // (2 if self.observations.of_field else 1)

    @property
    def drift_range(self) -> float:
        return float(np.ptp(np.abs(1 + self.drift)))

    def level(self, role: Role) -> float:
        """The typical intensity under the masks of a role, with its offset; NaN if none."""
        intensities = self.observations.flipped(self.signal - self.offset)
        chosen = intensities[self.used & (self.observations.readings.roles == role)]
        return float(np.median(chosen)) if len(chosen) else np.nan

    def problem(self) -> Problem:
        return self.observations.problem(self.signal, self.used, self.uncertain)

    def on(self, observations: Observations, is_complex: bool | None = None) -> Self:
        """The same corrections under other optics, or for the other kind of scene."""
        previous = observations.as_signal(self.observations.as_read(self.previous))
        moved = replace(self, observations=observations, previous=previous)
        return replace(moved, quick=self.quick.rival(moved.problem(), is_complex))

    @property
    def notes(self) -> list[Note]:
        notes = list(self.observations.notes)
        if count := int(self.spikes.sum()):
            spikes = "1 spike" if count == 1 else f"{count} spikes"
            notes.append(Note(f"Dropped {spikes} that the other readings contradict.", "spikes"))
        if turn_deg := float(np.ptp(np.angle(1 + self.drift, deg=True))):
            notes.append(Note(f"Removed a drift of {turn_deg:.1f}° in the phase.", "phase-drift"))
        if np.ptp(np.asarray(self.drift).real):
            breaks = bool(self.observations.readings.stretches[-1] > self.observations.of_field)
            stepped = ", allowing for a step at each break" * breaks
            notes.append(
                Note(f"Removed a drift of {100 * self.drift_range:.1f} %{stepped}.", "drift")
            )
        if self.lag:
            text = (
                f"Removed a lag: {100 * self.lag:.0f} % of each reading lingered in the next. "
                "A longer wait after each mask avoids that."
            )
            notes.append(Note(text, "lag"))
        if self.offset:
            notes.append(Note("Set the zero of the readings by the reference masks.", "offset"))
        return notes


def no_faults(observations: Observations, is_complex: bool) -> Corrected:
    quick = QuickFit(observations.problem(), is_complex)
    return Corrected(observations, quick, np.zeros(len(observations), bool), observations.signal)


def with_entered_echo(
    correct: Callable[[Observations, bool], Corrected], observations: Observations, is_complex: bool
) -> Corrected:
    """An echo depends on the scene, which the first fit finds without it."""
    corrected = correct(observations, is_complex)
    for _ in range(_ECHO_ROUNDS if observations.optics.echo else 0):
        corrected = correct(replace(observations, near=corrected.quick.scene), is_complex)
    return corrected


def find_faults(
    observations: Observations, is_complex: bool, last: Corrected | None = None
) -> Corrected:
    """Fit and correct in turn until nothing changes, or once more after a `last` live image."""
    corrected = no_faults(observations, is_complex)
    if observations.readings.usable.sum() < MIN_READINGS:
        return corrected
    start = None if last is None else last.quick.scene
    spikes, predicted = spikes_at_first_sight(observations, start)
    terms, blind = FaultTerms(observations), observations.readings.traits.redundant
    amounts = np.zeros(len(terms))
    amounts[LAG] = 0.0 if last is None else last.lag
    corrected = replace(corrected, lag=float(amounts[LAG]))
    for rounds_left in reversed(range(1 if last else _MAX_ROUNDS)):
        corrected = replace(
            corrected, spikes=spikes, previous=_previous(corrected, spikes, predicted)
        )
        patterns = terms.patterns(
            corrected.signal, corrected.previous, corrected.lag, corrected.used
        )
        # A fit that is blind to the faults takes none of them for the scene.
        problem = observations.problem(
            corrected.signal, corrected.used, patterns if blind else None
        )
        quick = QuickFit(problem, is_complex, start)
        step, errors, left = _step(observations, quick, patterns)
        early = rounds_left > _MAX_ROUNDS / 2
        predicted, spikes = quick.predicted, spikes_after_fit(observations, left, quick, not early)
        if early and np.any(spikes & corrected.used):
            continue  # The step is not to be trusted while spikes have a say in it.
        if abs(step[LAG]) > 3 * errors[LAG] and observations.unlit is None:
            step[OFFSET] = 0  # A closed mask follows an open one, so first the lag must be right.
        kept = terms.evident(amounts + step, errors)
        before, amounts = amounts, np.where(kept, amounts + step, 0)
        amounts[LAG], amounts[OPEN] = amounts[LAG].clip(-_MAX_LAG, _MAX_LAG), 0
        corrected = replace(
            corrected,
            quick=quick,
            lag=float(amounts[LAG]),
            offset=float(amounts[OFFSET]),
            drift=_in_range(amounts[DRIFT] @ terms.drift_shapes),
            uncertain=patterns[kept] if blind else None,
        )
        if np.all(abs(amounts - before) <= 2 * errors) and np.array_equal(spikes, corrected.spikes):
            break
    return corrected if last or _is_real(corrected) else _with_only_spikes(corrected)


def _is_real(corrected: Corrected) -> bool:
    """Under masks in some order, what the optics miss runs in time like a drift or a lag.

    Those must then agree with the references, and predict readings better than chance would.
    """
    observations = corrected.observations
    traits, references = observations.readings.traits, ~observations.readings.coding
    if (
        traits.interchangeable
        or not traits.redundant
        or not np.any(corrected.drift + corrected.lag)
    ):
        return True
    plain = _with_only_spikes(corrected)
    fits = [
        QuickFit(observations.problem(c.signal, c.used), c.quick.is_complex)
        for c in (corrected, plain)
    ]
    ours, theirs = (np.linalg.norm(fit.misfit[references & corrected.used]) for fit in fits)
    return (
        bool(ours <= theirs + 3 * fits[0].prediction_error)
        and fits[0].score < _CLEARLY * fits[1].score
    )


def _with_only_spikes(corrected: Corrected) -> Corrected:
    plain = replace(corrected, lag=0.0, offset=0.0, drift=0.0, uncertain=None)
    return plain.on(plain.observations)


def _in_range(drift: Array) -> Array:
    clipped = drift.real.clip(*_DRIFT_RANGE)
    return np.asarray(clipped + 1j * drift.imag if np.iscomplexobj(drift) else clipped)


def _previous(corrected: Corrected, spikes: Chosen, predicted: Array) -> Values:
    observations = corrected.observations
    expected = observations.times(
        1 / (1 + corrected.drift), observations.flipped(predicted) - corrected.offset
    )
    expected += corrected.lag * (np.roll(expected, 1) - expected)
    sound = observations.readings.usable & ~spikes
    for role in (Role.OPEN_REFERENCE, Role.CLOSED_REFERENCE):
        if (sound & (kind := observations.readings.roles == role)).any():
            expected[kind] = np.median(observations.signal[sound & kind])
    return observations.readings.previous(np.where(sound, observations.signal, expected))


def _step(
    observations: Observations, quick: QuickFit, patterns: Values
) -> tuple[Values, Values, Values]:
    """How much more of each term the fit shows, its standard error, and the misfit then left."""
    used, scale = quick.problem.used, quick.problem.reading_scale
    wanted = quick.misfit * (-1 if observations.unlit is None else 1)
    if not observations.readings.traits.redundant:
        return *_from_references(observations, patterns / scale, wanted), wanted
    patterns = np.vstack([patterns, quick.predicted]) / scale  # The scene's level may follow.
    step, errors = regress(patterns * used, wanted)
    return step[:-1], errors[:-1] * quick.prediction_error, wanted - step @ patterns


def _from_references(
    observations: Observations, patterns: Values, wanted: Values
) -> tuple[Values, Values]:
    """Where faults and scene are confounded, only the references' own scatter tells."""
    used = observations.readings.usable & (observations.readings.roles != Role.CODING)
    step, errors = regress(patterns * used, wanted)
    if (freedom := used.sum() - len(step)) < 4:
        return 0 * step, errors
    return step, errors * np.linalg.norm((wanted - step @ patterns)[used]) / np.sqrt(freedom - 2)
