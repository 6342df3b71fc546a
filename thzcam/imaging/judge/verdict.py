"""Whether to trust an image and, if not, the likely cause and the remedy."""

import math
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.correct.quick_fit import QuickFit
from thzcam.imaging.request import Request
from thzcam.imaging.solve.doubt import structure_in_doubt
from thzcam.imaging.solve.estimate import Estimate
from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.optics.resolution import resolution_mm
from thzcam.readings.sequence import Chosen
from thzcam.storage.run import Role

_MIN_READINGS = 30
_SUSPICIOUS, _UNEXPLAINED = 0.25, 0.8  # Shares of the readings' contrast that stay unexplained.
_UNEXPLAINED_WITHOUT_PRIOR = 0.35
_TOO_DOUBTFUL, _UNDERDETERMINED = 0.19, 1.6
_MAX_SLIP, _SLIP_IS_BETTER = 3, 0.6
_HALVES_DISAGREE = 1.6
_IMPLAUSIBLE_DRIFT = 0.35
_MAX_PHASE_SD_RAD = 0.15
_LEAST_DETAILS = 4  # That the geometry must resolve across the field of view.
_TOO_BRIGHT = 1.15


def judge(corrected: Corrected, estimated: Estimate, request: Request) -> list[Note]:
    if warning := _out_of_step(corrected) or _no_modulated_signal(corrected) or _moved(corrected):
        return [warning]
    warnings = []
    if corrected.shifts_phase:
        warnings.append(
            Note(
                "The sample seems to shift the phase, as plastic does, and a real scene cannot "
                "show "
                'that. Reconstruct with scene="complex", best from runs at two stand-offs.',
                "shifts-phase",
            )
        )
    if corrected.drift_range > _IMPLAUSIBLE_DRIFT:
        warnings.append(
            Note(
                f"The signal changed by {100 * corrected.drift_range:.0f} % during the run, which "
                "is more than drift: the sample or the source may have changed. Measure again.",
                "signal-changed",
            )
        )
    if corrected.observations.absolute and _level(corrected.quick) > _TOO_BRIGHT:
        warnings.append(
            Note(
                "The readings are stronger than the gain allows for an open beam, so the image is "
                "clipped. Calibrate again, or leave the gain unknown.",
                "too-bright",
            )
        )
    if warning := _out_of_reach(corrected.observations.optics):
        warnings.append(warning)
    if not warnings and (warning := _poorly_determined(corrected, estimated)):
        warnings.append(warning)
    if request.published and not warnings and _differs(estimated, corrected.quick):
        warnings.append(
            Note(
                "This image explains the readings less simply than one found without "
                f"{request.method}'s assumptions. It needs more masks or another prior; or use "
                "the default method.",
                "method",
            )
        )
    return warnings


def _out_of_reach(optics: Optics) -> Note | None:
    finest_mm, field_mm = resolution_mm(optics), min(optics.shape) * optics.pixel_mm
    if optics.standoff_mm == 0 or finest_mm <= max(field_mm / _LEAST_DETAILS, 2 * optics.pixel_mm):
        return None
    return Note(
        f"At a stand-off of {optics.standoff_mm:.3g} mm the masks resolve only {finest_mm:.1f} mm, "
        "so finer detail is a guess. Move the sample closer to the wafer.",
        "out-of-reach",
    )


def _level(quick: QuickFit) -> float:
    """The transmission that most of the transmitted field sees."""
    sizes = gaussian_filter(abs(quick.scene), 1)
    return float(np.sum(sizes**2) / (sizes.sum() + 1e-30))


def _differs(estimated: Estimate, quick: QuickFit) -> bool:
    plain = quick.scene
    return bool(np.std(estimated.amplitude - plain) > 0.5 * plain.std())


def _no_modulated_signal(corrected: Corrected) -> Note | None:
    observations = corrected.observations
    usable, signal = observations.readings.usable, observations.flipped(observations.signal)
    coding = signal[usable & (observations.readings.coding)]
    lost_in_noise = np.mean(coding > 0) < 0.7 and len(coding) >= _MIN_READINGS
    if not coding.any() or (
        lost_in_noise
        and corrected.quick.unexplained > _UNEXPLAINED
        and not observations.readings.traits.signed
    ):
        return Note(
            "There is no signal: the readings are noise around zero. Check that the source is on, "
            "the beam is not blocked, and the lock-in has its reference.",
            "no-signal",
        )
    depth = 1 - corrected.level(Role.CLOSED_REFERENCE) / (
        corrected.level(Role.OPEN_REFERENCE) or 1e-30
    )
    if -0.1 < depth < 0.1 or (len(coding) > 1 and np.ptp(coding) == 0):
        return Note(
            "The masks do not change the signal. Check the modulator's light and that the "
            "detector is not saturated; `thzcam check` measures the modulation depth.",
            "no-modulation",
        )
    if depth < 0:
        return Note(
            "Closed masks read more than open ones. The modulator's polarity or `chopped` in the "
            "bench file is wrong; `thzcam check` tells which.",
            "polarity",
        )
    return None


