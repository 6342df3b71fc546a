"""`thzcam resume`."""

from pathlib import Path
from typing import Annotated

import typer

from thzcam.cli.app import app


@app.command()
def resume(
    file: Annotated[Path, typer.Argument(help="A run that was stopped or killed.")],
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
    """Go on with a run at its first missing reading."""
    from thzcam.acquisition.camera import Camera
    from thzcam.acquisition.masks.references import total_masks
    from thzcam.acquisition.resuming import load_unfinished, stored_bench
    from thzcam.cli.acquiring import print_outcome, watching

    run = load_unfinished(file)
    assert run.info.plan is not None
    with (
        Camera.open(bench or stored_bench(run)) as camera,
        watching(camera, total_masks(run.info.plan.count), int(run.taken.sum())) as on_reading,
    ):
        run = camera.resume(
            file, accept_changes=accept_changes, move_stage=move_stage, on_reading=on_reading
        )
    print_outcome(run)
