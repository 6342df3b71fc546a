"""`thzcam calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thzcam.cli.app import app

if TYPE_CHECKING:
    from thzcam_calibration import Fit


@app.command()
def calibrate(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="BENCH | RUN...",
            help='A bench file or "sim", with the target in place; or runs of the target.',
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("calibration.h5"),
    target: Annotated[
        Path | None,
        typer.Option(help="A picture of your own target. White transmits; it fills the field."),
    ] = None,
    count: Annotated[int | None, typer.Option(help="Masks in each run. [default: 400]")] = None,
    standoff_mm: Annotated[
        list[float] | None,
        typer.Option(help="Move the stage to this stand-off and measure. Repeat it for several."),
    ] = None,
    guess_mm: Annotated[
        float | None, typer.Option(help="A better guess than the first run's stand-off.")
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(help="A .pdf, .png or .svg. [default: the output as .pdf]")
    ] = None,
    matrices: Annotated[
        Path | None, typer.Option(help="Also write the DDT matrices, as .npz or .mat.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results, but never a run.")
    ] = False,
) -> None:
    """Fit the stand-off and the rest of the bench to a known target."""
    from thzcam import Camera, InputError, load
    from thzcam.acquisition.bench import Bench
    from thzcam.cli.progress import progress_bar
    from thzcam.storage.nexus import kind_of
    from thzcam.workflows.calibrating import Outputs, expected_readings, measure_target
    from thzcam_calibration import calibrate

    outputs = Outputs(output, figure, matrices, overwrite)
    if len(sources) == 1 and kind_of(sources[0]) is None and not sources[0].endswith(".h5"):
        if guess_mm is not None:
            raise InputError("--guess-mm is for runs. A bench's guess is its standoff_mm.")
        count = 400 if count is None else count
        bench = Bench.load(sources[0], use_calibration=False)  # It may be stale, or yet to be made.
        with Camera.open(bench) as camera, progress_bar("Measuring the target") as report:
            outputs.check(camera.optics)
            done = iter(range(1, (total := expected_readings(count, standoff_mm)) + 1))
            runs = measure_target(
                camera,
                outputs.run_path(),
                count=count,
                standoffs_mm=standoff_mm or None,
                target=target,
                on_reading=lambda index, reading: report(next(done), total),
            )
        for run in runs:
            print(f"Measured {run.path}")
    elif count is not None or standoff_mm:
        raise InputError("--count and --standoff-mm are for a bench. For runs, see --guess-mm.")
    else:
        runs = [load(source) for source in sources]
        outputs.check(runs[0].optics)
    with progress_bar("Fitting") as report:
        fit = calibrate(runs, target, guess_mm=guess_mm, on_progress=report)
    written = outputs.write(fit)  # First, so that a closed pipe costs no calibration.
    if fit.determined:
        _print_table(fit)
    for path in written:
        print(f"Wrote {path}")
    if not fit.determined:
        raise InputError(f"{fit.warnings[0]} No calibration was written.")
    for warning in fit.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    print(f"To use it, name {output.name} as calibration in the bench file's [optics].")


def _print_table(fit: "Fit") -> None:
    rows = fit.table()
    label_width, value_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for label, value, error in rows:
        print(f"{label:{label_width}}  {value:{value_width}}  {error}".rstrip())
