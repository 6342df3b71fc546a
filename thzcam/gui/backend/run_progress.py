"""What an operator watches of a run in progress: the mask, the readings and the pace."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.masks.references import total_masks
from thzcam.optics.masks import Masks
from thzcam.storage.run import Role, Run
from thzcam.workflows.monitor import upright_signal

_PACE_READINGS = 50
_POINTS_DRAWN = 2000  # More than a plot has pixels.


@dataclass(frozen=True)
class RunProgress:
    path: Path | None
    taken: int
    total: int
    doubtful: int  # Taken, but flagged or not a number.
    mask_s: float  # The present pace; NaN until it is known.
    next_due_s: float | None  # By `time.time`, while a time-lapse waits for its next frame.
    places: NDArray[np.int_]  # Of each reading taken, or in a long run of an even choice of them.
    signal: NDArray[np.float64]  # At those places; NaN under references.
    mask: Masks  # The latest coding mask that was read.
    at_scene: NDArray[np.float32]  # The amplitude that it throws on the scene.


def places_to_draw(count: int) -> NDArray[np.int_]:
    return np.arange(0, count, count // _POINTS_DRAWN + 1)


def progress_of(run: Run) -> RunProgress:
    plan, done = run.info.plan, run[: int(run.taken.sum())]
    coding, transfer = done.roles == Role.CODING, run.optics.transfer
    mask = run.masks[np.flatnonzero(coding).max(initial=0)]
    x = np.where(coding & done.usable, done.intensities, np.nan)
    # The median leaves out pauses.
    steps_s = np.diff(done.times_s[-_PACE_READINGS:])
    return RunProgress(
        path=run.path,
        taken=len(done),
        total=len(run) if run.complete or not plan else total_masks(plan.count, plan.passes),
        doubtful=int((~done.usable).sum()),
        mask_s=float(np.median(steps_s)) if len(steps_s) else math.nan,
        next_due_s=_next_due_s(run),
        places=(places := places_to_draw(len(done))),
        signal=upright_signal(x[places], done.quadratures[places], run.optics, run.info.units),
        mask=mask,
        at_scene=abs(transfer.illumination(mask.astype(np.float32))[transfer.window]),
    )


def _next_due_s(run: Run) -> float | None:
    info, plan = run.info, run.info.series_plan
    if not (plan and plan.every_s and run.complete and info.series_goes_on):
        return None
    return None if (info.series_index + 1) % plan.runs_per_frame else plan.due_s(info.slot + 1)
