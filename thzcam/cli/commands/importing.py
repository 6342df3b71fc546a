"""`thzcam import`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from thzcam.cli.app import app


@app.command("import")
def import_(
    context: Context,
    readings: Annotated[Path, Argument(help="CSV, text, a workbook, .npy, .npz, .mat or .h5.")],
    masks: Annotated[
        str, Option(help="A file, a folder of pictures, or a recipe such as hadamard-walsh.")
    ],
    bench: Annotated[str, Option(help="A bench file. Only its [optics] is needed.")],
    output: Annotated[Path, Option("--output", "-o", help="The run file to make.")],
    sample: Annotated[str, Option(help="The name of the sample.")] = "",
    notes: Annotated[str, Option(help="Anything to keep with the run.")] = "",
    column: Annotated[str | None, Option(help="The column, by name or by number from 1.")] = None,
    quadrature: Annotated[str | None, Option(help="The column of a lock-in's Y.")] = None,
    phase: Annotated[str | None, Option(help="The column of a field's phase.")] = None,
    phase_units: Annotated[str | None, Option(help="deg or rad.")] = None,
    units: Annotated[str | None, Option(help="Such as mV, or dB, dBm or dBV.")] = None,
    decimal: Annotated[str | None, Option(help='The decimal mark, "." or ",".')] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    sort_by: Annotated[str | None, Option(help="A column that gives the masks' order.")] = None,
    keep_order: Annotated[
        bool, Option("--keep-order", help="Do not check the rows' order.")
    ] = False,
    pairs: Annotated[
        str | None, Option(help="Each mask's negative was read too: interleaved or blocks.")
    ] = None,
    negative: Annotated[str | None, Option(help="The column of the negatives' readings.")] = None,
    samples_per_mask: Annotated[int | None, Option(help="In a raw trace.")] = None,
    skip_samples: Annotated[int | None, Option(help="Samples before the first mask.")] = None,
    trigger: Annotated[
        str | None, Option(help="The column of a trace that marks each mask.")
    ] = None,
    edge: Annotated[str | None, Option(help="rising (the default), falling, high or low.")] = None,
    unsettled: Annotated[
        float | None, Option(help="The share of each mask to leave out, by default 0.5.")
    ] = None,
    variable: Annotated[str | None, Option(help="The masks' name, among several arrays.")] = None,
    flatten: Annotated[str | None, Option(help="A flat mask runs by rows or by columns.")] = None,
    crop: Annotated[
        tuple[int, int, int, int] | None,
        Option(help="Where in a frame the mask lies: top, left, height and width."),
    ] = None,
    grey: Annotated[bool, Option("--grey", help="Keep shades that only a few masks have.")] = False,
    signed: Annotated[bool, Option("--signed", help="Closed counts as -1.")] = False,
    count: Annotated[int | None, Option(help="Only so many masks were shown.")] = None,
    seed: Annotated[int | None, Option(help="Of the recipe bernoulli.")] = None,
) -> None:
    """Make a run from readings and masks that you have."""
    from thzcam.acquisition.bench import Bench
    from thzcam.cli.report import print_facts
    from thzcam.storage.importing import ImportOptions, import_run
    from thzcam.storage.run import RunInfo

    described, info = Bench.load(bench), RunInfo(sample=sample, notes=notes)
    if described.calibration:
        info = info.with_calibration(described.calibration)
    options = {field.name: context.params[field.name] for field in fields(ImportOptions)}
    given = {name: value for name, value in options.items() if value not in (None, ())}
    run = import_run(readings, masks, described.optics, output=output, info=info, **given)
    origin, left_out = run.info.settings["import"], len(run) - run.usable.sum()
    units = f" in {run.info.units}" if run.info.units else ""
    tally = f", of which {left_out} are missing or overloaded" if left_out else ""
    print_facts(
        [
            ("Readings", origin["readings"]),
            ("Masks", origin["masks"]),
            ("Wrote", f"{output}, with {len(run)} readings{units}{tally}"),
        ]
    )
