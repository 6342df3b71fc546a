"""What `acquire` and `resume` print."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import typer

from thzcam.acquisition.camera import Camera
from thzcam.cli.progress import progress_bar
from thzcam.control import Control
from thzcam.storage.run import Ending, Run
from thzcam.workflows.resuming import remainder

_INTERRUPTED = 130  # As shells report Ctrl-C.


@contextmanager
def watching(camera: Camera) -> Iterator[Control]:
    """Gives the control that moves a progress bar. After Ctrl-C, says how to go on."""
    try:
        with progress_bar("Acquiring") as report:
            yield Control(on_progress=report)
    except KeyboardInterrupt:
        if (run := camera.latest_run()) is not None:
            print_outcome([run])
            if run.complete and run.path and (left_mm := remainder(run.path).standoffs_mm):
                listed = ", ".join(f"{standoff_mm:g}" for standoff_mm in left_mm)
                print(f'Stopped before {listed} mm. To go on, run: thzcam resume "{run.path}"')
        raise typer.Exit(_INTERRUPTED) from None


def print_outcome(runs: Sequence[Run]) -> None:
    for run in runs:
        taken = np.count_nonzero(run.taken)
        early = ", when the image was good enough" * (run.ending == Ending.GOOD_ENOUGH)
        if run.complete:
            print(f"{run.path}: {taken} readings at {run.optics.standoff_mm:.3f} mm{early}.")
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
