"""`thzcam check`."""

from typing import Annotated

import typer

from thzcam.cli.app import app
from thzcam.cli.report import JsonFlag, print_json


@app.command()
def check(
    bench: Annotated[str, typer.Argument(help='A bench file, or "sim".')],
    move_stage: Annotated[
        bool,
        typer.Option("--move-stage", help="Measure the echo: half a wavelength there and back."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Test a bench, and say what to change. Run this first."""
    from thzcam.acquisition.camera import Camera
    from thzcam.cli.progress import progress_bar
    from thzcam.workflows.check import check_bench

    with Camera.open(bench) as camera, progress_bar("Checking") as on_progress:
        report = check_bench(camera, move_stage=move_stage, on_progress=on_progress)
    if as_json:
        print_json({"ok": report.ok, "findings": report.findings})
    else:
        print(report)
    raise typer.Exit(0 if report.ok else 1)
