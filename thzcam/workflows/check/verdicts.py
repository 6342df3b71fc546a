"""Judges what the probe measured, and says what to change."""

import math

import numpy as np

from thzcam.acquisition.timed import Signals
from thzcam.optics.model import Optics
from thzcam.readings.noise import noise_of_steady
from thzcam.storage.run import Flag
from thzcam.workflows.check.probe import DetectorResponse
from thzcam.workflows.check.report import Finding

_LEAST_SWING_OVER_NOISE = 10
_LEAST_SIGNAL_TO_NOISE = 50
_LEAST_DEPTH = 0.5
SETTLED_WITHIN = 0.015
_MOST_RIPPLE = 0.03
_LEAST_OF_RANGE = 0.02  # With 16 bits, a half-open mask then has 160 steps: about its noise.
_HEADROOM = 1.5
_LEAST_SIDEWAYS = 0.001  # Of the swing: for a detector that is quieter than its last digit.
_FLAG_ADVICE = {
    Flag.OVERLOAD: "Choose a less sensitive range: the open mask must fit in it.",
    Flag.UNLOCKED: "The lock-in lost its reference. Check the chopper and its cable.",
    Flag.SUSPECT: "The detector's driver doubts its readings.",
}


def flags(seen: int) -> Finding:
    raised = [flag for flag in _FLAG_ADVICE if seen & flag]
    names = ", ".join(str(flag.name).lower() for flag in raised)
    return Finding(
        "Flags", names or "none", not raised, " ".join(map(_FLAG_ADVICE.__getitem__, raised))
    )


def signal(response: DetectorResponse, units: str) -> Finding:
    return Finding.judged(
        "Signal",
        f"open {abs(response.open):.3g} {units}".strip()
        + f", closed {abs(response.closed):.3g} {units}".rstrip(),
        response.swing > _LEAST_SWING_OVER_NOISE * response.noise,
        "The masks hardly change the reading. Check that the source and the chopper are on, that "
        "the light falls where the beam crosses the wafer, and that the sample lets some through.",
    )


def use_of_range(response: DetectorResponse, limit: float, units: str) -> Finding:
    """Only advice: if the converter's steps do harm, that shows as noise."""
    largest = max(abs(response.open), abs(response.closed))
    advice = (
        "The signal is tiny for this range, and uses few of the converter's steps. Choose the "
        f"most sensitive range that holds {_HEADROOM * largest:.2g} {units}, and the empty beam."
    )
    value = f"the signal fills {100 * largest / limit:.2g}% of {limit:g} {units}"
    return Finding("Range", value, True, advice if largest < _LEAST_OF_RANGE * limit else "")


def noise(response: DetectorResponse, units: str) -> Finding:
    ratio = response.snr
    factor = math.ceil((_LEAST_SIGNAL_TO_NOISE / max(ratio, 1)) ** 2)
    return Finding.judged(
        "Noise",
        f"{response.noise:.2g} {units}".strip() + f", 1/{ratio:.0f} of a half-open mask's signal",
        ratio >= _LEAST_SIGNAL_TO_NOISE,
        f"Take the run that is advised below. For the default run, make the time constant or the "
        f"averages {factor} times as large.",
    )


def depth(response: DetectorResponse, optics: Optics) -> Finding:
    if optics.chopped == "projector":
        return Finding("Modulation depth", "not measurable with a chopped projector")
    dimmer, brighter = sorted([abs(response.open), abs(response.closed)])
    is_field = optics.detection == "field"  # Whose square is the intensity.
    share = 1 - (dimmer / brighter) ** 2 if is_field else response.swing / brighter
    return Finding.judged(
        "Modulation depth",
        f"{min(share, 1):.0%}",
        share >= _LEAST_DEPTH,
        "Much of the beam passes a closed mask. Put more light on the wafer, or stop down the "
        "beam to the lit area, and remove any offset. Calibration allows for what is left.",
    )


