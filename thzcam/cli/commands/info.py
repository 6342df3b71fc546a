"""`thzcam info`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from thzcam.cli.app import app
from thzcam.cli.report import JsonFlag, print_facts, print_json
from thzcam.errors import Error


@app.command()
def info(
    files: Annotated[list[Path], typer.Argument(help="Run, calibration, result or series files.")],
    as_json: JsonFlag = False,
) -> None:
    """Say what a run, calibration, result or series holds."""
    from thzcam.results.describing import describe, record_of

    failed, records = False, []
    for place, file in enumerate(files):
        try:
            if as_json:
                records.append(record_of(file))
            else:
                print(end="\n" if place else "")
                print_facts(describe(file))
        except Error as error:
            print(f"Error: {error}", file=sys.stderr)
            records.append({"file": file, "error": str(error)})
            failed = True
    if as_json:
        print_json(records)
    raise typer.Exit(int(failed))
