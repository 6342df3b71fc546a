"""Does each reading of a batch belong to its own mask? A code of open and closed ones tells."""

import math

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.timed import TriggerError
from thzcam.optics.masks import Masks
from thzcam.workflows.check.probe import DetectorResponse, Probe
from thzcam.workflows.check.report import Finding
from thzcam.workflows.check.verdicts import SETTLED_WITHIN

# A DLPC900 keeps 24 masks in an image. The code's second image is the opposite of its first.
_FIRST_IMAGE = np.array([int(bit) for bit in "100110101111000100101100"])
CODE = np.concatenate([_FIRST_IMAGE, 1 - _FIRST_IMAGE[:12]])
TRIGGERED_PASSES = 3
_MOST_SPIKES = 3  # Among the readings of the code.
_LEAST_OWN_SHARE = 0.5
_FEWEST_PIXELS_TO_MARK = 100  # Below that, one pixel is too large a part of the signal.
_INVERTED = "If the cable inverts, switch invert_trigger in [modulator]."


def order(probe: Probe, response: DetectorResponse) -> Finding:
    is_open = response.openness(probe.prepared(_coded(probe.shape))) > 0.5
    wrong = int((is_open != CODE).sum())
    return Finding.judged(
        "Mask order",
        f"{len(CODE) - wrong} of a prepared batch of {len(CODE)} read as they should",
        wrong <= _MOST_SPIKES,
        "The modulator shows single masks, but does not step through a batch. On a DLPC900, set "
        "batch = 1 in [modulator].",
    )


def trigger(probe: Probe, response: DetectorResponse) -> Finding:
    batches, passes, failures = probe.timed(single_pass=True), [], []
    for _ in range(TRIGGERED_PASSES):
        try:
            passes.append(response.openness(probe.take(_coded(probe.shape), batches)))
        except TriggerError as error:
            failures.append(error.problem)
    if failures:
        advice = f"{failures[0]} {_INVERTED} If a DLPC900 sends none, switch its trigger_bit."
        value = f"wrong in {len(failures)} of {TRIGGERED_PASSES} batches"
        return Finding("Trigger", value, False, failures[0] if passes else advice)
    before, own, after = _shares(np.median(passes, axis=0))
    tolerance = SETTLED_WITHIN + 4 * response.noise / response.swing / math.sqrt(len(CODE) / 4)
    if before > _LEAST_OWN_SHARE:
        advice = f"It comes as a mask begins, so this may be the wrong edge. {_INVERTED}"
    elif before > tolerance:
        advice = "It comes too early. Lower rate_hz and raise settle_ms in [acquisition]."
    elif after > tolerance:
        advice = "It comes too late. Lower rate_hz in [acquisition], or remove what delays it."
    elif own < _LEAST_OWN_SHARE:
        advice = "Triggered readings do not follow the masks. See that it comes from the modulator."
    else:
        advice = ""
    shares = f"{abs(before):.1%} of the mask before, {abs(after):.1%} of the next"
    return Finding("Trigger", f"one for each mask; a reading holds {shares}", not advice, advice)


def _coded(shape: tuple[int, int]) -> Masks:
    """Each differs from the others by a pixel, or a modulator might keep only two of them."""
    masks = np.repeat(CODE[:, None], pixels := math.prod(shape), axis=1).astype(np.int8)
    if pixels >= _FEWEST_PIXELS_TO_MARK:
        masks[np.diag_indices(len(CODE))] ^= 1
    return masks.reshape(-1, *shape)


def _shares(openness: NDArray[np.float64]) -> list[float]:
    """How much of the mask before, of its own and of the next a reading holds."""
    terms = np.column_stack([CODE[:-2], CODE[1:-1], CODE[2:], np.ones(len(CODE) - 2)])
    return list(np.linalg.lstsq(terms, openness[1:-1])[0][:3])
