"""`thzcam export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thzcam.cli.app import app
from thzcam.cli.report import print_result


@app.command()
def export(
    file: Annotated[Path, Argument(help="A result (.h5), or a run to reconstruct first.")],
    output: Annotated[
        list[Path], Option("--output", "-o", help="Its suffix sets the format. May be repeated.")
    ],
    panel: Annotated[
        list[str] | None, Option(help="A map to show, such as image or phase. May be repeated.")
    ] = None,
    colours: Annotated[str | None, Option(help="The first panel's Matplotlib colour map.")] = None,
    limits: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The first panel's range.")
    ] = None,
    width_mm: Annotated[float | None, Option(help="The width of the whole figure.")] = None,
    dpi: float = 150,
    notes: Annotated[bool, Option(help="Show the name, the caption and the corrections.")] = True,
    warnings: Annotated[bool, Option(help="Show the warnings.")] = True,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier files.")] = False,
) -> None:
    """Write a result in another format, or as a figure for a paper."""
    from thzcam.results.export import formats
    from thzcam.results.export.style import FigureStyle
    from thzcam.workflows.batch import result_in

    style = FigureStyle(panel, colours, limits, width_mm, dpi, notes=notes, warnings=warnings)
    for path in output:
        formats.check_export(path, overwrite)
    result = result_in(file)
    print_result(
        result, [f for path in output for f in formats.export(result, path, overwrite, style)]
    )
