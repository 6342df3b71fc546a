"""Everything that is settled before a method runs: faults, leak, focus, and the kind of scene."""

import math
from dataclasses import replace

from thzcam.imaging.correct.faults import MIN_READINGS, Corrected, find_faults
from thzcam.imaging.correct.focus import refocus
from thzcam.imaging.correct.observations import Observations
from thzcam.imaging.correct.quick_fit import QuickFit
from thzcam.notes import Note
from thzcam.storage.run import Role

_MOSTLY_OPEN, _POOR_FIT, _FINE_FIT = 0.45, 0.3, 0.05
_COMPLEX_IS_BETTER, _BY_CHANCE = 0.9, 1.2  # The second, over the root of the number of readings.
_LEAST_LEAK = 0.04


def survey(
    observations: Observations, scene: str, may_refocus: bool, may_be_complex: bool
) -> Corrected:
    as_entered = find_faults(observations, scene == "complex")
    if leak := _leak_in_references(as_entered):
        note = Note(f"Took a leak of {leak:.0%} in amplitude from the reference masks.", "leak")
        observations = observations.with_optics(lambda optics: replace(optics, leak=leak))
        observations = replace(observations, notes=(*observations.notes, note))
        as_entered = find_faults(observations, scene == "complex")
    if scene == "complex" or as_entered.used.sum() < MIN_READINGS:
        return as_entered
    focused = (may_refocus and refocus(as_entered)) or as_entered
    if not (_might_shift_phase(focused) and _complex_is_better(as_entered, focused.quick)):
        return focused
    if scene != "auto" or not may_be_complex:
        return replace(focused, shifts_phase=True)
    text = "A real scene does not explain the readings and a complex one does: recovered the phase."
    notes = (*observations.notes, Note(text, "phase"))
    return find_faults(replace(observations, notes=notes), is_complex=True)


def _leak_in_references(corrected: Corrected) -> float:
    """A leak that the optics lack, or 0.

    Whatever the offset, half-open masks read (1 + 3 leak) / (4 + 4 leak) of the way from the
    closed references to the open ones.
    """
    optics, openness = (
        corrected.observations.optics,
        corrected.observations.readings.traits.openness,
    )
    closed, half, opened = map(
        corrected.level, (Role.CLOSED_REFERENCE, Role.CODING, Role.OPEN_REFERENCE)
    )
    if optics.leak or optics.detection == "bucket" or abs(openness - 0.5) > 0.03:
        return 0.0
    if not opened > 2 * half - closed > closed:
        return 0.0
    way = (half - closed) / (opened - closed)
    leak = (4 * way - 1) / (3 - 4 * way)
    return leak if leak > _LEAST_LEAK and closed > 0.4 * leak**2 * opened else 0.0


def _might_shift_phase(corrected: Corrected) -> bool:
    """Plastic leaves the beam mostly open, unless the fit is poor anyway."""
    scene, unexplained = corrected.quick.scene, corrected.quick.unexplained
    mostly_open = scene.mean() > _MOSTLY_OPEN * min(1.0, float(scene.max()))
    coherent = corrected.observations.optics.detection == "coherent"
    enough = corrected.used.sum() >= 2 * MIN_READINGS
    return coherent and enough and unexplained > (_FINE_FIT if mostly_open else _POOR_FIT)


def _complex_is_better(corrected: Corrected, real: QuickFit) -> bool:
    """By both measures together: whether it is simpler, and whether it predicts better."""
    other = corrected.on(corrected.observations, is_complex=True).quick
    share = _COMPLEX_IS_BETTER - _BY_CHANCE / math.sqrt(corrected.used.sum())
    return other.cost * other.prediction_error < share**2 * real.cost * real.prediction_error