def detection(response: DetectorResponse, optics: Optics) -> Finding:
    """A field is linear in the mask, and its phase changes from one mask to the next."""
    with_masks, with_one = (
        noise_of_steady(response.turned(signals).imag)
        for signals in (response.half_opens, response.repeated)
    )
    turns = with_masks > 3 * with_one + _LEAST_SIDEWAYS * response.swing
    half_open = response.half_open
    is_linear = not _is_off_middle(abs(2 * half_open - response.open - response.closed), response)
    value = f"a half-open mask gives {response.openness(np.array(half_open)):.0%} of the swing"
    if optics.detection == "field":
        remedy = "A field would give half. If this is an intensity, correct detection in [optics]."
        return Finding.judged("Detection", value, turns or is_linear, remedy)
    if turns:
        remedy = 'The detector seems to give the field itself. Set detection = "field" in [optics].'
        return Finding("Detection", "the phase follows the mask", False, remedy)
    advice = (  # Only advice, since a leaky wafer or a wide detector has the same effect.
        'A coherent detector gives about a quarter. Should detection in [optics] be "bucket" or '
        '"field"?'
    )
    return Finding(
        "Detection", value, True, advice * (is_linear and optics.detection == "coherent")
    )


def _is_off_middle(difference: float, response: DetectorResponse) -> bool:
    """`difference` is between a half-open mask's distances to the open and the closed one."""
    return abs(difference) > 0.15 * response.swing + 5 * response.noise


def polarity(response: DetectorResponse, optics: Optics) -> Finding:
    """Intensity is the square of a sum, so a half-open mask reads nearer to the blocked beam."""
    nearer_closed = abs(response.half_open - response.open) - abs(
        response.half_open - response.closed
    )
    as_stated = (abs(response.open) > abs(response.closed)) == (optics.chopped == "source")
    switch = "Switch light_blocks in [modulator]"
    if optics.detection == "coherent" and _is_off_middle(nearer_closed, response):
        if nearer_closed < 0:
            return Finding("Polarity", "the open mask blocks the beam", False, f"{switch}.")
        remedy = (
            f"Is the {optics.chopped} really what is chopped? If not, correct chopped in "
            "[optics]. If so, remove the detector's offset."
        )
    else:
        remedy = f"{switch}, or else correct chopped in [optics]."
    larger = "open" if abs(response.open) > abs(response.closed) else "closed"
    return Finding.judged("Polarity", f"the {larger} mask reads more", as_stated, remedy)


def settling(response: DetectorResponse) -> Finding:
    tolerance = SETTLED_WITHIN * response.swing + 4 * response.noise
    near = abs(response.step_signals - response.open) < tolerance
    # Two in a row, so that a spike later on does not count as unsettled.
    first = int(np.argmax(np.append(near[:-1] & near[1:], True)))
    settled_ms = 1000 * response.step_times_s[first]
    return Finding.judged(
        "Settling time",
        f"within {settled_ms:.1f} ms; a run waits {1000 * response.wait_s:.1f} ms",
        first == 0 or response.step_times_s[first - 1] < response.wait_s,
        "Each reading would hold some of the mask before. Raise latency_ms in [modulator], or set "
        f"settle_ms = {math.ceil(1.5 * settled_ms)} in [acquisition].",
    )


def ripple(signals: Signals, dark: complex, optics: Optics) -> Finding:
    """`signals` span half a wavelength, which is one period of the echo."""
    turn = np.linspace(0, 2 * np.pi, len(signals))
    terms = np.column_stack([np.ones_like(turn), turn - np.pi, np.cos(turn), np.sin(turn)])
    intensities = abs(signals) ** 2 if optics.detection == "field" else abs(signals - dark)
    mean, _, *wave = np.linalg.lstsq(terms, intensities)[0]
    share = math.hypot(*wave) / mean
    return Finding.judged(
        "Echo ripple",
        f"±{share:.1%} over half a wavelength",
        share <= _MOST_RIPPLE,
        "The beam bounces between wafer and sample. Tilt the sample by a few degrees, or take runs "
        "that cancel the echo, from three positions.",
    )
