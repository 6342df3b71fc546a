"""What went wrong while the readings were taken, and makes all other doubts idle."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.judge import thresholds
from thzcam.notes import Note
from thzcam.optics.masks import Masks
from thzcam.readings.lockin_phase import idle_channel, signal_of
from thzcam.readings.noise import robust_sd
from thzcam.readings.sequence import Chosen
from thzcam.storage.run import Role

_MAX_SLIP = 3  # Readings.


def mishap(corrected: Corrected) -> Note | None:
    checks = (
        _out_of_step,
        _no_modulated_signal,
        _in_both_quadratures,
        _not_differences,
        _in_another_order,
        _of_two_scenes,
    )
    return next(filter(None, (check(corrected) for check in checks)), None)


def _no_modulated_signal(corrected: Corrected) -> Note | None:
    observations, readings = corrected.observations, corrected.observations.readings
    coding = observations.flipped(observations.signal)[readings.usable & readings.coding]
    telling = len(coding) >= thresholds.MIN_READINGS and not readings.traits.signed
    about_zero = telling and np.mean(coding > 0) < 0.7
    if not coding.any() or (about_zero and corrected.quick.unexplained > thresholds.UNEXPLAINED):
        text = (
            "There is no signal: the readings are noise around zero. Check that the source is on, "
            "the beam is not blocked, and the lock-in has its reference."
        )
        return Note(text, "no-signal")
    closed, opened = map(corrected.level, (Role.CLOSED_REFERENCE, Role.OPEN_REFERENCE))
    depth = 1 - closed / (opened or 1e-30)
    if -0.1 < depth < 0.1 or (len(coding) > 1 and np.ptp(coding) == 0):
        text = (
            "The masks do not change the signal. Check the modulator's light and that the "
            "detector is not saturated. The bench check measures the modulation depth."
        )
        return Note(text, "no-modulation")
    if depth < 0:
        text = (
            "Closed masks read more than open ones. The modulator's polarity or `chopped` in the "
            "bench file is wrong. The bench check tells which."
        )
        return Note(text, "polarity")
    return None


def _in_both_quadratures(corrected: Corrected) -> Note | None:
    """A lock-in's idle channel holds only noise, which cannot exceed the error of a prediction."""
    readings = corrected.observations.readings
    run = readings.runs[0][readings.runs[0].roles == Role.CODING]
    if len(idle := idle_channel(run)) < thresholds.MIN_READINGS:
        return None
    along = signal_of(run)[0][run.usable]
    idle_sd, along_sd = (robust_sd(values - np.median(values)) for values in (idle, along))
    if idle_sd <= along_sd * max(thresholds.SUSPICIOUS, 2 * corrected.quick.relative_error):
        return None
    text = (
        "The readings vary in both quadratures, as those of a receiver that gives the field do. "
        'If yours does, set detection = "field" in [optics].'
    )
    return Note(text, "both-quadratures")


def _not_differences(corrected: Corrected) -> Note | None:
    observations, readings = corrected.observations, corrected.observations.readings
    signal = observations.signal[corrected.used & readings.coding]
    if len(signal) < thresholds.MIN_READINGS or observations.of_field or not readings.traits.signed:
        return None
    if abs(middle := np.median(signal)) <= 3 * robust_sd(signal - middle):
        return None
    text = (
        "A ±1 mask stands for a difference, which is near zero, but these readings all have one "
        "sign. Import them with the masks of 0 and 1 that were shown, or as pairs."
    )
    return Note(text, "not-differences")


def _in_another_order(corrected: Corrected) -> Note | None:
    """A whole set of patterns explains any readings, so only a simpler scene can tell."""
    observations, readings = corrected.observations, corrected.observations.readings
    (run, *others), traits = readings.runs, readings.traits
    if others or run.info.plan or traits.interchangeable or traits.scanning:
        return None
    given = corrected.quick.rival(observations.problem())
    for name, order in _usual_orders(run.masks).items():
        if (np.diff(order) > 0).all():
            continue
        places = np.argsort(order)
        problem = observations.problem(observations.signal[places], readings.usable[places])
        if given.rival(problem).cost < thresholds.ORDER_IS_BETTER * given.cost:
            text = f"The readings fit these masks much better in {name}. Import them in that order."
            return Note(text, "mask-order")
    return None


