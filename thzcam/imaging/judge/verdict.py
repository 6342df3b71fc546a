"""Whether to trust an image and, if not, the likely cause and the remedy."""

import math

import numpy as np

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.judge import thresholds
from thzcam.imaging.judge.mishaps import mishap
from thzcam.imaging.judge.risk import Signs
from thzcam.imaging.request import Request
from thzcam.imaging.solve.doubt import structure_in_doubt
from thzcam.imaging.solve.estimate import Estimate
from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.optics.parameters import GROUPS, OF_DETECTOR
from thzcam.optics.resolution import resolution_mm

_OF_PATH = {group for group, names in GROUPS.items() if {*names}.isdisjoint(OF_DETECTOR)}
_SHIFTS_PHASE = Note(
    "The phase seems to vary across the image, which a real scene cannot show. If the sample is "
    "plastic, reconstruct it as a complex scene, best from runs at two stand-offs. If not, the "
    "beam is uneven: calibrate with the empty beam.",
    "shifts-phase",
)


def judge(
    corrected: Corrected, estimated: Estimate, request: Request, earlier: list[Note]
) -> list[Note]:
    """All warnings, with the `earlier` ones unless a mishap explains those too."""
    if warning := mishap(corrected):
        return [warning]
    found = (
        _SHIFTS_PHASE if corrected.shifts_phase else None,
        _changed(corrected),
        _out_of_reach(corrected.observations.optics),
    )
    if warnings := list(filter(None, found)):
        return earlier + warnings
    warning = (
        _poorly_determined(corrected, estimated)
        or _departs(corrected, estimated, request)
        or _far_from_entry(corrected)
    )
    return [*earlier, warning] if warning else earlier


def _changed(corrected: Corrected) -> Note | None:
    if corrected.drift_range <= thresholds.IMPLAUSIBLE_DRIFT:
        return None
    text = (
        f"The signal changed by {100 * corrected.drift_range:.0f} % during the run, which is more "
        "than drift: the sample or the source may have changed. Measure again."
    )
    return Note(text, "signal-changed")


def _out_of_reach(optics: Optics) -> Note | None:
    finest_mm, field_mm = resolution_mm(optics), min(optics.shape) * optics.pixel_mm
    coarsest_mm = max(field_mm / thresholds.LEAST_DETAILS, 2 * optics.pixel_mm)
    if optics.standoff_mm == 0 or finest_mm <= coarsest_mm:
        return None
    text = (
        f"At a stand-off of {optics.standoff_mm:.3g} mm the masks resolve only {finest_mm:.1f} mm, "
        "so finer detail is a guess. Move the sample closer to the wafer."
    )
    return Note(text, "out-of-reach")


def _far_from_entry(corrected: Corrected) -> Note | None:
    count = sum(note.kind in _OF_PATH for note in corrected.observations.notes)
    if count < thresholds.NEVER_ALIGNED:
        return None
    text = (
        f"The beam's path differs from its entry in {count} ways, so the beam is probably uneven "
        "too, and shades this image. Its shapes hold, but not its levels. Calibrate the bench."
    )
    return Note(text, "shaded")


def _departs(corrected: Corrected, estimated: Estimate, request: Request) -> Note | None:
    plain = corrected.quick.scene
    if not request.published or np.std(estimated.amplitude - plain) <= 0.5 * plain.std():
        return None
    text = (
        f"This image explains the readings less simply than one found without {request.method}'s "
        "assumptions. It needs more masks or another prior; or use the default method."
    )
    return Note(text, "method")


def _poorly_determined(corrected: Corrected, estimated: Estimate) -> Note | None:
    count, quick, readings = corrected.count, corrected.quick, corrected.observations.readings
    values, sd = estimated.amplitude, estimated.amplitude_sd
    if estimated.phase is not None:
        values, sd = estimated.phase, estimated.phase_sd
    # A fit that follows most of each reading is short of readings, not at odds with them.
    underdetermined = quick.optimism > thresholds.UNDERDETERMINED and count < values.size / 2
    too_few = count < min(thresholds.MIN_READINGS, values.size)
    if sd is None:
        doubtful = quick.unexplained > thresholds.UNEXPLAINED_WITHOUT_PRIOR
    else:
        at_odds = quick.unexplained > thresholds.UNEXPLAINED and not underdetermined
        if estimated.phase is None:
            # Their mean would explain them better, and not because the scene has no features.
            if quick.unexplained > 2 * thresholds.SUSPICIOUS:
                at_odds |= quick.relative_misfit_of(values.astype(np.float32)) > 1
            expected_ssim = Signs.of(corrected, values, sd).expected_ssim
            doubtful = at_odds or expected_ssim < thresholds.LEAST_EXPECTED_SSIM
        else:
            doubtful = at_odds or structure_in_doubt(values, sd) > thresholds.PHASE_IN_DOUBT
    if estimated.phase_sd is not None and len(readings.runs) == 1:
        # One stand-off hardly sees gentle slopes of the phase, and the error bars run short there.
        doubtful |= math.sqrt(np.mean(estimated.phase_sd**2)) > thresholds.MAX_PHASE_SD_RAD
    if not (too_few or doubtful):
        return None
    if estimated.phase is not None:
        text = (
            f"These {count} readings do not determine the phase. Measure more masks, at two "
            "stand-offs a few millimetres apart."
        )
        return Note(text, "phase-undetermined")
    if too_few or underdetermined:
        text = f"Too few masks: {count} do not determine this scene. Measure twice as many or more."
        return Note(text, "too-few-masks")
    text = (
        "No sharp, simple scene explains the readings well. If they are noisy, average more. If "
        "not, the optics may not describe the bench, as with a blur on the wafer, an uneven beam "
        "or a wide detector: calibrate it. A sample with only soft edges may also give this."
    )
    return Note(text, "poor-fit")
