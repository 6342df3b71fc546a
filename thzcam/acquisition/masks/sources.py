"""Where a run's coding masks come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from thzcam.acquisition import plugins
from thzcam.errors import InputError
from thzcam.optics import masks as families
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.storage.run import MaskPlan, Role, Run

Judge = Callable[[Run], float]  # The rms uncertainty of a run's image so far.
_LEAST_BATCH, _BATCH_SHARE = 16, 1 / 8  # So a run overshoots by about a quarter at most.


class MaskSource(ABC):
    """Gives the coding masks, batch by batch.

    The camera asks for a batch while it measures the one before, so the run that it passes holds
    all masks chosen so far, but not yet the readings of the last batch. The answer must depend on
    that run and the plan alone, so that a resumed run goes on as it would have.
    """

    def __init__(self, optics: Optics, plan: MaskPlan) -> None:
        self.optics, self.plan = optics, plan

    @abstractmethod
    def next_batch(self, run: Run) -> Masks | None:
        """The next masks, or None to stop. The camera drops any beyond the plan's count."""


class FixedMasks(MaskSource):
    """A family that is known before the first reading."""

    _all: Masks | None = None

    @abstractmethod
    def generate(self) -> Masks: ...

    def next_batch(self, run: Run) -> Masks:
        if self._all is None:
            self._all = self.generate()
        return self._all[coding_count(run) :]


class Bernoulli(FixedMasks):
    def generate(self) -> Masks:
        return families.bernoulli(self.optics.shape, self.plan.count, self.plan.seed)


class Smooth(FixedMasks):
    def generate(self) -> Masks:
        return self.first(self.plan.count)

    def first(self, count: int) -> Masks:
        optics, plan = self.optics, self.plan
        fresnel_px2 = optics.wavelength_mm * optics.standoff_mm / optics.pixel_mm**2
        coherent = optics.detection == "coherent"
        return families.smooth(optics.shape, count, plan.seed, fresnel_px2 * coherent)


class Hadamard(FixedMasks):
    def generate(self) -> Masks:
        return families.hadamard(self.optics.shape, self.plan.count)


class Raster(FixedMasks):
    def generate(self) -> Masks:
        return families.raster(self.optics.shape, self.plan.count)


class _UntilGoodEnough(MaskSource):
    """Passes on the masks of `source` in small batches, and has the image judged before each."""

    def __init__(self, source: MaskSource, judge: Judge, wanted: float) -> None:
        super().__init__(source.optics, source.plan)
        self._source, self._judge, self._wanted = source, judge, wanted

    def next_batch(self, run: Run) -> Masks | None:
        judged = np.sum(run.usable & (run.roles == Role.CODING)) >= _LEAST_BATCH
        if judged and self._judge(run) <= self._wanted:
            return None
        masks, size = self._source.next_batch(run), int(coding_count(run) * _BATCH_SHARE)
        return None if masks is None else masks[: max(_LEAST_BATCH, size)]


def coding_count(run: Run) -> int:
    return int(np.count_nonzero(run.roles == Role.CODING))


def open_source(optics: Optics, plan: MaskPlan, judge: Judge | None) -> MaskSource:
    source: MaskSource = plugins.find("masks", plan.family, "mask family")(optics, plan)
    if plan.until_uncertainty is None:
        return source
    if judge is None:
        raise InputError(
            "A run with until_uncertainty needs a judge of its image. Pass judge=uncertainty_of, "
            "from thzcam.workflows.good_enough."
        )
    return _UntilGoodEnough(source, judge, plan.until_uncertainty)
