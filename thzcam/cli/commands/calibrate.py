"""`thzcam calibrate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thzcam.cli.app import app
from thzcam.cli.report import JsonFlag

if TYPE_CHECKING:
    from thzcam import Camera, Run
    from thzcam_calibration import Fit


@app.command()
def calibrate(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="BENCH | RUN...",
            help='A bench file or "sim", to measure; or runs of the target.',
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("calibration.h5"),
    target: Annotated[
        Path | None,
        typer.Option(help="A picture of your own target. White transmits; it fills the field."),
    ] = None,
    empty: Annotated[
        Path | None, typer.Option(help="A run of the empty beam, to measure the beam's ripple.")
    ] = None,
    no_empty: Annotated[
        bool,
        typer.Option(
            "--no-empty", help="The target is in place: measure only that, and ask nothing."
        ),
    ] = False,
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
    as_json: JsonFlag = False,
) -> None:
    """Fit the stand-off, the beam and the rest of the bench to a known target.

    At a terminal it asks for the empty beam, then for the target. Unattended, it takes the target
    to be in place.
    """
    from thzcam import Camera, InputError, load
    from thzcam.acquisition.bench import Bench
    from thzcam.cli.progress import progress_bar
    from thzcam.cli.report import print_json
    from thzcam.control import Control
    from thzcam.results.describing import record_of
    from thzcam.storage.nexus import kind_of
    from thzcam.workflows.calibrating import Outputs, check_measurable, measure_target
    from thzcam_calibration import calibrate

    if empty and no_empty:
        raise InputError("Give --empty or --no-empty, not both.")
    outputs = Outputs(output, figure, matrices, overwrite)
    empty_run = load(empty) if empty else None
    if len(sources) == 1 and kind_of(sources[0]) is None and not sources[0].endswith(".h5"):
        if guess_mm is not None:
            raise InputError("--guess-mm is for runs. A bench's guess is its standoff_mm.")
        count = 400 if count is None else count
        bench = Bench.load(sources[0], use_calibration=False)  # It may be stale, or yet to be made.
        with Camera.open(bench) as camera:
            outputs.check(camera.optics)
            check_measurable(camera, count, standoff_mm, target)
            if not (empty or no_empty):
                empty_run = _empty_beam_first(camera, output.parent, count)
            with progress_bar("Measuring the target") as report:
                runs = measure_target(
                    camera,
                    outputs.run_path(),
                    count=count,
                    standoffs_mm=standoff_mm or None,
                    target=target,
                    stop=Control(on_progress=report),
                )
        for run in runs if empty or empty_run is None else [empty_run, *runs]:
            typer.echo(f"Measured {run.path}", err=as_json)
    elif count is not None or standoff_mm:
        raise InputError("--count and --standoff-mm are for a bench. For runs, see --guess-mm.")
    else:
        runs = [load(source) for source in sources]
        outputs.check(runs[0].optics)
    with progress_bar("Fitting") as report:
        fit = calibrate(runs, target, empty=empty_run, guess_mm=guess_mm, on_progress=report)
    written = outputs.write(fit)  # First, so that a closed pipe costs no calibration.
    if fit.determined and not as_json:
        _print_table(fit)
    for path in written:
        typer.echo(f"Wrote {path}", err=as_json)
    if not fit.determined:
        raise InputError(f"{fit.warnings[0]} No calibration was written.")
    if as_json:
        print_json(record_of(output) | {"written": written})
        return
    for warning in fit.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    print(f"To use it, name {output.name} as calibration in the bench file's [optics].")


def _empty_beam_first(camera: "Camera", folder: Path, count: int) -> "Run | None":
    """Measure it if someone is there to put the target in afterwards, as a simulator is."""
    from thzcam.cli.progress import progress_bar
    from thzcam.control import Control
    from thzcam.workflows.calibrating import measure_empty_beam
    from thzcam_sim.devices import virtual_bench_of

    by_hand, run = virtual_bench_of(camera) is None, None
    if by_hand and not (sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    question = "Take everything out of the holder. Measure the empty beam now?"
    if not by_hand or typer.confirm(question, default=True):
        with progress_bar("Measuring the empty beam") as report:
            run = measure_empty_beam(camera, folder, count, Control(on_progress=report))
    if by_hand:
        typer.confirm("Put the target in the holder. Measure it now?", default=True, abort=True)
    return run


def _print_table(fit: "Fit") -> None:
    rows = fit.table()
    label_width, value_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for label, value, error in rows:
        print(f"{label:{label_width}}  {value:{value_width}}  {error}".rstrip())
