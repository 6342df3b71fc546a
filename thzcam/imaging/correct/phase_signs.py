"""Whether the readings call for a scene that shifts the phase."""

from typing import NamedTuple, Self

from thzcam.imaging.correct.faults import MIN_READINGS, Corrected
from thzcam.retrieval.levels import is_mostly_open

_FINE_FIT = 0.05  # No phase is sought where less than this is unexplained.
_PHASE_BIAS = 0.1  # A complex scene has twice the freedom.


class PhaseSigns(NamedTuple):
    """Of a complex scene on the bench as it was entered."""

    evident: bool = False  # It beats the real scene on that one's own bench.
    of_plastic: bool = False  # It does no worse, and looks like a part in the open beam.

    @classmethod
    def of(cls, entered: Corrected, real: Corrected) -> Self:
        """A tilt or a curvature is a smooth phase too, so the real scene has had its chance.

        But a lens in the open beam mimics them, and a tie goes to the bench as it was entered.
        """
        bucket = entered.observations.optics.detection == "bucket"
        if bucket or entered.count < 2 * MIN_READINGS or entered.quick.unexplained <= _FINE_FIT:
            return cls()
        shifted = entered.on(entered.observations, is_complex=True).quick
        is_rival = shifted.beats(entered.quick, _PHASE_BIAS) and is_mostly_open(shifted.scene)
        return cls(
            shifted.beats(real.quick, _PHASE_BIAS),
            is_rival and not real.quick.beats(shifted, _PHASE_BIAS),
        )


def is_of_sample(entered: Corrected) -> bool:
    """Whether the beam has been ruled out as the cause of a phase. A field counts as two runs."""
    runs = entered.observations.readings.runs
    return len(runs) > 1 or bool(runs[0].info.calibration_uuid)
