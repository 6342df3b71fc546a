"""An uneven beam, as far as a sample's own readings show it: its phase well, its shading less."""

from dataclasses import replace

from thzcam.imaging.correct.bench_fit import BenchFit
from thzcam.optics.ripple import Ripple, envelope

# Ripples down to a fifth of the field, of the size that uncalibrated beams have. A size of 0.35, or
# a reach of 6, gives the same images within 0.01 in SSIM.
_ORDERS, _REACH, _USUAL_RMS = 10, 8, 0.25
_USUAL_CHI2 = 1.5  # Four right benches in five stay below it.


def ripple_trial(fit: BenchFit, if_evident: bool = False) -> BenchFit:
    """The fit after one step of a ripple alone, or the same fit if none is to be sought.

    `if_evident` spares the step unless the misfit looks like a ripple's.
    """
    observations = fit.corrected.observations
    optics = observations.optics
    measured = optics.beam_ripple or observations.readings.runs[0].info.calibration_uuid
    if measured or observations.linear:
        return fit
    ripple = Ripple().under(envelope(min(_ORDERS, max(optics.shape)), _REACH), _USUAL_RMS)
    free = replace(fit, ripple=ripple, held=tuple(fit.space.names))
    if not ripple or (if_evident and free.step.ripple_chi2 < _USUAL_CHI2):
        return fit
    return replace(free.descended(1), held=(), last_step=0.0)
