"""Whether the stand-off is determined, and what else the operator should know."""

import math

import numpy as np

from thzcam_calibration.parameters import Space
from thzcam_calibration.polishing import Solution
from thzcam_calibration.solving import variation
from thzcam_calibration.uncertainty import Uncertainty

MISFIT_OVER_NOISE = 2.5
# Errors of the model, as shares of the readings' variation from mask to mask.
_HARMLESS_MISFIT, _GROSS_MISFIT = 0.04, 0.25
_MAX_RELATIVE_ERROR = 0.03
_MIN_EXPLAINED_CHI2 = 400.0  # A search over so many parameters finds some tens in pure noise.
_RIVAL_CHI2 = 16.0
_STRONG_ECHO = 0.15
_MANY_SPIKES = 0.08
_MISFIT_REMEDY = (
    "Check that the target is the one named and fills the field of view, that pixel_mm, "
    "wavelength_mm, detection, chopped and holder are right, and that each reading has settled."
)


def why_undetermined(
    solution: Solution, rivals: list[Solution], space: Space, uncertainty: Uncertainty
) -> str | None:
    """The reason and the remedy, or None if the stand-off is determined."""
    standoff_mm, error_mm = solution.parameters.standoff_mm, uncertainty.errors.standoff_mm
    nearest_mm, furthest_mm = space.standoff_range_mm
    searched = f"between {nearest_mm:.3g} and {furthest_mm:.3g} mm"
    count, spread = solution.kept.sum(), variation(solution)
    explained_chi2 = count * ((spread / uncertainty.scatter) ** 2 - 1)
    at_edge = space.free[0] and not 1.01 * nearest_mm < standoff_mm < 0.99 * furthest_mm
    if spread < 1.3 * uncertainty.noise or (
        explained_chi2 < _MIN_EXPLAINED_CHI2 and not _misfits(uncertainty)
    ):
        return (
            "the readings show nothing of the target above their noise. Check that the beam is "
            "not blocked and that the masks reach the wafer, or average for longer."
        )
    if at_edge:
        return (
            f"the best fit lies at the edge of the search, which went {searched}. Measure the "
            "stand-off with a ruler, enter that and calibrate again."
        )
    if _misfit_share(solution, uncertainty) > _GROSS_MISFIT and (
        _misfits(uncertainty) or not uncertainty.noise_is_measured
    ):
        cause = f"no stand-off {searched} explains" if space.free[0] else "the model misses"
        return f"{cause} the readings. The beam may be empty. {_MISFIT_REMEDY}"
    for rival in rivals:
        apart_mm = abs((rival_mm := rival.parameters.standoff_mm) - standoff_mm)
        worse_chi2 = count * ((rival.scatter / rivals[0].scatter) ** 2 - 1)
        if apart_mm > max(4 * error_mm, 0.03 * standoff_mm) and worse_chi2 < _RIVAL_CHI2:
            return (
                f"{standoff_mm:.3g} mm and {rival_mm:.3g} mm fit about equally well. Use more "
                "masks, or a target with sharper edges."
            )
    if error_mm > _MAX_RELATIVE_ERROR * max(standoff_mm, 3 * solution.model.target.optics.pixel_mm):
        return (
            f"the readings leave it uncertain by more than {_MAX_RELATIVE_ERROR:.0%}. Use more "
            "masks, average for longer, or use a target with a few sharp apertures."
        )
    return None


def doubts(solution: Solution, uncertainty: Uncertainty) -> list[str]:
    """What is amiss with a fit whose stand-off is determined."""
    found, readings, errors = [], solution.model.readings, uncertainty.errors
    if orientation := solution.model.target.orientation:
        found.append(
            f"The masks see the target {orientation}, and will see every sample so. The fit "
            "allows for it. Put the target in as drawn, or correct the modulator's orientation, "
            "and calibrate again."
        )
    echo = abs(solution.parameters.echo)
    if echo > max(_STRONG_ECHO, 4 * max(errors.echo_real, errors.echo_imag)):
        found.append(
            f"An echo of amplitude {echo:.2f} runs between the wafer and the sample. It changes "
            "from sample to sample, so no calibration can carry it. Tilt the wafer a little, or "
            "image each sample at three stand-offs a sixth of a wavelength apart."
        )
    ratio = uncertainty.scatter / uncertainty.noise
    if ratio > MISFIT_OVER_NOISE and _misfit_share(solution, uncertainty) > _HARMLESS_MISFIT:
        found.append(
            f"The model does not fit: the residual is {ratio:.1f} times the noise, so the values "
            f"may be further off than their errors say. {_MISFIT_REMEDY}"
        )
    if (spikes := 1 - solution.kept.sum() / readings.usable.sum()) > _MANY_SPIKES:
        found.append(
            f"{spikes:.0%} of the readings do not fit and were left out. Look for interference, a "
            "loose cable, or a target that moved."
        )
    return found


def _misfits(uncertainty: Uncertainty) -> bool:
    return uncertainty.scatter > 1.5 * uncertainty.noise


def _misfit_share(solution: Solution, uncertainty: Uncertainty) -> float:
    noise = uncertainty.noise * uncertainty.noise_is_measured
    misfit = math.sqrt(max(0.0, uncertainty.scatter**2 - noise**2))
    return float(misfit / np.maximum(variation(solution), uncertainty.scatter))