def _usual_orders(masks: Masks) -> dict[str, NDArray[np.intp]]:
    flat = masks.reshape(len(masks), -1)
    down, across, along = (
        np.count_nonzero(np.diff(lines), axis=1) for lines in (masks[:, :, 0], masks[:, 0], flat)
    )
    return {
        "Walsh order": np.lexsort((across, down)),
        "the Walsh order of their flattened rows": np.argsort(along, kind="stable"),
        "the order from coarse to fine": np.lexsort((down, down**2 + across**2)),
    }


def _out_of_step(corrected: Corrected) -> Note | None:
    observations, readings = corrected.observations, corrected.observations.readings
    if corrected.count < 2 * thresholds.MIN_READINGS:
        return None
    if corrected.quick.unexplained < 2 * thresholds.SUSPICIOUS:
        return None
    fits, slips = {}, range(-_MAX_SLIP, _MAX_SLIP + 1)
    for slip in slips:
        # A reference's reading under a coding mask, or the reverse, would outweigh all others.
        usable = np.roll(readings.usable, -slip) & readings.coding
        for shift in slips:
            usable &= np.roll(readings.coding, shift - slip)
        if not usable.any():
            return None
        signal = np.roll(observations.signal, -slip)
        fits[slip] = corrected.quick.rival(observations.problem(signal, usable))
    late = min(fits, key=lambda slip: fits[slip].cost)
    if not late or fits[late].unexplained > thresholds.SLIP_IS_BETTER * min(1, fits[0].unexplained):
        return None
    text = (
        f"The readings are out of step with the masks: each fits the mask {abs(late)} "
        f"{'before' if late > 0 else 'after'} its own. Wait longer after each mask, or check "
        "the imported file for a missing or extra row."
    )
    return Note(text, "out-of-step")


def _of_two_scenes(corrected: Corrected) -> Note | None:
    readings = corrected.observations.readings
    if corrected.count < 4 * thresholds.MIN_READINGS or not readings.traits.interchangeable:
        return None
    uuids = np.concatenate([[run.info.uuid] * len(run) for run in readings.runs])
    suspicious = corrected.quick.unexplained > thresholds.SUSPICIOUS
    # Between stand-offs, the least error of the optics makes runs of one scene disagree too.
    alike = len({optics.standoff_mm for optics in corrected.observations.benches}) == 1
    comparable = (alike or suspicious) and not corrected.quick.is_complex
    others = list(dict.fromkeys(uuids))[1:] if comparable else []
    # Where there are many, each would be a small part, so half of them stand against the rest.
    if others and _disagree(corrected, np.isin(uuids, others[len(others) // 2 :])):
        text = (
            "These runs show different scenes, which this image blends. If they are different "
            "parts, reconstruct each by itself and compare them."
        )
        return Note(text, "different-scenes")
    changed = corrected.drift_range > thresholds.IMPLAUSIBLE_DRIFT / 2
    early = np.concatenate([np.arange(len(run)) < len(run) / 2 for run in readings.runs])
    if (suspicious or changed) and _disagree(corrected, early):
        text = (
            "The first and the second half of the readings show different scenes. The sample "
            "moved, or a reading was lost on the way. Fix the sample and measure again, or "
            "reconstruct the run as a series."
        )
        return Note(text, "moved")
    return None


def _disagree(corrected: Corrected, some: Chosen) -> bool:
    """Whether fits to `some` readings and to the rest predict each other worse than themselves."""
    problem = corrected.problem()
    coding = problem.used & corrected.observations.readings.coding
    if min(np.sum(coding & some), np.sum(coding & ~some)) < thresholds.MIN_READINGS:
        return False

    def surprise(half: Chosen) -> float:
        fit = corrected.quick.rival(replace(problem, used=problem.used & half))
        return float(fit.misfit[coding & ~half].std()) / (fit.prediction_error + 1e-30)

    return math.sqrt(surprise(some) * surprise(~some)) > thresholds.HALVES_DISAGREE
