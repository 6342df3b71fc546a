"""`thzcam check`."""

from typing import Annotated

import typer

from thzcam.cli.app import app
from thzcam.cli.report import JsonFlag, print_json
from thzcam.cli.times import seconds_of


@app.command()
def check(
    bench: Annotated[str, typer.Argument(help='A bench file, or "sim".')],
    move_stage: Annotated[
        bool,
        typer.Option("--move-stage", help="Measure the echo: half a wavelength there and back."),
    ] = False,
    time: Annotated[
        str, typer.Option(help="What a run may take, for the advice: 30s, 5min or 1.5h.")
    ] = "2min",
    as_json: JsonFlag = False,
) -> None:
    """Test a bench, and say what to change. Run this first."""
    from thzcam.acquisition.camera import Camera
    from thzcam.cli.progress import progress_bar
    from thzcam.workflows.check import check_bench

    seconds = seconds_of("--time", time)
    with Camera.open(bench) as camera, progress_bar("Checking") as on_progress:
        report = check_bench(
            camera, move_stage=move_stage, seconds=seconds, on_progress=on_progress
        )
    if as_json:
        print_json({"ok": report.ok, "findings": report.findings, "advice": report.advice})
    else:
        print(report)
        if report.advice:
            options = (f"--{name} {value}" for name, value in report.advice.options.items())
            print(f"To take that run, give thzcam acquire: {' '.join(options)}")
    raise typer.Exit(0 if report.ok else 1)
