"""From a request for masks to a run that is ready to be stored."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from thzcam.acquisition.references import total_masks
from thzcam.acquisition.schedule import next_batch
from thzcam.acquisition.sources import FixedMasks, MaskSource, open_source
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


def plan_run(
    optics: Optics,
    info: RunInfo,
    masks: str | ArrayLike,
    count: int | None,
    seed: int,
    until_uncertainty: float | None,
) -> tuple[Run, MaskSource]:
    """A run with its first batch of masks and no readings, and the source of the rest."""
    given = None if isinstance(masks, str) else optics.checked_masks(masks)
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
        source = open_source(optics, MaskPlan(str(masks), count, seed, until_uncertainty))
    elif count > len(given):
        raise InputError(f"count is {count}, but only {len(given)} masks were given.")
    elif until_uncertainty is not None:
        raise InputError("until_uncertainty needs a mask family, not an array of masks.")
    else:
        source = _GivenMasks(optics, MaskPlan("given", count), given)

    info = replace(info, plan=source.plan)
    first, roles = next_batch(source, Run(np.zeros((0, *optics.shape)), [], optics, info=info))
    blank, untaken = np.full(len(first), np.nan), np.zeros(len(first))
    run = Run(first, blank, optics, info=info, ending=Ending.NOT_YET, roles=roles, status=untaken)
    return run, source
