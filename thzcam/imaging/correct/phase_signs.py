"""Whether the readings call for a scene that shifts the phase."""

from thzcam.imaging.correct.faults import MIN_READINGS, Corrected
from thzcam.imaging.correct.quick_fit import QuickFit
from thzcam.retrieval.levels import is_mostly_open

_FINE_FIT = 0.05  # No phase is sought where less than this is unexplained.
_PHASE_BIAS = 0.1  # A complex scene has twice the freedom.


def with_phase(entered: Corrected, real: Corrected) -> QuickFit | None:
    """The fit of a complex scene on the `entered` bench, if it beats the `real` one on its own.

    A tilt or a curvature is a smooth phase too, so the real scene has had its chance with those.
    But a lens in the open beam mimics them, and a tie goes to the bench as it was entered.
    """
    coherent = entered.observations.optics.detection != "bucket"
    if not coherent or entered.count < 2 * MIN_READINGS or entered.quick.unexplained <= _FINE_FIT:
        return None
    shifted = entered.on(entered.observations, is_complex=True).quick
    if is_mostly_open(shifted.scene) and shifted.beats(entered.quick, _PHASE_BIAS):
        return None if real.quick.beats(shifted, _PHASE_BIAS) else shifted
    return shifted if shifted.beats(real.quick, _PHASE_BIAS) else None


def is_of_sample(entered: Corrected) -> bool:
    """Whether the beam has been ruled out as the cause of a phase. A field counts as two runs."""
    runs = entered.observations.readings.runs
    return len(runs) > 1 or bool(runs[0].info.calibration_uuid)
