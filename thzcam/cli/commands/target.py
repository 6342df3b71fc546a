"""`thzcam target`."""

from pathlib import Path
from typing import Annotated

import typer

from thzcam.cli.app import app


@app.command()
def target(
    bench: Annotated[str, typer.Argument(help='A bench file, or "sim".')],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .pdf or .svg.")] = Path(
        "target.pdf"
    ),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Draw the standard calibration target to scale, to cut from foil."""
    from thzcam.acquisition.bench import Bench
    from thzcam_calibration import save_target_drawing

    save_target_drawing(Bench.load(bench, use_calibration=False).optics, output, overwrite)
    print(f"Wrote {output}. Print it at 100 %.")
