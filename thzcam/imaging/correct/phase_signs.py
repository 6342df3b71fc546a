"""Whether the readings call for a scene that shifts the phase."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from thzcam.imaging.correct.faults import MIN_READINGS, Corrected
from thzcam.imaging.correct.quick_fit import QuickFit
from thzcam.retrieval.levels import is_mostly_open

_FINE_FIT = 0.05  # No phase is sought where less than this is unexplained.
_PHASE_BIAS = 0.1  # A complex scene has twice the freedom.
_RIPPLE_BIAS = 0.25  # Set by hand: a few rippled beams gained under this, and plastics over 0.4.
_OPAQUE, _METAL_SHARE = 0.45, 0.02  # Of the open level, which plastic stays above, and of the area.


class PhaseSigns(NamedTuple):
    """A complex scene on the bench as it was entered, if one beats the real scene there."""

    shifted: QuickFit | None

    @classmethod
    def of(cls, entered: Corrected) -> "PhaseSigns":
        bucket = entered.observations.optics.detection == "bucket"
        if bucket or entered.count < 2 * MIN_READINGS or entered.quick.unexplained <= _FINE_FIT:
            return cls(None)
        shifted = entered.on(entered.observations, is_complex=True).quick
        return cls(shifted if shifted.beats(entered.quick, _PHASE_BIAS) else None)

    def is_evident(self, real: Corrected) -> bool:
        """A tilt or a curvature is a smooth phase too, so the real scene may have its own bench."""
        return self.shifted is not None and self.shifted.beats(real.quick, _PHASE_BIAS)

    def calls_for_complex(self, entered: Corrected, real: Corrected) -> bool:
        """Behind a stencil, a phase is more likely the beam's, unless that has been ruled out."""
        return self._is_of_plastic(real) or (self.is_evident(real) and is_of_sample(entered))

    def _is_of_plastic(self, real: Corrected) -> bool:
        """A lens in the open beam mimics a curvature, and a tie goes to the bench as entered.

        But where metal is the sample, a faint phase is more likely the beam's.
        """
        if self.shifted is None or not is_mostly_open(self.shifted.scene):
            return False
        sizes = median_filter(abs(self.shifted.scene), 3)  # A step in phase looks dark too.
        if np.mean(sizes < _OPAQUE * np.median(sizes)) > _METAL_SHARE:
            return self.shifted.beats(real.quick, _RIPPLE_BIAS)
        return not real.quick.beats(self.shifted, _PHASE_BIAS)


def is_of_sample(entered: Corrected) -> bool:
    """Whether the beam has been ruled out as the cause of a phase. A field counts as two runs."""
    runs = entered.observations.readings.runs
    return len(runs) > 1 or bool(runs[0].info.calibration_uuid)
