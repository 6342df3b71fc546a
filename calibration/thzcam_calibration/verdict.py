"""Whether the stand-off is determined, and what else the operator should know."""

import math

import numpy as np

from thzcam.notes import Note
from thzcam.optics.parameters import Space
from thzcam_calibration.numerics.polishing import Solution
from thzcam_calibration.numerics.solving import variation
from thzcam_calibration.numerics.uncertainty import Uncertainty

MISFIT_OVER_NOISE = 2.5  # A run's few references can put the noise too low by a factor of 2.
# Errors of the model, as shares of the readings' variation from mask to mask. The first is what a
# signal-to-noise ratio of 300 leaves anyway, and the second what one of 50 does.
_HARMLESS_MISFIT, _GROSS_MISFIT = 0.04, 0.25
_MAX_RELATIVE_ERROR = 0.05  # Half of the error in the stand-off that ruins an image.
_MIN_EXPLAINED_CHI2 = 400.0  # A search over so many parameters finds some tens in pure noise.
_MIN_CONTRAST = 0.02  # Five grey levels of a picture file.
_MANY_SPIKES = 0.08  # Four times the share on `sim:realistic`.

NOT_EMPTY = Note(
    "The run of the empty beam was left out, since no one beam explains both it and the target's. "
    "Take it again with nothing in the holder, and with the source and the detector set as for "
    "the target.",
    "not-empty",
)


def why_undetermined(solution: Solution, space: Space, uncertainty: Uncertainty) -> str | None:
    """The reason and the remedy, or None if the stand-off is determined."""
    best, optics = solution.parameters, solution.model.measurement.optics
    count, spread = solution.kept.sum(), variation(solution)
    error_mm = uncertainty.errors.standoff_mm
    misfits = uncertainty.scatter > 1.5 * uncertainty.noise
    explained_chi2 = count * ((spread / uncertainty.scatter) ** 2 - 1)
    # Many readings show together what each one hides in its noise.
    if explained_chi2 < _MIN_EXPLAINED_CHI2 and not misfits:
        return (
            "the readings show nothing of the target above their noise. Check that the beam is "
            "not blocked, that the masks reach the wafer and that the readings are in step with "
            "them, or average for longer."
        )
    nearest_mm, furthest_mm = space.standoff_range_mm
    searched = f"between {nearest_mm:.3g} and {furthest_mm:.3g} mm"
    gross = _misfit_share(solution, uncertainty) > _GROSS_MISFIT
    if gross and (misfits or not uncertainty.noise_is_measured):
        cause = f"no stand-off {searched} explains" if space.free[0] else "the model misses"
        return f"{cause} the readings. {_misfit_remedy(solution)}"
    if not space.free[0]:
        return None
    at_edge = not 1.01 * nearest_mm < best.standoff_mm < 0.99 * furthest_mm
    limit_mm = max(_MAX_RELATIVE_ERROR * best.standoff_mm, optics.wavelength_mm / 3)
    # To explain an empty beam, the fit hides the target behind any blur and echo that it can.
    washed_out = best.blur_mm2 > (1.3 * optics.pixel_mm) ** 2 or abs(best.echo) > 0.68
    if np.ptp(solution.model.target.dots) < _MIN_CONTRAST or (
        washed_out and (at_edge or error_mm > limit_mm / 2)
    ):
        return (
            "the readings show no edge to focus on, as in an empty beam. Put in a target with a "
            "few sharp apertures."
        )
    if at_edge:
        return (
            f"the best fit lies at the edge of the search, which went {searched}. Check that the "
            "target is in the beam, measure the stand-off with a ruler, and enter that."
        )
    if error_mm <= limit_mm:
        return None
    too_much = f"it uncertain by more than {limit_mm:.2g} mm."
    if misfits:
        return f"the model fits so poorly as to leave {too_much} {_misfit_remedy(solution)}"
    return f"the readings leave {too_much} Use more masks, or average for longer."


def doubts(solution: Solution, uncertainty: Uncertainty) -> list[Note]:
    """What is amiss with a fit whose stand-off is determined."""
    found, measurement = [], solution.model.measurement
    if orientation := solution.model.target.orientation:
        found.append(
            Note(
                f"The masks see the target {orientation}, and will see every sample so. The fit "
                "allows for it. Put the target in as drawn, or correct the modulator's "
                "orientation, and calibrate again.",
                "target-turned",
            )
        )
    ratio = uncertainty.scatter / uncertainty.noise
    if ratio > MISFIT_OVER_NOISE and _misfit_share(solution, uncertainty) > _HARMLESS_MISFIT:
        found.append(
            Note(
                f"The model does not fit: the residual is {ratio:.1f} times the noise, so the "
                f"values may be further off than their errors say. {_misfit_remedy(solution)}",
                "poor-fit",
            )
        )
    if (spikes := 1 - solution.kept.sum() / measurement.readings.usable.sum()) > _MANY_SPIKES:
        found.append(
            Note(
                f"{spikes:.0%} of the readings do not fit and were left out. Look for "
                "interference, a loose cable, or a target that moved.",
                "spikes",
            )
        )
    return found


def _misfit_remedy(solution: Solution) -> str:
    measurement = solution.model.measurement
    stage = ", the stage's direction" if len(measurement.targets) > 1 else ""
    beam = "" if measurement.empty.any() else " A rough beam needs a run of the empty beam too."
    return (
        "Check that the target in the beam is the one named, and that each reading has settled. "
        f"Then check the bench file: the stand-off{stage}, pixel_mm, wavelength_mm, detection, "
        f"chopped and holder.{beam}"
    )


def _misfit_share(solution: Solution, uncertainty: Uncertainty) -> float:
    noise = uncertainty.noise * uncertainty.noise_is_measured
    misfit = math.sqrt(max(0.0, uncertainty.scatter**2 - noise**2))
    return float(misfit / np.maximum(variation(solution), uncertainty.scatter))
