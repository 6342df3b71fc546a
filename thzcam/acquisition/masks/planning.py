"""From a request for a run to a run that is ready to be stored."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from thzcam.acquisition.bench import Averages, SettleMs
from thzcam.acquisition.masks.references import CLOSING, total_masks
from thzcam.acquisition.masks.sources import FixedMasks, Judge, MaskSource, open_source
from thzcam.acquisition.masks.supply import next_batch, showable
from thzcam.errors import InputError, require_choice
from thzcam.optics.limits import check_size
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.storage.run import Ending, MaskPlan, OwnTiming, RefractiveIndex, Run, RunInfo
from thzcam.storage.series_plan import SeriesPlan
from thzcam.validation import Count, Finite, Whole, check_fields

DEFAULT_COUNT = 400
GIVEN = "given"  # The family of masks that came as an array.


@dataclass(frozen=True)
class RunRequest:
    """The options of `Camera.acquire`. With `source`, all are checked before anything is done."""

    count: Count | None = None
    masks: Any = "bernoulli"
    seed: Whole = 0
    passes: Count = 1
    until_uncertainty: Annotated[Finite, Field(gt=0, lt=1)] | None = None
    judge: Judge | None = None
    settle_ms: SettleMs | None = None
    sample: str = ""
    notes: str = ""
    refractive_index: RefractiveIndex | None = None
    series: str = ""
    series_index: Whole = 0
    series_plan: SeriesPlan | None = None
    averages: Averages | None = None
    slot: Whole = 0

    def __post_init__(self) -> None:
        check_fields(self)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        for name in options:
            require_choice("option", name, (item.name for item in fields(cls)))
        return cls(**options)

    def source(self, optics: Optics) -> MaskSource:
        """The source of the masks that were asked for, if the request suits these optics."""
        given = None if isinstance(self.masks, str) else showable(optics, self.masks)
        count = self.count or (DEFAULT_COUNT if given is None else len(given))
        check_size(optics.shape, total_masks(count, self.passes))
        if given is None:
            plan = MaskPlan(
                self.masks.lower(), count, self.seed, self.until_uncertainty, self.passes
            )
            source = open_source(optics, plan, self.judge)
        elif count > len(given):
            raise InputError(f"count is {count}, but only {len(given)} masks were given.")
        elif self.until_uncertainty is not None:
            raise InputError("until_uncertainty needs a mask family, not an array of masks.")
        else:
            source = _GivenMasks(optics, MaskPlan(GIVEN, count, passes=self.passes), given)
        if self.passes > 1 and not isinstance(source, FixedMasks):
            raise InputError(
                "Only masks that are known beforehand can be replayed: passes goes neither with "
                "adaptive masks nor with until_uncertainty."
            )
        return source

    @property
    def own_timing(self) -> OwnTiming:
        return OwnTiming(self.settle_ms, self.averages)

    def info(self) -> RunInfo:
        shared = vars(self).keys() & {item.name for item in fields(RunInfo)}
        return RunInfo(**{name: getattr(self, name) for name in shared})


class _GivenMasks(FixedMasks):
    def __init__(self, optics: Optics, plan: MaskPlan, masks: Masks) -> None:
        super().__init__(optics, plan)
        self._masks = masks

    def generate(self) -> Masks:
        return self._masks


def plan_run(source: MaskSource, optics: Optics, info: RunInfo, position_mm: float | None) -> Run:
    """A run with no readings, and its first batch of masks or the set that it replays."""
    info = replace(info, plan=source.plan)
    masks, roles = next_batch(source, Run(np.zeros((0, *optics.shape)), [], optics, info=info))
    if source.plan.passes > 1:  # The set begins with a pair, which also closes the last pass.
        masks, roles = masks[:-CLOSING], roles[:-CLOSING]
    blank, stage_mm = np.full((2, len(masks)), np.nan)
    stage_mm[0] = position_mm  # A run that is killed before its first reading needs it too.
    columns = {"roles": roles, "status": np.zeros(len(masks)), "stage_mm": stage_mm}
    return Run(masks, blank, optics, info=info, ending=Ending.NOT_YET, path=None, **columns)
