"""The image of a run in progress, each update started from the last."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from thzcam.errors import require_whole
from thzcam.imaging.correct.faults import Faults, find_faults
from thzcam.imaging.correct.observations import observe
from thzcam.imaging.inputs import as_calibration, check_recipe, checked_runs, with_optics_in_force
from thzcam.imaging.reconstruction import reconstruct, result_of
from thzcam.imaging.solve.estimate import Estimate, Recipe, estimate, new_sampler, sample
from thzcam.results.result import Result
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.retrieval.sampler import Sampler, Schedule
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.calibration import Calibration
from thzcam.storage.files import StrPath
from thzcam.storage.run import COLUMNS, Role, Run

if TYPE_CHECKING:
    from thzcam.retrieval.priors.files import Prior

_MIN_READINGS = 8
_UPDATE = Schedule(first_sigma=0.22, last_sigma=0.04, steps=4, averaged_steps=2, inner_steps=3)
_MANY_PIXELS = 48 * 48
# More masks help while the last third of them has lowered the uncertainty by this much.
_LOOK_BACK, _WORTHWHILE, _MIN_READINGS_TO_TELL = 2 / 3, 0.1, 100
_NO_IMAGE_YET = 0.1  # An uncertainty that stays above this is no sign that more masks are useless.


@dataclass
class _State:
    """What one update leaves to the next."""

    subject: object = None
    faults: Faults | None = None
    sampler: Sampler | None = None
    sampler_readings: int = 0
    doubts: dict[int, float] = field(default_factory=dict)  # By the number of readings.


class LiveImager:
    """Give `update` the run so far, as often as you like. A `window` keeps the last readings."""

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        prior: "Prior | None" = None,
        calibration: Calibration | StrPath | None = None,
        window: int | None = None,
    ) -> None:
        self._recipe, self._window = Recipe(method, prior), window
        check_recipe(self._recipe, "real", [])
        if window is not None:
            require_whole("window", window, at_least=_MIN_READINGS)
        self._calibration = as_calibration(calibration)
        self._state = _State()

    @property
    def still_improving(self) -> bool:
        """Whether more masks still make the image better."""
        doubts = self._state.doubts
        count, doubt = next(reversed(doubts.items()), (0, 0.0))
        earlier = [d for n, d in doubts.items() if n <= _LOOK_BACK * count]
        if count < _MIN_READINGS_TO_TELL or not earlier or doubt > _NO_IMAGE_YET:
            return True
        return doubt < (1 - _WORTHWHILE) * earlier[-1]

    def update(self, run: Run | Sequence[Run]) -> Result | None:
        """A quick image, or None while there are too few readings. A list is a live series."""
        runs = checked_runs(run)
        check_recipe(self._recipe, "real", runs[-1:])
        subject = runs[-1].info.series or runs[-1].info.uuid, runs[-1].optics
        state = self._state = self._state if subject == self._state.subject else _State(subject)
        (recent,) = with_optics_in_force([_latest(runs, self._window)], self._calibration)
        if np.sum(recent.usable & (recent.roles == Role.CODING)) < _MIN_READINGS:
            return None
        with one_blas_thread():
            faults = state.faults = find_faults(observe([recent]), False, state.faults)
            estimated = self._estimate(faults)
        result = result_of(estimated, faults, [recent], self._recipe)
        doubt = result.rms_uncertainty
        state.doubts[len(recent)] = faults.pilot.unexplained / 3 if doubt is None else doubt
        return replace(result, corrections=faults.sentences())

    def finish(self, run: Run | Sequence[Run]) -> Result:
        """The image at full quality, with its corrections and its verdict."""
        recipe, recent = self._recipe, _latest(checked_runs(run), self._window)
        return reconstruct(recent, recipe.method, prior=recipe.prior, calibration=self._calibration)

    def _estimate(self, faults: Faults) -> Estimate:
        if self._recipe.method != DEFAULT_METHOD:
            return estimate(faults, self._recipe)
        state, count = self._state, len(faults.observations)
        # The chains start afresh as the readings double, so that no early guess sticks.
        if state.sampler is None or count > 2 * state.sampler_readings:
            chains = 2 if faults.pilot.problem.pixels > _MANY_PIXELS else 4
            state.sampler, state.sampler_readings = new_sampler(faults, self._recipe, chains), count
        return sample(state.sampler, faults, _UPDATE)


def _latest(runs: Sequence[Run], window: int | None) -> Run:
    """The last `window` readings of a series, as one run."""
    wanted, parts = window or sum(map(len, runs)), list[Run]()
    for run in reversed(runs):
        taken = int(run.taken.sum())
        if wanted > 0 and (taken or not parts):
            parts.insert(0, run[max(0, taken - wanted) : taken])
            wanted -= taken
    last = parts[-1]
    if len(parts) == 1:
        return last
    columns = {
        name: np.concatenate([getattr(p, name) for p in parts]) for name in ("masks", *COLUMNS)
    }
    return Run(**columns, optics=last.optics, info=last.info, ending=last.ending, path=last.path)
