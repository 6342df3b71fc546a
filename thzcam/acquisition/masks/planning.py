"""From a request for masks to a run that is ready to be stored."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from thzcam.acquisition.masks.references import total_masks
from thzcam.acquisition.masks.sources import FixedMasks, MaskSource, open_source
from thzcam.acquisition.masks.supply import next_batch, showable
from thzcam.errors import InputError, require_whole
from thzcam.optics.limits import check_size
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.storage.run import Ending, MaskPlan, Run, RunInfo

DEFAULT_COUNT = 400
_MAX_SEED = 2**63 - 1


class _GivenMasks(FixedMasks):
    def __init__(self, optics: Optics, plan: MaskPlan, masks: Masks) -> None:
        super().__init__(optics, plan)
        self._masks = masks

    def generate(self) -> Masks:
        return self._masks


def choose_source(
    optics: Optics,
    masks: str | ArrayLike = "bernoulli",
    count: int | None = None,
    seed: int = 0,
    until_uncertainty: float | None = None,
) -> MaskSource:
    """The source of the masks that were asked for, if the request makes sense."""
    given = None if isinstance(masks, str) else showable(optics, masks)
    if count is None:
        count = DEFAULT_COUNT if given is None else len(given)
    require_whole("count", count, at_least=1)
    require_whole("seed", seed, at_least=0)
    check_size(optics.shape, total_masks(count))
    if seed > _MAX_SEED:
        raise InputError(f"seed must be at most {_MAX_SEED}.")
    if until_uncertainty is not None and not 0 < until_uncertainty < 1:
        raise InputError(f"until_uncertainty must be between 0 and 1, not {until_uncertainty}.")

    if given is None:
        return open_source(optics, MaskPlan(str(masks).lower(), count, seed, until_uncertainty))
    if count > len(given):
        raise InputError(f"count is {count}, but only {len(given)} masks were given.")
    if until_uncertainty is not None:
        raise InputError("until_uncertainty needs a mask family, not an array of masks.")
    return _GivenMasks(optics, MaskPlan("given", count), given)


def plan_run(source: MaskSource, optics: Optics, info: RunInfo, position_mm: float | None) -> Run:
    """A run with its first batch of masks and no readings."""
    info = replace(info, plan=source.plan)
    masks, roles = next_batch(source, Run(np.zeros((0, *optics.shape)), [], optics, info=info))
    blank, stage_mm = np.full((2, len(masks)), np.nan)
    stage_mm[0] = position_mm  # A run that is killed before its first reading needs it too.
    columns = {"roles": roles, "status": np.zeros(len(masks)), "stage_mm": stage_mm}
    return Run(masks, blank, optics, info=info, ending=Ending.NOT_YET, path=None, **columns)
