"""Cuts a detector's raw trace into one reading for each mask."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError

# For each mask, its first sample and the one after its last: shape (masks, 2).
Spans = NDArray[np.intp]
# A mask lasts from one such edge to the next, or for as long as the trigger is at that level.
Edge = Literal["rising", "falling", "high", "low"]

UNSETTLED = 0.5  # Leaves out a first-order detector's step if a mask lasts 14 time constants.


def even_spans(samples: int, count: int, samples_per_mask: int) -> Spans:
    """The spans of `count` masks that each last equally long, and fill the trace."""
    if samples != count * samples_per_mask:
        raise InputError(
            f"{count} masks of {samples_per_mask} samples need {count * samples_per_mask:,} "
            f"samples, but the trace has {samples:,}. Cut it to begin with the first mask and end "
            "with the last."
        )
    return (np.arange(count)[:, None] + np.arange(2)) * samples_per_mask


def triggered_spans(trigger: NDArray[Any], count: int, edge: Edge = "rising") -> Spans:
    """The spans of `count` masks, from a trigger that was sampled beside the signal."""
    starts, ends = _pulses(trigger, inverted=edge in ("falling", "low"))
    if edge in ("rising", "falling") and len(starts) > 1:
        usual = int(np.median(np.diff(starts)))
        ends = np.append(starts[1:], min(starts[-1] + usual, len(trigger)))
    spans = np.stack([starts, ends], 1)
    if len(spans) > 1:
        # What lies at the trace's ends is a mask only if it lasts as long as one.
        shares = (ends - starts) / np.median(ends - starts)
        is_cut = (starts == 0) | (ends == len(trigger))
        spans = spans[~is_cut | (abs(shares - 1) < 0.5)]
    if len(spans) != count:
        raise InputError(
            f"There are {count} masks but the trigger marks {len(spans)} ({edge}). With a pulse "
            "lost or spare, the readings after it would go to the wrong masks."
        )
    return spans


def settled_means(
    samples: NDArray[Any], spans: Spans, unsettled: float = UNSETTLED
) -> NDArray[Any]:
    """The mean over each span, along the first axis, without its first share `unsettled`."""
    starts, ends = spans.T
    starts = np.minimum(starts + ((ends - starts) * unsettled).astype(np.intp), ends - 1)
    bounds = np.stack([starts, ends], 1).ravel()[:-1]
    sums = np.add.reduceat(samples[: ends[-1]], bounds, dtype=np.result_type(samples, float))[::2]
    return np.asarray((sums.T / (ends - starts)).T)


def _pulses(trigger: NDArray[Any], inverted: bool) -> tuple[Spans, Spans]:
    """Where each pulse starts and ends. As in a Schmitt trigger, a noisy edge counts once."""
    lowest, highest = float(np.fmin.reduce(trigger)), float(np.fmax.reduce(trigger))
    third = (highest - lowest) / 3
    low, high = trigger < lowest + third, trigger > highest - third
    decided = np.flatnonzero(low | high)
    active = (low if inverted else high)[decided]
    changes = np.flatnonzero(np.diff(active, prepend=False, append=False))
    places = np.append(decided, len(trigger))[changes]
    return places[::2], places[1::2]
