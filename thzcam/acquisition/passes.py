"""Compares and merges several passes through one batch.

A lock-in's buffer keeps no times. A late pulse, or a lost and an extra one, leaves its count right
and puts readings on other masks. Only another pass shows that.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.timed import BatchReadings, Signals, TriggerError

_MEDIANS = 4.5  # Noise in X and Y goes past so many times its median size once in a million.
_NEAREST_OF_THREE = 3  # Of pure noise, the least of three gaps is over a third of one gap.
_PLAIN_GAP = 2  # In tolerances: so wide that the neighbour's match is not noise too.
_MOST_UNCONFIRMED = 0.02  # Spikes in a few percent of the readings seldom strike one mask twice.


def agree(passes: list[BatchReadings]) -> bool:
    """Whether they differ by noise alone."""
    pairs = pairwise(readings.signals for readings in passes)
    return all((abs(first - second) <= _tolerance(first, second)).all() for first, second in pairs)


def merged(passes: list[BatchReadings]) -> BatchReadings:
    """Their mean or, if three or more disagree, their median, which outvotes a stray one."""
    if len(passes) == 1:
        return passes[0]
    middle = np.mean if agree(passes) else np.median
    readings = BatchReadings(
        middle([readings.values for readings in passes], axis=0),
        middle([readings.quadratures for readings in passes], axis=0),
        np.bitwise_or.reduce([readings.flags for readings in passes]),
    )
    if middle is np.median:
        _refuse_slips([one.signals for one in passes], readings.signals)
    return readings


def _refuse_slips(passes: list[Signals], median: Signals) -> None:
    """Where one pass has slipped, another may have too, and the two would win the vote."""
    tolerance = np.median([_tolerance(*pair) for pair in pairwise([*passes, passes[0]])])
    own, *neighbours = np.stack([_gaps(signals, median) for signals in passes], axis=1)
    misplaced = (own > _PLAIN_GAP * tolerance) & (np.minimum(*neighbours) < tolerance)
    slipped = (misplaced[:, 1:] & misplaced[:, :-1]).any()  # A lone one may be a spike.
    unconfirmed = (own <= tolerance).sum(axis=0) < 2
    if slipped or unconfirmed.sum() > 1 + _MOST_UNCONFIRMED * len(median):
        raise TriggerError(
            "The passes through a batch disagree on which mask gave which reading. Check the "
            "trigger cable for noise. If the scene changes that quickly, set confirm = false in "
            "[acquisition]."
        )


def _tolerance(first: Signals, second: Signals) -> float:
    """The widest gap between two passes that is still noise."""
    gaps = _gaps(first, second)
    # The nearest of three still tells the noise when most of a pass has slipped by one mask.
    usual = min(np.median(gaps[0]), _NEAREST_OF_THREE * np.median(gaps.min(axis=0)))
    leftover = 1e-3 * abs(second).max()  # What a settled reading holds of the mask before.
    return float(_MEDIANS * usual + leftover)


def _gaps(ours: Signals, theirs: Signals) -> NDArray[np.float64]:
    """From each of our readings to theirs of the same mask, of the last and of the next."""
    return np.asarray(abs(ours - np.array([theirs, np.roll(theirs, 1), np.roll(theirs, -1)])))
