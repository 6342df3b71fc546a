"""`thzcam film`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thzcam.cli.app import app
from thzcam.cli.imaging_options import (
    CalibrationOption,
    DeviceOption,
    PriorOption,
    RefractiveIndexOption,
    SceneOption,
    SchedulerOption,
    StandoffOption,
)
from thzcam.cli.report import JsonFlag, names_of, print_facts, print_json

_SOURCE = "The folder or the files of a time-lapse or a recording, one run, or a series (.h5)."
_OUTPUT = "A .mp4, .gif, .tiff or .h5 file. May be repeated. By default, an MP4 beside the runs."


@app.command()
def film(
    runs: Annotated[list[Path], Argument(help=_SOURCE)],
    output: Annotated[list[Path] | None, Option("--output", "-o", help=_OUTPUT)] = None,
    every: Annotated[int | None, Option(help="A frame for so many readings.")] = None,
    fps: Annotated[float | None, Option(help="How fast the film plays.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier files.")] = False,
    prior: PriorOption = None,
    calibration: CalibrationOption = None,
    scene: SceneOption = "auto",
    refractive_index: RefractiveIndexOption = None,
    standoff_mm: StandoffOption = None,
    correct: Annotated[bool, Option(help="Correct the readings and judge the frames.")] = True,
    seed: int = 0,
    device: DeviceOption = "auto",
    jobs: Annotated[int | None, Option(help="Processes; by default all cores.")] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Make the film of a sample that moves or changes.

    The frames are solved together: motion is followed, and what stays still is shared.
    """
    from thzcam.cli.progress import progress_bar
    from thzcam.results.series.series import Rate, check_series_export, load_series
    from thzcam.storage.nexus import kind_of
    from thzcam.validation import valid
    from thzcam.workflows.film import film_name, reconstruct_series

    outputs = list(dict.fromkeys(output or [film_name(runs[0])]))
    valid("--fps", fps, Rate | None)
    for path in outputs:
        check_series_export(path, overwrite)
    if len(runs) == 1 and kind_of(runs[0]) == "series":
        series = load_series(runs[0])
    else:
        with progress_bar("Solving frames") as report:
            series = reconstruct_series(
                runs,
                every,
                prior=prior,
                calibration=calibration,
                scene=scene,
                refractive_index=refractive_index,
                standoff_mm=standoff_mm,
                correct=correct,
                seed=seed,
                device=device,
                jobs=jobs,
                scheduler=scheduler,
                on_progress=report,
            )
    for path in outputs:
        series.save(path, overwrite, fps=fps)
    if as_json:
        return print_json({"written": outputs, "series": series.facts()})
    return print_facts(
        [
            ("Series", series.summary()),
            *(("Corrected", correction) for correction in series.corrections),
            *(("Warning", warning) for warning in series.warnings),
            ("Wrote", names_of(outputs)),
        ]
    )
