"""`thzcam gui`."""

from typing import Annotated

import typer

from thzcam.cli.app import app


@app.command()
def gui(
    bench: Annotated[
        str | None,
        typer.Argument(help='A bench file or "sim". By default the last one, or the simulator.'),
    ] = None,
) -> None:
    """Open the operator's window."""
    from thzcam.gui.app import run

    raise typer.Exit(run(bench))
