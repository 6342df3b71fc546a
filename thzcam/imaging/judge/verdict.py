"""Whether to trust an image and, if not, the likely cause and the remedy."""

import math
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from thzcam.imaging.correct.faults import Faults
from thzcam.imaging.correct.observations import Chosen
from thzcam.imaging.correct.pilot import Pilot
from thzcam.imaging.correct.survey import Survey
from thzcam.imaging.solve.doubt import structure_in_doubt
from thzcam.imaging.solve.estimate import Estimate
from thzcam.optics.model import Optics
from thzcam.optics.resolution import resolution_mm
from thzcam.retrieval.methods import PUBLISHED_METHODS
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


def judge(found: Survey, estimated: Estimate, method: str) -> list[str]:
    faults = found.faults
    if warning := _out_of_step(faults) or _no_modulated_signal(faults) or _moved(faults):
        return [warning]
    warnings = []
    if found.uncalibrated_leak:
        warnings.append(
            "Closed masks leak, and the optics did not say so: this bench is not calibrated. Its "
            "beam may shade or distort the image. Run `thzcam calibrate`."
        )
    if found.shifts_phase:
        warnings.append(
            "The sample seems to shift the phase, as plastic does, and a real scene cannot show "
            'that. Reconstruct with scene="complex", best from runs at two stand-offs.'
        )
    if faults.drift_range > _IMPLAUSIBLE_DRIFT:
        warnings.append(
            f"The signal changed by {100 * faults.drift_range:.0f} % during the run, which is more "
            "than drift: the sample or the source may have changed. Measure again."
        )
    if faults.observations.absolute and _level(faults.pilot) > _TOO_BRIGHT:
        warnings.append(
            "The readings are stronger than the gain allows for an open beam, so the image is "
            "clipped. Calibrate again, or leave the gain unknown."
        )
    if warning := _out_of_reach(faults.observations.optics):
        warnings.append(warning)
    if not warnings and (warning := _poorly_determined(faults, estimated)):
        warnings.append(warning)
    if method in PUBLISHED_METHODS and not warnings and _differs(estimated, faults.pilot):
        warnings.append(
            f"This image explains the readings less simply than one found without {method}'s "
            "assumptions. It needs more masks or another prior; or use the default method."
        )
    return warnings


def _out_of_reach(optics: Optics) -> str | None:
    finest_mm, field_mm = resolution_mm(optics), min(optics.shape) * optics.pixel_mm
    if optics.standoff_mm == 0 or finest_mm <= max(field_mm / _LEAST_DETAILS, 2 * optics.pixel_mm):
        return None
    return (
        f"At a stand-off of {optics.standoff_mm:.3g} mm the masks resolve only {finest_mm:.1f} mm, "
        "so finer detail is a guess. Move the sample closer to the wafer."
    )


def _level(pilot: Pilot) -> float:
    """The transmission that most of the transmitted field sees."""
    sizes = gaussian_filter(abs(pilot.fit.scene), 1)
    return float(np.sum(sizes**2) / (sizes.sum() + 1e-30))


def _differs(estimated: Estimate, pilot: Pilot) -> bool:
    plain = pilot.fit.scene
    return bool(np.std(estimated.amplitude - plain) > 0.5 * plain.std())


def _no_modulated_signal(faults: Faults) -> str | None:
    observations = faults.observations
    usable, signal = observations.usable, observations.flipped(observations.signal)
    coding = signal[usable & (observations.roles == Role.CODING)]
    lost_in_noise = np.mean(coding > 0) < 0.7 and len(coding) >= _MIN_READINGS
    if not coding.any() or (
        lost_in_noise and faults.pilot.unexplained > _UNEXPLAINED and not observations.traits.signed
    ):
        return (
            "There is no signal: the readings are noise around zero. Check that the source is on, "
            "the beam is not blocked, and the lock-in has its reference."
        )
    depth = 1 - faults.level(Role.CLOSED_REFERENCE) / (faults.level(Role.OPEN_REFERENCE) or 1e-30)
    if -0.1 < depth < 0.1 or (len(coding) > 1 and np.ptp(coding) == 0):
        return (
            "The masks do not change the signal. Check the modulator's light and that the "
            "detector is not saturated; `thzcam check` measures the modulation depth."
        )
    if depth < 0:
        return (
            "Closed masks read more than open ones. The modulator's polarity or `chopped` in the "
            "bench file is wrong; `thzcam check` tells which."
        )
    return None


