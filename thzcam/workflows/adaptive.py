"""Masks chosen from what is still uncertain about the scene."""

import numpy as np

from thzcam.acquisition.masks.sources import MaskSource, Smooth, coding_count
from thzcam.control import Control
from thzcam.imaging.mask_design import Doubts
from thzcam.imaging.pipeline import run_pipeline
from thzcam.imaging.request import Request
from thzcam.imaging.solve.estimate import Effort
from thzcam.optics.masks import Masks
from thzcam.retrieval.sampler import Annealing
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.run import Role, Run

# Batches grow with the run, so that a long one needs few of them.
_FIRST_BATCH, _LEAST_BATCH, _BATCH_SHARE = 4, 3, 1 / 8
_EFFORT = Effort(Annealing(0.8, 0.05, steps=10, averaged_steps=1, inner_steps=4), chains=12)


class Adaptive(MaskSource):
    """Draws scenes that fit the readings so far, and shows masks on which they disagree most."""

    def next_batch(self, run: Run) -> Masks:
        done, coding = coding_count(run), run.roles == Role.CODING
        size = max(_LEAST_BATCH, int(done * _BATCH_SHARE)) if done else _FIRST_BATCH
        if np.sum(run.usable & coding) < _LEAST_BATCH:
            return Smooth(self.optics, self.plan).first(done + size)[done:]
        seed = self.plan.seed + done
        stages = run_pipeline([run], Request(seed=seed), Control(), _EFFORT)
        with one_blas_thread():
            doubts = Doubts(stages.corrected, stages.estimate, np.random.default_rng(seed))
            doubts.expect(run.masks[coding & (run.usable | ~run.taken)], int(np.sum(~run.taken)))
            return np.array([doubts.settle() for _ in range(min(size, self.plan.count - done))])
