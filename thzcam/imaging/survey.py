"""Everything that is settled before a method runs: faults, focus, and the kind of scene."""

from dataclasses import dataclass

from thzcam.imaging.faults import Faults, find_faults
from thzcam.imaging.focus import refocus
from thzcam.imaging.observations import Observations

_MIN_READINGS = 40
_MOSTLY_OPEN, _POOR_FIT, _FINE_FIT = 0.45, 0.3, 0.05
_COMPLEX_IS_BETTER = 0.8  # Its prediction error over that of a real scene.


@dataclass(frozen=True)
class Survey:
    faults: Faults
    corrections: list[str]
    shifts_phase: bool = False  # Though the scene is taken as real.


def survey(observations: Observations, scene: str, may_refocus: bool, may_be_complex: bool) -> Survey:
    faults, notes = find_faults(observations, is_complex=scene == "complex"), []
    if scene == "complex" or faults.used.sum() < _MIN_READINGS:
        return Survey(faults, faults.sentences())
    as_entered = faults
    if may_refocus and (focused := refocus(faults)):
        faults = focused
        notes.append(
            f"Refocused from a stand-off of {observations.optics.standoff_mm:.2f} mm to "
            f"{faults.observations.optics.standoff_mm:.2f} mm. A calibration finds it more exactly."
        )
    shifts_phase = _might_shift_phase(faults) and (
        as_entered.on(observations, is_complex=True).pilot.prediction_error
        < _COMPLEX_IS_BETTER * faults.pilot.prediction_error
    )
    if shifts_phase and scene == "auto" and may_be_complex:
        faults = find_faults(observations, is_complex=True)
        note = "A real scene does not explain the readings and a complex one does: recovered the phase too."
        return Survey(faults, [*faults.sentences(), note])
    return Survey(faults, faults.sentences() + notes, shifts_phase)


def _might_shift_phase(faults: Faults) -> bool:
    """Plastic leaves the beam mostly open, unless the fit is poor anyway."""
    scene, unexplained = faults.pilot.fit.scene, faults.pilot.unexplained
    mostly_open = scene.mean() > _MOSTLY_OPEN * min(1.0, float(scene.max()))
    coherent = faults.observations.optics.detection == "coherent"
    return coherent and unexplained > (_FINE_FIT if mostly_open else _POOR_FIT)
