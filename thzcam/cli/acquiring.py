"""What `acquire` and `resume` print."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import typer

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.filling import OnReading
from thzcam.cli.progress import progress_bar
from thzcam.storage.run import Ending, Run

_INTERRUPTED = 130  # As shells report Ctrl-C.


@contextmanager
def watching(camera: Camera, total: int, done: int = 0) -> Iterator[OnReading]:
    """Gives the `on_reading` that moves a progress bar. After Ctrl-C, says how to go on."""
    try:
        with progress_bar("Acquiring") as report:
            counted = iter(range(done + 1, sys.maxsize))
            yield lambda *_: report(next(counted), total)
    except KeyboardInterrupt:
        if (run := camera.latest_run()) is not None:
            print_outcome(run)
        raise typer.Exit(_INTERRUPTED) from None


def print_outcome(run: Run) -> None:
    taken = np.count_nonzero(run.taken)
    early = ", when the image was good enough" * (run.ending == Ending.GOOD_ENOUGH)
    if run.complete:
        print(f"{run.path}: {taken} readings at {run.optics.standoff_mm:.3f} mm{early}.")
    else:
        print(f'Stopped with {taken} readings saved. To go on, run: thzcam resume "{run.path}"')
    if doubtful := taken - np.count_nonzero(run.usable):
        print(
            f"Warning: {doubtful} readings are flagged or not numbers, and will be left out. "
            "`thzcam check` says why.",
            file=sys.stderr,
        )