def _out_of_step(corrected: Corrected) -> Note | None:
    observations = corrected.observations
    if corrected.used.sum() < 2 * _MIN_READINGS or corrected.quick.unexplained < 2 * _SUSPICIOUS:
        return None
    coding = observations.readings.coding
    fits = {}
    for slip in range(-_MAX_SLIP, _MAX_SLIP + 1):
        # A reference's reading under a coding mask, or the reverse, would outweigh all others.
        usable = np.roll(observations.readings.usable, -slip) & coding
        for shift in range(-_MAX_SLIP, _MAX_SLIP + 1):
            usable &= np.roll(coding, shift - slip)
        if not usable.any():
            return None
        signal = np.roll(observations.signal, -slip)
        fits[slip] = corrected.quick.rival(observations.problem(signal, usable))
    late = min(fits, key=lambda slip: fits[slip].cost)
    if not late or fits[late].unexplained > _SLIP_IS_BETTER * min(1, fits[0].unexplained):
        return None
    return Note(
        f"The readings are out of step with the masks: each fits the mask {abs(late)} "
        f"{'before' if late > 0 else 'after'} its own. Wait longer after each mask, or check "
        "the imported file for a missing or extra row.",
        "out-of-step",
    )


def _moved(corrected: Corrected) -> Note | None:
    """Whether a fit to one half of each run predicts the other much worse than its own."""
    suspicious = (
        corrected.quick.unexplained > _SUSPICIOUS or corrected.drift_range > _IMPLAUSIBLE_DRIFT / 2
    )
    if (
        corrected.used.sum() < 4 * _MIN_READINGS
        or not suspicious
        or not corrected.observations.readings.traits.interchangeable
    ):
        return None
    problem = corrected.problem()
    early = np.concatenate([np.arange(size) < size / 2 for size in problem.operator.block_sizes])
    coding = problem.used & (corrected.observations.readings.coding)

    def surprise(half: Chosen) -> float:
        quick = corrected.quick.rival(replace(problem, used=problem.used & half))
        return float(quick.misfit[coding & ~half].std()) / (quick.prediction_error + 1e-30)

    if math.sqrt(surprise(early) * surprise(~early)) <= _HALVES_DISAGREE:
        return None
    return Note(
        "The first and the second half of the readings show different scenes. The sample "
        "moved, or a reading was lost on the way. Fix the sample and measure again.",
        "moved",
    )


def _poorly_determined(corrected: Corrected, estimated: Estimate) -> Note | None:
    count, quick = int(corrected.used.sum()), corrected.quick
    values, sd = estimated.amplitude, estimated.amplitude_sd
    if estimated.phase is not None:
        values, sd = estimated.phase, estimated.phase_sd
    # A fit that follows most of each reading is short of readings, not at odds with them.
    underdetermined = quick.optimism > _UNDERDETERMINED and count < values.size / 2
    if sd is None:
        doubtful = quick.unexplained > _UNEXPLAINED_WITHOUT_PRIOR
    else:
        at_odds = quick.unexplained > _UNEXPLAINED and not underdetermined
        doubtful = at_odds or structure_in_doubt(values, sd) > _TOO_DOUBTFUL
    if estimated.phase_sd is not None and len(corrected.observations.benches) == 1:
        # One stand-off hardly sees gentle slopes of the phase, and the error bars run short there.
        doubtful |= math.sqrt(np.mean(estimated.phase_sd**2)) > _MAX_PHASE_SD_RAD
    if count >= min(_MIN_READINGS, values.size) and not doubtful:
        return None
    if estimated.phase is not None:
        return Note(
            f"These {count} readings do not determine the phase. Measure more masks, at two "
            "stand-offs a few millimetres apart.",
            "phase-undetermined",
        )
    if count < _MIN_READINGS or underdetermined:
        return Note(
            f"Too few masks: {count} do not determine this scene. Measure at least twice as many.",
            "too-few-masks",
        )
    return Note(
        "No scene explains the readings well. Either they are very noisy, so average more, or the "
        "optics do not describe the bench, so calibrate it.",
        "poor-fit",
    )
