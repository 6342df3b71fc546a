"""The image of a run in progress, each update started from the last."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from thzcam.errors import require_whole
from thzcam.imaging.estimate import Recipe, estimate, new_sampler, sample
from thzcam.imaging.faults import Faults, find_faults
from thzcam.imaging.inputs import as_calibration, check_recipe, checked_runs, with_optics_in_force
from thzcam.imaging.methods import DEFAULT_METHOD
from thzcam.imaging.observations import observe
from thzcam.imaging.reconstruction import reconstruct, result_of
from thzcam.imaging.result import Result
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
        self._restart(None)

    @property
    def still_improving(self) -> bool:
        """Whether more masks still make the image better."""
        count, doubt = next(reversed(self._doubts.items()), (0, 0.0))
        earlier = [d for n, d in self._doubts.items() if n <= _LOOK_BACK * count]
        if count < _MIN_READINGS_TO_TELL or not earlier or doubt > 0.1:
            return True
        return doubt < (1 - _WORTHWHILE) * earlier[-1]

    def update(self, run: Run | Sequence[Run]) -> Result | None:
        """A quick image, or None while there are too few readings. A list is a live series."""
        runs = checked_runs(run)
        check_recipe(self._recipe, "real", runs[-1:])
        if (
            subject := (runs[-1].info.series or runs[-1].info.uuid, runs[-1].optics)
        ) != self._subject:
            self._restart(subject)
        (recent,) = with_optics_in_force([self._recent(runs)], self._calibration)
        if np.sum(recent.usable & (recent.roles == Role.CODING)) < _MIN_READINGS:
            return None
        with one_blas_thread():
            faults = self._faults = find_faults(observe([recent]), False, self._faults)
            if self._recipe.method != DEFAULT_METHOD:
                estimated = estimate(faults, self._recipe)
            else:
                if self._sampler is None or len(recent) > 2 * self._sampler_readings:
                    chains = 2 if faults.pilot.problem.pixels > _MANY_PIXELS else 4
                    self._sampler = new_sampler(faults, self._recipe, chains)
                    self._sampler_readings = len(recent)
                estimated = sample(self._sampler, faults, _UPDATE)[0]
        result = result_of(estimated, faults, [recent], self._recipe)
        doubt = result.rms_uncertainty
        self._doubts[len(recent)] = faults.pilot.unexplained / 3 if doubt is None else doubt
        return replace(result, corrections=faults.sentences())

    def finish(self, run: Run | Sequence[Run]) -> Result:
        """The image at full quality, with its corrections and its verdict."""
        recipe, recent = self._recipe, self._recent(checked_runs(run))
        return reconstruct(recent, recipe.method, prior=recipe.prior, calibration=self._calibration)

    def _restart(self, subject: object) -> None:
        self._subject, self._sampler_readings = subject, 0
        self._faults: Faults | None = None
        self._sampler: Sampler | None = None
        self._doubts: dict[int, float] = {}

    def _recent(self, runs: Sequence[Run]) -> Run:
        """The readings within the window, as one run."""
        wanted, parts = self._window or sum(map(len, runs)), []
        for run in reversed(runs):
            taken = int(run.taken.sum())
            if wanted > 0 and (taken or not parts):
                parts.insert(0, run[max(0, taken - wanted) : taken])
                wanted -= taken
        if len(parts) == 1:
            return parts[0]
        columns = {name: np.concatenate([getattr(p, name) for p in parts]) for name in COLUMNS}
        masks, last = np.concatenate([part.masks for part in parts]), parts[-1]
        return Run(
            masks,
            columns.pop("intensities"),
            last.optics,
            info=last.info,
            path=last.path,
            ending=last.ending,
            **columns,
        )
