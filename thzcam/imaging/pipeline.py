"""Correct, solve, judge: the one way from runs to a result, for final and live images alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from thzcam.control import Control
from thzcam.imaging.correct.faults import Corrected, find_faults, no_faults, with_entered_echo
from thzcam.imaging.correct.gain import gain_note, relative_to, unless_too_bright
from thzcam.imaging.correct.observations import Observations, observe
from thzcam.imaging.correct.survey import survey, with_bench_fitted
from thzcam.imaging.judge.verdict import judge
from thzcam.imaging.presenting import present
from thzcam.imaging.request import Request
from thzcam.imaging.solve.critic import LearnedCritic
from thzcam.imaging.solve.estimate import Effort, Estimate, final_estimate, first_estimate
from thzcam.optics.parameters import Parameters
from thzcam.results.result import Result
from thzcam.retrieval.methods import DEFAULT_METHOD
from thzcam.retrieval.threads import one_blas_thread
from thzcam.storage.run import Run

_FIRST_LOOK = 150  # Readings, from which a preview looks at the bench, and again as they double.
_MOST_PIXELS_TO_LOOK = 64 * 64  # On larger grids a look would freeze the live image for too long.


@dataclass(frozen=True)
class Stages:
    """What each stage gave."""

    corrected: Corrected
    estimate: Estimate
    result: Result
    next_look: int = _FIRST_LOOK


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
            return _preview(runs, request, observations, preview, last)
        critic = LearnedCritic(request)
        corrected = _corrected(observations, request, critic)
        corrected, warnings = unless_too_bright(corrected) if request.correct else (corrected, [])
        estimated = final_estimate(corrected, request, critic.estimate(corrected))
        if corrected.observations.absolute:
            notes = (*estimated.notes, *gain_note(runs[0], request.empty_beam))
            estimated = replace(estimated, notes=notes)
        if request.correct:
            warnings = judge(corrected, estimated, request, warnings)
        warnings += dict.fromkeys(warning for run in runs for warning in run.warnings)
        result = present(runs, request, corrected, estimated, warnings, final=True)
    return Stages(corrected, estimated, result)


def _corrected(observations: Observations, request: Request, critic: LearnedCritic) -> Corrected:
    if empty := request.empty_beam:
        observations = relative_to(observations, empty)
    if not request.correct:
        return with_entered_echo(no_faults, observations, request.scene == "complex")
    found = survey(observations, request, critic if request.method == DEFAULT_METHOD else None)
    if empty and found.observations.optics != observations.optics:
        return found.on(relative_to(found.observations, empty))
    return found


def _preview(
    runs: Sequence[Run],
    request: Request,
    entered: Observations,
    effort: Effort,
    last: Stages | None,
) -> Stages:
    near = last.corrected.quick.scene if last and entered.optics.echo else None
    entered, observations = replace(entered, notes=(), near=near), None
    next_look, going_on = (last.next_look, last.estimate) if last else (_FIRST_LOOK, None)
    if last and len(entered) >= next_look and runs[0].masks[0].size <= _MOST_PIXELS_TO_LOOK:
        corrected = with_bench_fitted(find_faults(entered, False), request)
        next_look = 2 * len(entered)
        if corrected.observations.optics != last.corrected.observations.optics:
            going_on = None
    else:
        if last and (found := last.corrected.observations).optics != entered.optics:
            observations = entered.under(Parameters.of(found.optics), last.corrected.quick.scene)
            observations = observations.rescaled(found.unit / observations.unit)
            observations = replace(observations, notes=found.notes)
        corrected = find_faults(observations or entered, False, last.corrected if last else None)
    estimated = first_estimate(corrected, request, effort, going_on)
    result = present(runs, request, corrected, estimated, [], final=False)
    return Stages(corrected, estimated, result, next_look)
