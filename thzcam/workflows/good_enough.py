"""Ends a run once its image is as certain as was asked."""

import numpy as np

from thzcam.acquisition.masks.sources import MaskSource, coding_count
from thzcam.imaging.reconstruction import reconstruct
from thzcam.optics.masks import Masks
from thzcam.storage.run import Role, Run

_LEAST_BATCH, _BATCH_SHARE = 16, 1 / 8


class UntilGoodEnough(MaskSource):
    """Passes on the masks of `source` in small batches, and judges the image before each."""

    def __init__(self, source: MaskSource) -> None:
        super().__init__(source.optics, source.plan)
        self._source = source

    def next_batch(self, run: Run) -> Masks | None:
        if np.sum(run.usable & (run.roles == Role.CODING)) >= _LEAST_BATCH and self._is_good(run):
            return None
        masks, size = self._source.next_batch(run), int(coding_count(run) * _BATCH_SHARE)
        return None if masks is None else masks[: max(_LEAST_BATCH, size)]

    def _is_good(self, run: Run) -> bool:
        result = reconstruct(run, seed=self.plan.seed)
        assert result.rms_uncertainty is not None
        return not result.warnings and result.rms_uncertainty <= (self.plan.until_uncertainty or 0)
