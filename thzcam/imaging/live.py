"""The image of a run in progress, each update started from the last."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated

import numpy as np
from pydantic import Field

from thzcam.control import Control, Stop
from thzcam.imaging.pipeline import Stages, run_pipeline
from thzcam.imaging.request import Request
from thzcam.imaging.solve.estimate import Effort
from thzcam.readings.sources import Runs, as_runs
from thzcam.results.result import Result
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.retrieval.sampler import Annealing
from thzcam.storage.calibration import Calibration, as_calibration
from thzcam.storage.files import StrPath
from thzcam.storage.run import COLUMNS, Role, Run
from thzcam.validation import Whole, valid

_MIN_READINGS = 8  # Fewer show nothing.
# A few steps, at the low noise that leaves the last image standing, by the most pixels of a grid.
_EFFORTS = {
    48 * 48: Effort(Annealing(0.22, 0.04, steps=4, averaged_steps=2), chains=4),
    96 * 96: Effort(Annealing(0.22, 0.04, steps=4, averaged_steps=2), chains=2),
    math.inf: Effort(Annealing(0.14, 0.04, steps=2, averaged_steps=1), chains=2),
}
# More masks help while the last third of them has lowered the uncertainty by this much.
_LOOK_BACK, _WORTHWHILE, _MIN_READINGS_TO_TELL = 2 / 3, 0.1, 100
_NO_IMAGE_YET = 0.1  # An uncertainty that stays above this is no sign that more masks are useless.


class LiveImager:
    """Give `update` the run so far, as often as you like. A `window` keeps the last readings."""

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        prior: StrPath | None = None,
        calibration: Calibration | StrPath | None = None,
        window: int | None = None,
    ) -> None:
        self._request = Request(method, prior, as_calibration(calibration))
        self._window = valid("window", window, Annotated[Whole, Field(ge=_MIN_READINGS)] | None)
        self._subject: object = None
        self._last: Stages | None = None
        self._doubts: dict[int, float] = {}  # By the number of readings.

    @property
    def still_improving(self) -> bool:
        """Whether more masks still make the image better."""
        count, doubt = next(reversed(self._doubts.items()), (0, 0.0))
        earlier = [d for n, d in self._doubts.items() if n <= _LOOK_BACK * count]
        if count < _MIN_READINGS_TO_TELL or not earlier or doubt > _NO_IMAGE_YET:
            return True
        return doubt < (1 - _WORTHWHILE) * earlier[-1]

    def update(self, run: Runs, stop: Stop = None) -> Result | None:
        """A quick image, or None while there are too few readings. A list is a live series."""
        runs = as_runs(run)
        if (
            subject := (runs[-1].info.series or runs[-1].info.uuid, runs[-1].optics)
        ) != self._subject:
            self._subject, self._last, self._doubts = subject, None, {}
        recent = [part for part in _latest(runs, self._window) if _coding(part) >= _MIN_READINGS]
        if not recent:
            return None
        effort = next(e for most, e in _EFFORTS.items() if recent[0].masks[0].size <= most)
        self._last = last = run_pipeline(recent, self._request, Control(stop), effort, self._last)
        doubt = last.result.rms_uncertainty
        count = len(last.corrected.observations)
        self._doubts[count] = last.corrected.quick.unexplained / 3 if doubt is None else doubt
        return last.result

    def finish(self, run: Runs, stop: Stop = None) -> Result:
        """The image at full quality, with its corrections and its verdict."""
        recent = _latest(as_runs(run), self._window)
        return run_pipeline(recent, self._request, Control(stop)).result


def _coding(run: Run) -> int:
    return int(np.sum(run.usable & (run.roles == Role.CODING)))


def _latest(runs: Sequence[Run], window: int | None) -> list[Run]:
    """The last `window` readings, with runs that follow each other under equal optics as one."""
    wanted, parts = window or sum(map(len, runs)), list[Run]()
    for run in reversed(runs):
        taken = int(run.taken.sum())
        if wanted > 0 and taken:
            parts.insert(0, run[max(0, taken - wanted) : taken])
            wanted -= taken
    return [_joined(*same) for _, same in groupby(parts or runs[-1:], lambda run: run.optics)]


def _joined(*parts: Run) -> Run:
    if len(parts) == 1:
        return parts[0]
    columns = {n: np.concatenate([getattr(p, n) for p in parts]) for n in ("masks", *COLUMNS)}
    last = parts[-1]
    return Run(**columns, optics=last.optics, info=last.info, ending=last.ending, path=last.path)
