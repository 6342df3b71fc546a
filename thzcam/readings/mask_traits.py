"""What kind of masks a run has, which decides what can be told from its readings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thzcam.optics.masks import Masks

# In each direction: enough to count a mask's edges to a few per cent.
_SAMPLED_PIXELS, _LEAST_LINES = 512, 4
_SCANNING_SHARE = 0.1  # Every coding family but a raster is about half open.
_SAME_GRAIN = 1.3  # Bernoulli masks of 8 x 8 pixels stay within this of each other by chance.


@dataclass(frozen=True)
class MaskTraits:
    # The size of each mask's features over a Bernoulli mask's. Scenes are mostly coarse, so a
    # coarse mask's reading is about that much harder to predict.
    grain: NDArray[np.float64]
    signed: bool
    openness: float  # The open share of a typical mask.

    @classmethod
    def of(cls, runs: Iterable[Masks]) -> Self:
        openness, edginess, lowest = np.concatenate([_measure(masks) for masks in runs], axis=1)
        signed, uniform = bool(lowest.min() < 0), edginess == 0
        grain = (0.5 / np.where(uniform, 0.5, edginess)).clip(min=1)
        return cls(grain, signed, float(np.median(openness)))

    @property
    def scanning(self) -> bool:
        return self.openness < _SCANNING_SHARE

    @property
    def interchangeable(self) -> bool:
        """Whether all masks see the scene alike, as Bernoulli masks do."""
        usual, coarsest = np.quantile(self.grain, [0.5, 0.95])
        return not self.scanning and bool(coarsest < _SAME_GRAIN * usual)

    @property
    def redundant(self) -> bool:
        """Whether the readings vouch for each other, so that a fault can be told from the scene.

        Those of a scan do not, nor those of an ordered set of ±1 patterns.
        """
        return self.interchangeable if self.signed else not self.scanning


def _measure(masks: Masks) -> NDArray[np.float64]:
    """Along some lines of each mask: the open share, the share of edges, and the lowest value."""
    step = masks.shape[1] * masks.shape[2] // _SAMPLED_PIXELS
    down, across = (max(1, min(step, side // _LEAST_LINES)) for side in masks.shape[1:])
    rows, cols = masks[:, ::down], masks[:, :, ::across].mT
    edges = np.hstack([abs(np.diff(lines)).reshape(len(masks), -1) for lines in (rows, cols)])
    edginess = edges.clip(max=1).sum(axis=1) / max(1, edges.shape[1])
    return np.array([np.mean(abs(rows), axis=(1, 2)), edginess, rows.min(axis=(1, 2))])
