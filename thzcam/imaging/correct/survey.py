"""Everything that is settled before a method runs: faults, leak, focus, and the kind of scene."""

import math
from dataclasses import dataclass, field, replace

from thzcam.imaging.correct.faults import MIN_READINGS, Faults, find_faults
from thzcam.imaging.correct.focus import refocus
from thzcam.imaging.correct.observations import Observations
from thzcam.imaging.correct.pilot import Pilot
from thzcam.storage.run import Role

_MOSTLY_OPEN, _POOR_FIT, _FINE_FIT = 0.45, 0.3, 0.05
_COMPLEX_IS_BETTER, _BY_CHANCE = 0.9, 1.2  # The second, over the root of the number of readings.
_LEAST_LEAK = 0.04


@dataclass(frozen=True)
class Survey:
    faults: Faults
    notes: list[str] = field(default_factory=list)
    shifts_phase: bool = False  # Though the scene is taken as real.
    uncalibrated_leak: bool = False

    @property
    def corrections(self) -> list[str]:
        return self.faults.sentences() + self.notes


def survey(
    observations: Observations, scene: str, may_refocus: bool, may_be_complex: bool
) -> Survey:
    found = Survey(find_faults(observations, scene == "complex"))
    if leak := _leak_in_references(found.faults):
        observations = observations.with_optics(lambda optics: replace(optics, leak=leak))
        note = f"Took a leak of {100 * leak:.0f} % in amplitude from the reference masks."
        found = Survey(
            find_faults(observations, scene == "complex"), [note], uncalibrated_leak=True
        )
    as_entered = found.faults
    if scene == "complex" or as_entered.used.sum() < MIN_READINGS:
        return found
    faults, notes = as_entered, found.notes
    if may_refocus and (focused := refocus(faults)):
        note = (
            f"Refocused from a stand-off of {observations.optics.standoff_mm:.2f} mm to "
            f"{focused.observations.optics.standoff_mm:.2f} mm. A calibration is more exact."
        )
        faults, notes = focused, [*notes, note]
    shifts_phase = _might_shift_phase(faults) and _complex_is_better(as_entered, faults.pilot)
    if not (shifts_phase and scene == "auto" and may_be_complex):
        return replace(found, faults=faults, notes=notes, shifts_phase=shifts_phase)
    note = "A real scene does not explain the readings and a complex one does: recovered the phase."
    faults = find_faults(observations, is_complex=True)
    return replace(found, faults=faults, notes=[*found.notes, note])


def _leak_in_references(faults: Faults) -> float:
    """A leak that the optics lack, or 0.

    Whatever the offset, half-open masks read (1 + 3 leak) / (4 + 4 leak) of the way from the
    closed references to the open ones.
    """
    optics, openness = faults.observations.optics, faults.observations.traits.openness
    closed, half, opened = map(
        faults.level, (Role.CLOSED_REFERENCE, Role.CODING, Role.OPEN_REFERENCE)
    )
    if optics.leak or optics.detection == "bucket" or abs(openness - 0.5) > 0.03:
        return 0.0
    if not opened > 2 * half - closed > closed:
        return 0.0
    way = (half - closed) / (opened - closed)
    leak = (4 * way - 1) / (3 - 4 * way)
    return leak if leak > _LEAST_LEAK and closed > 0.4 * leak**2 * opened else 0.0


def _might_shift_phase(faults: Faults) -> bool:
    """Plastic leaves the beam mostly open, unless the fit is poor anyway."""
    scene, unexplained = faults.pilot.fit.scene, faults.pilot.unexplained
    mostly_open = scene.mean() > _MOSTLY_OPEN * min(1.0, float(scene.max()))
    coherent = faults.observations.optics.detection == "coherent"
    enough = faults.used.sum() >= 2 * MIN_READINGS
    return coherent and enough and unexplained > (_FINE_FIT if mostly_open else _POOR_FIT)


def _complex_is_better(faults: Faults, real: Pilot) -> bool:
    """By both measures together: whether it is simpler, and whether it predicts better."""
    other = faults.on(faults.observations, is_complex=True).pilot
    share = _COMPLEX_IS_BETTER - _BY_CHANCE / math.sqrt(faults.used.sum())
    return (
        other.fit.cost * other.prediction_error < share**2 * real.fit.cost * real.prediction_error
    )
