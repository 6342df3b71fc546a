"""Compares and merges several passes through one batch.

A lock-in's buffer keeps no times. A late pulse, or a lost and an extra one, leaves its count right
and puts readings on other masks. Only another pass shows that.
"""

from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.timed import Readings, TriggerError

_MEDIANS = 4.5  # Noise in X and Y goes past so many times its median size once in a million.
_NEAREST_OF_THREE = 3  # Of pure noise, the least of three gaps is over a third of one gap.
_MOST_UNCONFIRMED = 0.02  # Spikes in a few percent of the readings seldom strike one mask twice.


def agree(passes: list[Readings]) -> bool:
    """Whether they differ by noise alone."""
    return not any(_differ(first, second).any() for first, second in pairwise(passes))


def merged(passes: list[Readings]) -> Readings:
    """Their mean or, if they disagree, their median, which outvotes one bad pass."""
    if len(passes) == 1:
        return passes[0]
    middle = np.mean if agree(passes) else np.median
    if middle is np.median:
        unconfirmed = np.all([_differ(*pair) for pair in combinations(passes[:3], 2)], axis=0)
        if unconfirmed.sum() > 1 + _MOST_UNCONFIRMED * len(unconfirmed):
            raise TriggerError(
                f"No two passes through a batch agreed on {unconfirmed.sum()} of its "
                f"{len(unconfirmed)} masks. Check the trigger cable for noise."
            )
    return Readings(
        middle([readings.values for readings in passes], axis=0),
        middle([readings.quadratures for readings in passes], axis=0),
        np.bitwise_or.reduce([readings.flags for readings in passes]),
    )


def _differ(first: Readings, second: Readings) -> NDArray[np.bool_]:
    ours, theirs = first.signals, second.signals
    gaps = abs(ours - np.array([theirs, np.roll(theirs, 1), np.roll(theirs, -1)]))
    # The nearest of three still tells the noise when most of a pass has slipped by one mask.
    usual = min(np.median(gaps[0]), _NEAREST_OF_THREE * np.median(gaps.min(axis=0)))
    leftover = 1e-3 * abs(ours).max()  # What a settled reading holds of the mask before.
    return np.asarray(gaps[0] > _MEDIANS * usual + leftover)
