"""From run files to exported images: one, several solved together, or many on all cores."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import InstanceOf

from thzcam.control import Control, OnProgress, Stop
from thzcam.errors import Error, InputError, StoppedError, StorageError, require_choice
from thzcam.results.export.formats import FORMATS, check_export, complete_export, export, files_of
from thzcam.results.result import Result
from thzcam.results.result_file import load_result
from thzcam.retrieval.methods import DEFAULT_METHOD, METHODS
from thzcam.storage.calibration import as_calibration
from thzcam.storage.files import StrPath, list_files, reporting
from thzcam.storage.nexus import kind_of
from thzcam.storage.run import Role, Run
from thzcam.storage.run_file import load, read_header
from thzcam.validation import Count, checked, valid
from thzcam.workflows.parallel import parallel_map, prior_for_workers

_RUN_SUFFIXES = [suffix for suffix, form in FORMATS.items() if form == "hdf5"]


@dataclass(frozen=True)
class Task:
    """The runs of one image, and the files that it goes to."""

    runs: tuple[Path, ...]
    outputs: tuple[Path, ...]
    overwrite: bool = False
    count: int | None = None  # Use only so many coding masks of each run.
    options: dict[str, Any] = field(default_factory=dict)  # For `reconstruct`.
    resumable: bool = False  # The outputs are named after the run, so those that exist are its own.


@dataclass(frozen=True)
class Outcome:
    task: Task
    result: Result | None = None
    written: tuple[Path, ...] = ()
    error: str = ""  # Why there is no result.
    kept: tuple[Path, ...] = ()  # Outputs that existed already. If all did, there is no result.

    @property
    def failed(self) -> bool:
        return self.result is None and not self.kept


@checked("options")
def plan_tasks(
    sources: Sequence[StrPath],
    outputs: Sequence[StrPath] = (),
    *,
    formats: Sequence[str] = (),
    joint: bool = False,
    overwrite: bool = False,
    count: Count | None = None,
    **options: Any,
) -> list[Task]:
    """The tasks for run files and folders of them.

    An output is a file, for which all runs are solved together, or a folder, which gets an image
    of each run in each of the `formats`. With no outputs, the images go beside their runs.
    """
    options = _portable(options)
    runs, places = _find_runs(sources), [Path(output) for output in outputs]
    folders = [place for place in places if place.is_dir() or not place.suffix]
    files = [place for place in places if place not in folders]
    if files and formats and not folders:
        raise InputError(f"The name {files[0]} sets its format, so leave out --format.")
    if files and folders and len(runs) > 1 and not joint:
        raise InputError("Several runs go to one file only as one scene. Add --joint if they are.")
    if files and len(runs) > 1 and not joint and _is_time_lapse(runs):
        raise InputError(
            "These runs are the frames of one recording, which one image would blend. Use thzcam "
            "film, or a folder for an image of each. Add --joint if the scene stood still."
        )
    endings = [_ending(form) for form in formats or ["png"]]

    tasks = []
    for group in [runs] if joint or files else [[run] for run in runs]:
        homes = folders if places else [group[0].parent]
        named = [home / f"{group[0].stem}{ending}" for home in homes for ending in endings]
        written = tuple(dict.fromkeys(path.absolute() for path in files + named))
        paths = tuple(run.absolute() for run in group)
        tasks.append(Task(paths, written, overwrite, count, options, not (files or joint)))
    for name, uses in Counter(str(p).casefold() for task in tasks for p in task.outputs).items():
        if uses > 1:
            raise InputError(f"{uses} images would be written to {name}. Give each a folder.")
    for folder in folders:
        with reporting(f"make the folder {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
    return tasks


@checked()
def run_task(
    task: InstanceOf[Task], on_progress: OnProgress = None, *, stop: Stop = None
) -> Outcome:
    """Check the outputs, then reconstruct and export. A stop raises `StoppedError`."""
    kept = _kept(task)
    resumes = task.resumable and not task.overwrite and kept != task.outputs
    for output in task.outputs:
        if not (resumes and any(file.exists() for file in files_of(output).values())):
            check_export(output, task.overwrite)
    control, written = Control(stop, on_progress), list[Path]()
    runs = [_first_masks(load(path), task.count) for path in task.runs]
    control.checkpoint()

    from thzcam.imaging.reconstruction import reconstruct  # A refusal should not wait for torch.

    result = reconstruct(runs, stop=control, **task.options)
    for output in (output for output in task.outputs if output not in kept):
        control.checkpoint()
        written += (
            complete_export(result, output) if resumes else export(result, output, task.overwrite)
        )
    return Outcome(task, result, tuple(written), kept=kept)


@checked()
def run_batch(
    tasks: Sequence[InstanceOf[Task]],
    *,
    jobs: Count | None = None,
    scheduler: str | None = None,
    stop: Stop = None,
) -> Iterator[Outcome]:
    """The outcome of each task, from `jobs` processes or a Dask cluster. None stops the rest.

    A stop ends the outcomes early. Run again, a batch makes the outputs that are lacking.
    """
    kept = [_kept(task) for task in tasks]
    due = [task for task, whole in zip(tasks, kept, strict=True) if whole != task.outputs]
    fresh = parallel_map(_attempt, due, jobs=jobs, scheduler=scheduler, stop=stop, if_fatal=_fatal)
    control = Control(stop)
    with suppress(StoppedError):
        for done, (task, whole) in enumerate(zip(tasks, kept, strict=True), 1):
            outcome = _existing(task) if whole == task.outputs else next(fresh)
            control.report(done, len(tasks))
            yield outcome


def result_in(path: StrPath) -> Result:
    """The result that a file holds, or a run's by the default settings."""
    if kind_of(path) != "run":
        return load_result(path)

    from thzcam.imaging.reconstruction import reconstruct

    return reconstruct(path)


