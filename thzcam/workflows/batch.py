"""From run files to exported images: one, several solved together, or many on all cores."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from thzcam.errors import Error, InputError, StorageError, require_choice, require_whole
from thzcam.results.export.formats import FORMATS, check_export, export
from thzcam.results.result import Result
from thzcam.retrieval.methods import METHODS
from thzcam.storage.calibration import load_calibration
from thzcam.storage.files import StrPath, list_files, reporting
from thzcam.storage.nexus import kind_of
from thzcam.storage.run import Role, Run
from thzcam.storage.run_file import load

_RUN_SUFFIXES = [suffix for suffix, form in FORMATS.items() if form == "hdf5"]


@dataclass(frozen=True)
class Task:
    """The runs of one image, and the files that it goes to."""

    runs: tuple[Path, ...]
    outputs: tuple[Path, ...]
    overwrite: bool = False
    count: int | None = None  # Use only so many coding masks of each run.
    options: dict[str, Any] = field(default_factory=dict)  # For `reconstruct`.


@dataclass(frozen=True)
class Outcome:
    task: Task
    result: Result | None = None
    written: tuple[Path, ...] = ()
    error: str = ""  # Why there is no result.


def plan_tasks(
    sources: Sequence[StrPath],
    outputs: Sequence[StrPath] = (),
    *,
    formats: Sequence[str] = (),
    joint: bool = False,
    overwrite: bool = False,
    count: int | None = None,
    **options: Any,
) -> list[Task]:
    """The tasks for run files and folders of them.

    An output is a file, for which all runs are solved together, or a folder, which gets an image
    of each run in each of the `formats`. With no outputs, the images go beside their runs.
    """
    if count is not None:
        require_whole("count", count, at_least=1)
    options = _portable(options)
    runs, places = _find_runs(sources), [Path(output) for output in outputs]
    folders = [place for place in places if place.is_dir() or not place.suffix]
    files = [place for place in places if place not in folders]
    if files and formats and not folders:
        raise InputError(f"The name {files[0]} sets its format, so leave out --format.")
    if files and folders and len(runs) > 1 and not joint:
        raise InputError("Several runs go to one file only as one scene. Add --joint if they are.")
    endings = [_ending(form) for form in formats or ["png"]]

    tasks = []
    for group in [runs] if joint or files else [[run] for run in runs]:
        homes = folders if places else [group[0].parent]
        named = [home / f"{group[0].stem}{ending}" for home in homes for ending in endings]
        written = tuple(dict.fromkeys(path.absolute() for path in files + named))
        tasks.append(
            Task(tuple(run.absolute() for run in group), written, overwrite, count, options)
        )
    for name, uses in Counter(str(p).casefold() for task in tasks for p in task.outputs).items():
        if uses > 1:
            raise InputError(f"{uses} images would be written to {name}. Give each a folder.")
    for folder in folders:
        with reporting(f"make the folder {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
    return tasks


def run_task(task: Task, on_progress: Callable[[int, int], None] | None = None) -> Outcome:
    """Check the outputs, then reconstruct and export."""
    for output in task.outputs:
        check_export(output, task.overwrite)
    runs = [_first_masks(load(path), task.count) for path in task.runs]

    from thzcam.imaging.reconstruction import reconstruct  # A refusal should not wait for torch.

    result = reconstruct(runs, on_progress=on_progress, **task.options)
    written = (file for output in task.outputs for file in export(result, output, task.overwrite))
    return Outcome(task, result, tuple(written))


def run_batch(
    tasks: Sequence[Task], *, jobs: int | None = None, scheduler: str | None = None
) -> Iterator[Outcome]:
    """The outcome of each task, from `jobs` processes or a Dask cluster. None stops the rest."""
    from thzcam.workflows.parallel import parallel_map

    yield from parallel_map(_attempt, tasks, jobs=jobs, scheduler=scheduler)


def _attempt(task: Task) -> Outcome:
    try:
        return run_task(task)
    except Exception as error:  # Even a fault of ours must not cost the other images.
        return Outcome(task, error=str(error) if isinstance(error, Error) else repr(error))


def _portable(options: dict[str, Any]) -> dict[str, Any]:
    """Options that hold in a worker's folder too, with mistakes found once for all runs."""
    options = dict(options)
    if "method" in options:
        require_choice("method", options["method"], METHODS)
    if isinstance(options.get("calibration"), str | os.PathLike):
        options["calibration"] = load_calibration(options["calibration"])
    if options.get("prior") and Path(options["prior"]).is_file():
        options["prior"] = Path(options["prior"]).absolute()
    return options


def _find_runs(sources: Sequence[StrPath]) -> list[Path]:
    runs = []
    for source in map(Path, sources):
        if not source.is_dir():
            runs.append(source)
        elif found := [f for f in list_files(source, _RUN_SUFFIXES) if kind_of(f) in ("run", None)]:
            runs += found  # A damaged run stays in, to be reported.
        else:
            raise StorageError(f"The folder {source} holds no run files.")
    if not runs:
        raise InputError("Name at least one run file.")
    return list({run.resolve(): run for run in runs}.values())


def _ending(form: str) -> str:
    suffix = f".{form.lower().removeprefix('.')}"
    require_choice("format", suffix[1:], (known[1:] for known in FORMATS))
    return f".result{suffix}" if suffix in _RUN_SUFFIXES else suffix


def _first_masks(run: Run, count: int | None) -> Run:
    """The run up to its `count`-th coding mask, with the references that follow that one."""
    coding = np.flatnonzero(run.roles == Role.CODING)
    return run if count is None or count >= len(coding) else run[: coding[count]]
