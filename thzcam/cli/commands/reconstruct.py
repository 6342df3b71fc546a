"""`thzcam reconstruct`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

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
from thzcam.cli.report import JsonFlag, names_of, print_facts, print_json, print_result
from thzcam.errors import InputError
from thzcam.retrieval.methods import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    from thzcam.workflows.batch import Outcome, Task

_OUTPUT = (
    "A .png, .pdf, .svg, .npy, .tiff, .csv, .mat or .h5 file, or a folder for an image of each "
    "run. May be repeated. By default, a PNG beside each run."
)


@app.command()
def reconstruct(
    runs: Annotated[list[Path], Argument(help="Run files, or folders of them.")],
    output: Annotated[list[Path] | None, Option("--output", "-o", help=_OUTPUT)] = None,
    formats: Annotated[
        list[str] | None, Option("--format", help="What goes into a folder. May be repeated.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier images.")] = False,
    joint: Annotated[bool, Option("--joint", help="Solve the runs as one scene.")] = False,
    count: Annotated[int | None, Option(help="Use only the first so many coding masks.")] = None,
    method: Annotated[str, Option(help=", ".join(METHODS))] = DEFAULT_METHOD,
    prior: PriorOption = None,
    calibration: CalibrationOption = None,
    reference: Annotated[
        Path | None, Option(metavar="RUN", help="A run of the empty beam, which sets the gain.")
    ] = None,
    open_area: Annotated[
        tuple[float, float, float, float] | None,
        Option(metavar="Y X Y X", help="Or the corners, in mm, of a box that is open."),
    ] = None,
    scene: SceneOption = "auto",
    refractive_index: RefractiveIndexOption = None,
    standoff_mm: StandoffOption = None,
    correct: Annotated[bool, Option(help="Correct the readings and judge the image.")] = True,
    seed: int = 0,
    device: DeviceOption = "auto",
    jobs: Annotated[int | None, Option(help="Processes for a batch; by default all cores.")] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Recover the image of a run, or of many.

    Several runs that go to one file are solved together, as one scene. Otherwise each run gets
    its own image, and one that fails does not stop the others. Run again, a batch makes what is
    lacking.
    """
    from thzcam.cli.progress import progress_bar
    from thzcam.results.measuring.regions import Box
    from thzcam.workflows.batch import plan_tasks, run_task

    if reference and open_area:
        raise InputError("Give only one of --reference and --open-area.")
    tasks = plan_tasks(
        runs,
        output or (),
        formats=formats or (),
        joint=joint,
        overwrite=overwrite,
        count=count,
        method=method,
        prior=prior,
        calibration=calibration,
        reference=Box(open_area[:2], open_area[2:]) if open_area else reference,
        scene=scene,
        refractive_index=refractive_index,
        standoff_mm=standoff_mm,
        correct=correct,
        seed=seed,
        device=device,
    )
    if len(tasks) > 1 or scheduler:
        raise Exit(_run_all(tasks, jobs, scheduler, as_json))
    with progress_bar("Reconstructing") as report:
        outcome = run_task(tasks[0], report)
    if as_json:
        return print_json([_record(outcome)])
    if len(tasks[0].runs) > 1:
        print(f"Solved {len(tasks[0].runs)} runs together, as one scene.")
    return _print_made(outcome)


def _run_all(tasks: list["Task"], jobs: int | None, scheduler: str | None, as_json: bool) -> int:
    """Print each outcome as it comes, and return the exit status."""
    from thzcam.cli.progress import progress_bar
    from thzcam.workflows.batch import run_batch

    records = []
    with progress_bar("Reconstructing") as report:
        report(0, len(tasks))
        for outcome in run_batch(tasks, jobs=jobs, scheduler=scheduler):
            records.append(_record(outcome))
            if outcome.failed:
                print(f"Error in {names_of(outcome.task.runs)}: {outcome.error}\n", file=sys.stderr)
            elif not as_json:
                print(names_of(outcome.task.runs))
                _print_made(outcome)
                print()
            report(len(records), len(tasks))
    failed = [record for record in records if record["error"]]
    made = [record["result"] for record in records if record["result"]]
    if as_json:
        print_json(records)
    else:
        existed = len(tasks) - len(made) - len(failed)
        print(
            f"{len(made)} of {len(tasks)} images made, "
            f"{sum(bool(result['warnings']) for result in made)} with warnings."
            + f" {existed} existed already; --overwrite makes them anew."
            * bool(existed)
        )
    if failed:
        print(f"Failed: {names_of(r for each in failed for r in each['runs'])}", file=sys.stderr)
    return int(bool(failed))


def _print_made(outcome: "Outcome") -> None:
    if outcome.result is not None:
        print_result(outcome.result, outcome.written)
    if outcome.kept:
        print_facts([("Existed", names_of(outcome.kept))])


def _record(outcome: "Outcome") -> dict[str, Any]:
    return {
        "runs": outcome.task.runs,
        "written": outcome.written,
        "kept": outcome.kept,
        "error": outcome.error if outcome.failed else None,
        "result": outcome.result and outcome.result.facts(),
    }