def _out_of_step(faults: Faults) -> str | None:
    observations = faults.observations
    if faults.used.sum() < 2 * _MIN_READINGS or faults.pilot.unexplained < 2 * _SUSPICIOUS:
        return None
    coding = observations.roles == Role.CODING
    pilots = {}
    for slip in range(-_MAX_SLIP, _MAX_SLIP + 1):
        # A reference's reading under a coding mask, or the reverse, would outweigh all others.
        usable = np.roll(observations.usable, -slip) & coding
        for shift in range(-_MAX_SLIP, _MAX_SLIP + 1):
            usable &= np.roll(coding, shift - slip)
        if not usable.any():
            return None
        signal = np.roll(observations.signal, -slip)
        pilots[slip] = faults.pilot.rival(observations.problem(signal, usable))
    late = min(pilots, key=lambda slip: pilots[slip].fit.cost)
    if not late or pilots[late].unexplained > _SLIP_IS_BETTER * min(1, pilots[0].unexplained):
        return None
    return (
        f"The readings are out of step with the masks: each fits the mask {abs(late)} "
        f"{'before' if late > 0 else 'after'} its own. Wait longer after each mask, or check "
        "the imported file for a missing or extra row."
    )


def _moved(faults: Faults) -> str | None:
    """Whether a fit to one half of each run predicts the other much worse than its own."""
    suspicious = (
        faults.pilot.unexplained > _SUSPICIOUS or faults.drift_range > _IMPLAUSIBLE_DRIFT / 2
    )
    if (
        faults.used.sum() < 4 * _MIN_READINGS
        or not suspicious
        or not faults.observations.traits.interchangeable
    ):
        return None
    problem = faults.problem()
    early = np.concatenate([np.arange(size) < size / 2 for size in problem.operator.block_sizes])
    coding = problem.used & (faults.observations.roles == Role.CODING)

    def surprise(half: Chosen) -> float:
        pilot = faults.pilot.rival(replace(problem, used=problem.used & half))
        return float(pilot.misfit[coding & ~half].std()) / (pilot.prediction_error + 1e-30)

    if math.sqrt(surprise(early) * surprise(~early)) <= _HALVES_DISAGREE:
        return None
    return (
        "The first and the second half of the readings show different scenes. The sample "
        "moved, or a reading was lost on the way. Fix the sample and measure again."
    )


def _poorly_determined(faults: Faults, estimated: Estimate) -> str | None:
    count, pilot = int(faults.used.sum()), faults.pilot
    values, sd = estimated.amplitude, estimated.amplitude_sd
    if estimated.phase is not None:
        values, sd = estimated.phase, estimated.phase_sd
    # A fit that follows most of each reading is short of readings, not at odds with them.
    underdetermined = pilot.optimism > _UNDERDETERMINED and count < values.size / 2
    if sd is None:
        doubtful = pilot.unexplained > _UNEXPLAINED_WITHOUT_PRIOR
    else:
        at_odds = pilot.unexplained > _UNEXPLAINED and not underdetermined
        doubtful = at_odds or structure_in_doubt(values, sd) > _TOO_DOUBTFUL
    if estimated.phase_sd is not None and len(faults.observations.benches) == 1:
        # One stand-off hardly sees gentle slopes of the phase, and the error bars run short there.
        doubtful |= math.sqrt(np.mean(estimated.phase_sd**2)) > _MAX_PHASE_SD_RAD
    if count >= min(_MIN_READINGS, values.size) and not doubtful:
        return None
    if estimated.phase is not None:
        return (
            f"These {count} readings do not determine the phase. Measure more masks, at two "
            "stand-offs a few millimetres apart."
        )
    if count < _MIN_READINGS or underdetermined:
        return (
            f"Too few masks: {count} do not determine this scene. Measure at least twice as many."
        )
    return (
        "No scene explains the readings well. Either they are very noisy, so average more, or the "
        "optics do not describe the bench, so calibrate it."
    )
