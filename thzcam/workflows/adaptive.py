"""Masks chosen from what is still uncertain about the scene."""

from functools import cached_property

import numpy as np

from thzcam.acquisition.masks.sources import MaskSource, coding_count
from thzcam.control import Control
from thzcam.imaging.pipeline import run_pipeline
from thzcam.imaging.request import Request
from thzcam.imaging.solve.estimate import Effort
from thzcam.optics.masks import Masks, smooth
from thzcam.retrieval.operators import Array
from thzcam.retrieval.sampler import Annealing
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.run import Role, Run

# Batches grow with the run, so that a long one needs few of them.
_FIRST_BATCH, _LEAST_BATCH, _BATCH_SHARE = 8, 5, 1 / 12
_CHAINS, _MAX_COMPONENTS, _REFINEMENTS = 32, 10, 3
_EFFORT = Effort(Annealing(steps=15, last_sigma=0.04, inner_steps=3), _CHAINS)


class Adaptive(MaskSource):
    """Draws scenes that fit the readings so far, and shows masks on which they disagree most."""

    def next_batch(self, run: Run) -> Masks:
        done, coding = coding_count(run), run.roles == Role.CODING
        size = max(_LEAST_BATCH, int(done * _BATCH_SHARE) - _LEAST_BATCH) if done else _FIRST_BATCH
        fallback = self._smooth[done : done + size]
        if np.sum(run.usable & coding) < _LEAST_BATCH:
            return fallback
        with one_blas_thread():
            views = self._views(run, seed=self.plan.seed + done)
            doubts = _unmeasured(views - views.mean(axis=0), run.masks[coding & ~run.taken])
            components = _most_telling(doubts, min(len(fallback), _MAX_COMPONENTS))
        signs = components[np.arange(len(fallback)) % len(components)] > 0
        # Beyond the number of components, each is used again with its parts flipped at random.
        signs[len(components) :] ^= fallback[len(components) :].reshape(-1, signs.shape[1]) > 0
        # The brighter of a mask and its complement gives the less noisy amplitude.
        signs ^= ((2 * signs - 1) @ views.mean(axis=0) < 0)[:, None]
        return signs.reshape(fallback.shape).view(np.int8)

    @cached_property
    def _smooth(self) -> Masks:
        return smooth(self.optics.shape, self.plan.count, self.plan.seed)

    def _views(self, run: Run, seed: int) -> Array:
        """What opening each pixel adds to the reading, for each drawn scene: (chains, pixels)."""
        stages = run_pipeline([run], Request(seed=seed), Control(), _EFFORT)
        assert stages.estimate.sampler is not None
        scenes, transfer = stages.estimate.sampler.draws[:, 0], self.optics.transfer
        if self.optics.detection == "bucket":  # Exact where the masks lie on the sample.
            return scenes.reshape(_CHAINS, -1)
        weights = transfer.to_mask_plane(scenes, outside=1.0)[0].reshape(_CHAINS, -1)
        total = weights.sum(axis=1, keepdims=True)
        return np.asarray((weights * np.exp(-1j * np.angle(total))).real)


def _unmeasured(doubts: Array, pending: Array) -> Array:
    """The doubts without those that the masks now being measured will settle."""
    answers = doubts @ pending.reshape(len(pending), doubts.shape[1]).T
    settled = np.linalg.svd(answers, full_matrices=False)[0][:, :_MAX_COMPONENTS]
    return np.asarray(doubts - settled @ (settled.T @ doubts))


def _most_telling(doubts: Array, count: int) -> Array:
    """Patterns of ±1, each the one whose reading varies most among what the others leave open."""
    patterns = []
    for _ in range(count):
        pattern = np.linalg.eigh(doubts @ doubts.T)[1][:, -1] @ doubts
        for _ in range(_REFINEMENTS):
            pattern = np.sign(pattern) @ doubts.T @ doubts
        patterns.append(np.sign(pattern))
        doubts = _unmeasured(doubts, patterns[-1][None])
    return np.array(patterns)
