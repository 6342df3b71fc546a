"""`reconstruct`: the final image of a scene."""

from os import PathLike
from typing import cast

from thzcam.control import Control, OnProgress, Stop
from thzcam.imaging.pipeline import run_pipeline
from thzcam.imaging.request import Request
from thzcam.readings.sources import Runs, as_runs
from thzcam.results.measuring.regions import Region
from thzcam.results.result import Result
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.storage.calibration import Calibration, as_calibration
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run


def reconstruct(
    run: Runs,
    method: str = DEFAULT_METHOD,
    *,
    prior: StrPath | None = None,
    calibration: Calibration | StrPath | None = None,
    seed: int = 0,
    device: str = "auto",
    scene: str = "auto",
    correct: bool = True,
    standoff_mm: float | None = None,
    refractive_index: float | None = None,
    reference: Run | StrPath | Region | None = None,
    on_progress: OnProgress = None,
    stop: Stop = None,
) -> Result:
    """The image in a run, or in several runs of one scene at different stand-offs.

    `correct=False` skips the corrections and the verdict. `standoff_mm` sets the focus by hand.
    With a `refractive_index`, a complex scene's phase also gives its thickness.
    A `reference` sets full transmission: a run of the empty beam, or a region that is open.
    """
    is_run = isinstance(reference, Run | str | PathLike)
    request = Request(
        method=method,
        prior=prior,
        calibration=as_calibration(calibration),
        seed=seed,
        device=device,
        scene=scene,
        correct=correct,
        standoff_mm=standoff_mm,
        refractive_index=refractive_index,
        empty_beam=as_runs(cast(Runs, reference))[0] if is_run else None,
        open_area=None if is_run else reference,
    )
    return run_pipeline(as_runs(run), request, Control(stop, on_progress)).result
