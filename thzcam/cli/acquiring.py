"""What `acquire` and `resume` print."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import typer

from thzcam.acquisition.camera import Camera
from thzcam.cli.progress import progress_bar
from thzcam.control import Control
from thzcam.storage.run import Ending, Run, RunInfo

_INTERRUPTED = 130  # As shells report Ctrl-C.


@contextmanager
def watching(camera: Camera) -> Iterator[Control]:
    """Gives the control that moves a progress bar. After Ctrl-C, says how to go on."""
    try:
        with progress_bar("Acquiring") as report:
            yield Control(on_progress=report)
    except KeyboardInterrupt:
        if (run := camera.latest_run()) is not None and run.complete and run.info.series_goes_on:
            print(f'Stopped before {_next_of(run.info)}. To go on, run: thzcam resume "{run.path}"')
        elif run is not None:
            print_outcome([run])
        raise typer.Exit(_INTERRUPTED) from None


def _next_of(info: RunInfo) -> str:
    plan, index = info.series_plan, info.series_index + 1
    assert plan is not None
    if plan.kind == "scan":
        return f"{', '.join(f'{mm:g}' for mm in plan.standoffs_mm[index:])} mm"
    return f"frame {index // plan.runs_per_frame + 1} was taken"


def _due(info: RunInfo) -> Iterator[str]:
    """So that the wait after a frame is not taken for a hang."""
    plan = info.series_plan
    if plan and plan.every_s and info.series_goes_on and info.ends_frame:
        yield f"The next frame is due at {plan.due_text(info.slot + 1)}."


def print_outcome(runs: Iterable[Run]) -> None:
    """Each as it comes, so that a log of a long series is up to date."""
    for run in runs:
        taken = np.count_nonzero(run.taken)
        early = ", when the image was good enough" * (run.ending == Ending.GOOD_ENOUGH)
        if run.complete:
            print(
                f"{run.path}: {taken} readings at {run.optics.standoff_mm:.3f} mm{early}.",
                *_due(run.info),
            )
        else:
            print(f'Stopped with {taken} readings saved. To go on, run: thzcam resume "{run.path}"')
        for warning in run.warnings:
            print(f"Warning: {warning}", file=sys.stderr)
        if doubtful := taken - np.count_nonzero(run.usable):
            print(
                f"Warning: {doubtful} readings are flagged or not numbers, and will be left out. "
                "`thzcam check` says why.",
                file=sys.stderr,
            )
        sys.stdout.flush()
