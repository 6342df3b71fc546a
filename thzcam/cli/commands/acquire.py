"""`thzcam acquire`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thzcam.cli.app import app
from thzcam.cli.times import seconds_of
from thzcam.errors import InputError

if TYPE_CHECKING:
    from thzcam.storage.run import Run


@app.command()
def acquire(
    bench: Annotated[str, typer.Argument(help='A bench file, or "sim".')],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The new run file, or a time-lapse's folder.")
    ],
    count: Annotated[
        int | None, typer.Option(help="Coding masks; references come on top.", show_default="400")
    ] = None,
    masks: Annotated[
        str | None,
        typer.Option(
            help="bernoulli, smooth, hadamard, raster or adaptive.", show_default="bernoulli"
        ),
    ] = None,
    averages: Annotated[
        int | None, typer.Option(help="Readings for each mask, instead of the bench file's.")
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(help="Measure the noise, and choose those three for this time a run: 5min."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same masks.")] = 0,
    passes: Annotated[
        int, typer.Option(help="Replay the masks so many times. They are stored and sent once.")
    ] = 1,
    continuous: Annotated[
        bool, typer.Option("--continuous", help="Fill one numbered file after another, to Ctrl-C.")
    ] = False,
    repeat: Annotated[
        int | None, typer.Option(help="Take a time-lapse of so many frames, a file for each.")
    ] = None,
    every: Annotated[
        str | None, typer.Option(help="From one frame's start to the next: 30s, 5min or 1.5h.")
    ] = None,
    settle_ms: Annotated[
        float | None, typer.Option(help="The wait after each mask, instead of the instruments'.")
    ] = None,
    until_uncertainty: Annotated[
        float | None, typer.Option(help="Stop before --count once the image is this certain.")
    ] = None,
    sample: Annotated[str, typer.Option(help="The sample's name.")] = "",
    notes: Annotated[str, typer.Option(help="Anything else to keep with the run.")] = "",
    standoffs: Annotated[
        str | None, typer.Option(help="Move the stage, and take a run at each: 8,10.5,13 (mm).")
    ] = None,
    cancel_echo: Annotated[
        bool,
        typer.Option(
            "--cancel-echo", help="Move the stage, and take three runs a sixth of a wave apart."
        ),
    ] = False,
    phase: Annotated[
        bool,
        typer.Option("--phase", help="Move the stage, and take the two runs that plastic needs."),
    ] = False,
    image: Annotated[
        Path | None, typer.Option(help="Then solve the runs together, into this figure or file.")
    ] = None,
    refractive_index: Annotated[
        float | None, typer.Option(help="The sample's. It turns phase into thickness.")
    ] = None,
) -> None:
    """Measure a run, a scan over stand-offs or a time-lapse. Ctrl-C stops between two masks."""
    from thzcam.acquisition.bench import Bench
    from thzcam.acquisition.camera import Camera
    from thzcam.acquisition.masks.planning import DEFAULT_COUNT, RunRequest
    from thzcam.cli.acquiring import print_outcome, watching
    from thzcam.optics.standoffs import echo_standoffs_mm, phase_standoffs_mm
    from thzcam.results.export.formats import check_export
    from thzcam.storage.files import check_new
    from thzcam.validation import Count, valid
    from thzcam.workflows.check import advise
    from thzcam.workflows.continuous import acquire_continuously
    from thzcam.workflows.good_enough import uncertainty_of
    from thzcam.workflows.scan import scan
    from thzcam.workflows.time_lapse import time_lapse

    # All that can be refused is, before any instrument is touched.
    if (series := (standoffs is not None) + cancel_echo + phase + continuous) > 1:
        raise InputError("Give only one of --standoffs, --cancel-echo, --phase and --continuous.")
    if (repeats := repeat is not None or every is not None) and continuous:
        raise InputError("--continuous does not go with --repeat or --every.")
    valid("--repeat", repeat, Count | None)
    every_s = None if every is None else seconds_of("--every", every)
    if image is not None:
        check_export(image, overwrite=False)
        if continuous or repeats or image.resolve() == output.resolve():
            raise InputError(
                "--image needs a file of its own, and does not go with --continuous, --repeat "
                "or --every."
            )
    standoffs_mm = [] if standoffs is None else _numbers(standoffs)
    if not series and not repeats:
        check_new(output)
    seconds = None if time is None else seconds_of("--time", time)
    if seconds and (continuous or passes != 1 or (count, masks, averages) != (None,) * 3):
        raise InputError(
            "--time chooses the run, so it goes with none of --count, --masks, --averages, "
            "--passes and --continuous."
        )
    count, masks = (
        DEFAULT_COUNT if count is None else count,
        "bernoulli" if masks is None else masks,
    )
    options: dict[str, Any] = {"count": count, "masks": masks, "averages": averages}
    options |= {"seed": seed, "passes": passes}
    options |= {"sample": sample, "notes": notes, "refractive_index": refractive_index}
    options |= {"settle_ms": settle_ms, "until_uncertainty": until_uncertainty}
    options["judge"], stated = uncertainty_of, Bench.load(bench)
    RunRequest.of(options).source(stated.optics)

    with Camera.open(stated) as camera, watching(camera) as control:
        options["stop"] = control
        if seconds:
            print(f"{(advice := advise(camera, seconds, stop=control))}.", flush=True)
            options |= advice.options
        if cancel_echo or phase:
            standoffs_mm = (phase_standoffs_mm if phase else echo_standoffs_mm)(camera.optics)
        if continuous:
            options["replay"] = count if passes > 1 else None
            print_outcome(acquire_continuously(camera, output, count * passes, **options))
            return
        if repeats:
            options["standoffs_mm"] = standoffs_mm
            print_outcome(time_lapse(camera, output, repeat, every_s, **options))
            return
        if standoffs_mm:
            runs = scan(camera, output, standoffs_mm, **options)
        else:
            runs = [camera.acquire(output, **options)]
    print_outcome(runs)
    if image is not None:
        _image(runs, image, "complex" if phase else "auto", refractive_index)


def _image(runs: list["Run"], path: Path, scene: str, refractive_index: float | None) -> None:
    from thzcam.cli.progress import progress_bar
    from thzcam.cli.report import print_result
    from thzcam.workflows.batch import plan_tasks, run_task

    paths = [run.path for run in runs if run.path]
    (task,) = plan_tasks(paths, [path], scene=scene, refractive_index=refractive_index)
    with progress_bar("Reconstructing") as report:
        outcome = run_task(task, report)
    assert outcome.result is not None
    print_result(outcome.result, outcome.written)


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise InputError(
            f"--standoffs takes millimetres with commas between, as in 8,10.5,13, not {text!r}."
        ) from None
