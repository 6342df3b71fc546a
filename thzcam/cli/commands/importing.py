"""`thzcam import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thzcam.cli.app import app


@app.command("import")
def import_(
    readings: Annotated[Path, Argument(help="One for each mask: CSV, text, .npy, .npz or .mat.")],
    masks: Annotated[Path, Option(help="A .npy, .npz or .mat file, or a folder of pictures.")],
    bench: Annotated[str, Option(help="A bench file. Only its [optics] is needed.")],
    output: Annotated[Path, Option("--output", "-o", help="The run file to make.")],
    column: Annotated[
        str | None, Option(help="The column of the readings, by name or by number from 1.")
    ] = None,
    quadrature: Annotated[str | None, Option(help="The column of a lock-in's Y.")] = None,
    decimal: Annotated[str | None, Option(help='The decimal mark, "." or ",".')] = None,
    variable: Annotated[str | None, Option(help="The masks' name in a .mat or .npz file.")] = None,
    sample: Annotated[str, Option(help="The name of the sample.")] = "",
    notes: Annotated[str, Option(help="Anything to keep with the run.")] = "",
) -> None:
    """Make a run from readings and masks that you have."""
    from thzcam.acquisition.bench import Bench
    from thzcam.cli.report import print_facts
    from thzcam.storage.importing import import_run

    described = Bench.load(bench)
    run = import_run(
        readings,
        masks,
        described.optics,
        column=column,
        quadrature=quadrature,
        decimal=decimal,
        variable=variable,
        output=output,
        sample=sample,
        notes=notes,
        calibration_uuid=described.calibration.uuid if described.calibration else "",
    )
    origin, left_out = run.info.settings["import"], len(run) - run.usable.sum()
    tally = f", of which {left_out} are missing or overloaded" if left_out else ""
    print_facts(
        [
            ("Readings", origin["readings"]),
            ("Masks", origin["masks"]),
            ("Wrote", f"{output}, with {len(run)} readings{tally}"),
        ]
    )
