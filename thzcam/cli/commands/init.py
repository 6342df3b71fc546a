"""`thzcam init`."""

from pathlib import Path
from typing import Annotated

import typer

from thzcam.cli.app import app


@app.command()
def init(
    file: Annotated[Path, typer.Argument(help="The new bench file.")] = Path("bench.toml"),
) -> None:
    """Write a commented bench file that shows every driver. As written, it uses the simulator."""
    from thzcam.acquisition.template import write_template

    write_template(file)
    print(f'Wrote {file}. Edit it for your instruments, then run: thzcam check "{file}"')
