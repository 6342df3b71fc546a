"""`thzcam info`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from thzcam.cli.app import app


@app.command()
def info(
    files: Annotated[list[Path], typer.Argument(help="Run, calibration or result files.")],
) -> None:
    """Say what a run, calibration or result holds."""
    from thzcam.cli.report import print_facts
    from thzcam.errors import Error
    from thzcam.workflows.describing import describe

    failed = False
    for place, file in enumerate(files):
        print(end="\n" if place else "")
        try:
            print_facts(describe(file))
        except Error as error:
            print(f"Error: {error}", file=sys.stderr)
            failed = True
    raise typer.Exit(int(failed))
