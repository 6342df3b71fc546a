"""`thzcam resume`."""

from pathlib import Path
from typing import Annotated

import typer

from thzcam.cli.app import app


@app.command()
def resume(
    file: Annotated[
        Path, typer.Argument(help="A stopped or killed run, any of its series, or their folder.")
    ],
    bench: Annotated[
        str | None, typer.Option(help="A bench file, instead of the one stored in the run.")
    ] = None,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Go on although settings have changed.")
    ] = False,
    move_stage: Annotated[
        bool, typer.Option("--move-stage", help="Let the stage go back to where the run began.")
    ] = False,
) -> None:
    """Go on with a run at its first missing reading, and the rest of its scan or time-lapse."""
    from thzcam.acquisition.camera import Camera
    from thzcam.cli.acquiring import print_outcome, watching
    from thzcam.workflows import resuming

    (left := resuming.remainder(file)).check()  # Connecting would disturb one that is running.
    if left.caveat:
        print(left.caveat)
    with Camera.open(bench or left.bench()) as camera, watching(camera) as control:
        print_outcome(
            resuming.resume_each(
                camera, file, accept_changes=accept_changes, move_stage=move_stage, stop=control
            )
        )
