"""What an operator watches of a run in progress: the mask, the readings and the pace."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.masks.references import total_masks
from thzcam.optics.masks import Masks
from thzcam.readings.lockin_phase import signal_of
from thzcam.storage.run import Role, Run

_PACE_READINGS = 50


@dataclass(frozen=True)
class RunProgress:
    path: Path | None
    taken: int
    total: int
    doubtful: int  # Taken, but flagged or not a number.
    mask_s: float  # The present pace; NaN until it is known.
    signal: NDArray[np.float64]  # Under each coding mask taken; NaN under references.
    mask: Masks  # The latest coding mask that was read.
    at_scene: NDArray[np.float32]  # The amplitude that it throws on the scene.


def progress_of(run: Run) -> RunProgress:
    done = run[: int(run.taken.sum())]
    coding, transfer = done.roles == Role.CODING, run.optics.transfer
    mask = run.masks[np.flatnonzero(coding).max(initial=0)]
    # The median leaves out pauses.
    steps_s = np.diff(done.times_s[-_PACE_READINGS:])
    return RunProgress(
        path=run.path,
        taken=len(done),
        total=len(run) if run.complete or not run.info.plan else total_masks(run.info.plan.count),
        doubtful=int((~done.usable).sum()),
        mask_s=float(np.median(steps_s)) if len(steps_s) else math.nan,
        signal=np.where(coding, signal_of(done)[0], np.nan),
        mask=mask,
        at_scene=abs(transfer.illumination(mask.astype(np.float32))[transfer.window]),
    )
