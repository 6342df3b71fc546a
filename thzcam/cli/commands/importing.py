"""`thzcam import`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from thzcam.cli.app import app


def _of_readings(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Readings")


def _of_traces(text: str) -> Any:
    return Option(help=text, rich_help_panel="Raw traces")


def _of_masks(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Masks")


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
    column: Annotated[str | None, _of_readings("The column, by name or by number from 1.")] = None,
    quadrature: Annotated[str | None, _of_readings("The column of a lock-in's Y.")] = None,
    phase: Annotated[str | None, _of_readings("The column of a field's phase.")] = None,
    phase_units: Annotated[str | None, _of_readings("deg or rad.")] = None,
    units: Annotated[str | None, _of_readings("Such as mV, or dB, dBm or dBV.")] = None,
    decimal: Annotated[str | None, _of_readings('The decimal mark, "." or ",".')] = None,
    sheet: Annotated[str | None, _of_readings("The sheet of a workbook.")] = None,
    sort_by: Annotated[str | None, _of_readings("A column that gives the masks' order.")] = None,
    keep_order: Annotated[bool, _of_readings("Do not check the order.", "--keep-order")] = False,
    pairs: Annotated[
        str | None, _of_readings("Each mask's negative was read too: interleaved or blocks.")
    ] = None,
    negative: Annotated[str | None, _of_readings("The column of the negatives' readings.")] = None,
    samples_per_mask: Annotated[int | None, _of_traces("How long each mask lasts.")] = None,
    skip_samples: Annotated[int | None, _of_traces("Samples before the first mask.")] = None,
    trigger: Annotated[str | None, _of_traces("The column that marks each mask.")] = None,
    edge: Annotated[str | None, _of_traces("rising (the default), falling, high or low.")] = None,
    unsettled: Annotated[
        float | None, _of_traces("The share of each mask to leave out, by default 0.5.")
    ] = None,
    variable: Annotated[str | None, _of_masks("The masks' name, among several arrays.")] = None,
    flatten: Annotated[str | None, _of_masks("A flat mask runs by rows or by columns.")] = None,
    crop: Annotated[
        tuple[int, int, int, int] | None,
        _of_masks("Where in a frame the mask lies: top, left, height and width."),
    ] = None,
    grey: Annotated[bool, _of_masks("Keep shades that only a few masks have.", "--grey")] = False,
    signed: Annotated[bool, _of_masks("Closed counts as -1.", "--signed")] = False,
    count: Annotated[int | None, _of_masks("Only so many masks were shown.")] = None,
    seed: Annotated[int | None, _of_masks("Of the recipes bernoulli and smooth.")] = None,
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
