"""`thzcam stage`."""

from typing import Annotated

import typer

from thzcam.cli.app import app
from thzcam.errors import InputError


@app.command()
def stage(
    bench: Annotated[str, typer.Argument(help='A bench file, or "sim".')],
    home: Annotated[bool, typer.Option("--home", help="Find the reference first.")] = False,
    position_mm: Annotated[float | None, typer.Option(help="Move to this position.")] = None,
    standoff_mm: Annotated[float | None, typer.Option(help="Move to this stand-off.")] = None,
) -> None:
    """Show where the stage is, or move or home it within the bench's limits."""
    from thzcam.acquisition.positioning import open_stage

    if position_mm is not None and standoff_mm is not None:
        raise InputError("Give --position-mm or --standoff-mm, not both.")
    with open_stage(bench) as positioner:
        if standoff_mm is not None:
            position_mm = positioner.position_for(standoff_mm)
        if position_mm is not None:
            positioner.check(position_mm)
        if home:
            positioner.home()
        if position_mm is not None:
            positioner.move_to(position_mm)
        print(f"Position: {(now_mm := positioner.position_mm()):.3f} mm")
        print(f"Stand-off: {positioner.optics_at(now_mm).standoff_mm:.3f} mm")