def _kept(task: Task) -> tuple[Path, ...]:
    """The outputs that an earlier batch made whole."""
    if task.overwrite or not task.resumable:
        return ()
    maps = ["image"] + ["uncertainty"] * (task.options.get("method") in (None, DEFAULT_METHOD))
    return tuple(o for o in task.outputs if all(files_of(o).get(m, o).is_file() for m in maps))


def _attempt(task: Task) -> Outcome:
    try:
        return run_task(task)
    except Exception as error:  # Even a fault of ours must not cost the other images.
        return Outcome(task, error=str(error) if isinstance(error, Error) else repr(error))


def _existing(task: Task) -> Outcome:
    return Outcome(task, error=f"The images of {task.runs[0]} exist already.", kept=task.outputs)


def _fatal(task: Task) -> Outcome:
    return Outcome(task, error="Its process died: the file is damaged, or memory ran out.")


def _portable(options: dict[str, Any]) -> dict[str, Any]:
    """Options that hold in a worker's folder too, with mistakes found once for all runs."""
    options = dict(options)
    if "method" in options:
        require_choice("method", options["method"], METHODS)
    if "calibration" in options:
        options["calibration"] = as_calibration(options["calibration"])
    if isinstance(reference := options.get("reference"), str | PathLike):
        options["reference"] = read_header(reference).path.absolute()
    if "prior" in options:
        options["prior"] = prior_for_workers(valid("prior", options["prior"], StrPath | None))
    return options


def _find_runs(sources: Sequence[StrPath]) -> list[Path]:
    runs = []
    for source in map(Path, sources):
        if not source.is_dir():
            runs.append(source)
        elif found := [f for f in list_files(source, _RUN_SUFFIXES) if kind_of(f) in ("run", None)]:
            runs += found  # A damaged file stays in, to be reported.
        else:
            raise StorageError(f"The folder {source} holds no run files.")
    if not runs:
        raise InputError("Name at least one run file.")
    return list({run.resolve(): run for run in runs}.values())


def _is_time_lapse(runs: list[Path]) -> bool:
    """The runs of a scan share a series too. In format 1, only their stand-offs tell it apart."""
    places = Counter(
        (header.info.series, header.optics.standoff_mm)
        for header in map(read_header, runs)
        if header.info.series and getattr(header.info.series_plan, "kind", "") != "scan"
    )
    return any(count > 1 for count in places.values())


def _ending(form: str) -> str:
    suffix = f".{form.lower().removeprefix('.')}"
    require_choice("format", suffix[1:], (known[1:] for known in FORMATS))
    return f".result{suffix}" if suffix in _RUN_SUFFIXES else suffix


def _first_masks(run: Run, count: int | None) -> Run:
    """The run up to its `count`-th coding mask, with the references that follow that one."""
    coding = np.flatnonzero(run.roles == Role.CODING)
    return run if count is None or count >= len(coding) else run[: coding[count]]
