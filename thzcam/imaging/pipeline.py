"""Correct, solve, judge: the one way from runs to a result, for final and live images alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from thzcam.control import Control
from thzcam.imaging.correct.faults import Corrected, find_faults, no_faults
from thzcam.imaging.correct.observations import observe
from thzcam.imaging.correct.survey import survey
from thzcam.imaging.judge.verdict import judge
from thzcam.imaging.presenting import present
from thzcam.imaging.request import Request
from thzcam.imaging.solve.estimate import Effort, Estimate, estimate, learned_solver
from thzcam.results.result import Result
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.run import Run


@dataclass(frozen=True)
class Stages:
    """What each stage gave."""

    corrected: Corrected
    estimate: Estimate
    result: Result


def run_pipeline(
    runs: Sequence[Run],
    request: Request,
    control: Control,
    preview: Effort | None = None,
    last: Stages | None = None,
) -> Stages:
    """A `preview` is not judged, takes only that effort, and goes on from the `last` one."""
    runs = request.applied_to(runs)
    with control.in_force(), one_blas_thread():
        observations = observe(runs)
        if preview:
            corrected = find_faults(observations, False, last.corrected if last else None)
        elif request.correct:
            corrected = survey(
                observations, request, learned_solver(request, runs[0].masks[0].size)
            )
        else:
            corrected = no_faults(observations, is_complex=request.scene == "complex")
        estimated = estimate(corrected, request, preview, last.estimate if last else None)
        warnings = judge(corrected, estimated, request) if request.correct and not preview else []
        result = present(runs, request, corrected, estimated, warnings, final=not preview)
    return Stages(corrected, estimated, result)
