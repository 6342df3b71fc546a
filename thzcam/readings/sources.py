"""Takes runs as users give them: one or several, each as itself or by its path."""

from collections.abc import Sequence
from os import PathLike

from thzcam.errors import InputError
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run
from thzcam.storage.run_file import load

Runs = Run | StrPath | Sequence[Run | StrPath]


def as_runs(runs: Runs) -> list[Run]:
    listed = list(runs) if isinstance(runs, list | tuple) else [runs]
    if not listed or not all(isinstance(run, Run | str | PathLike) for run in listed):
        raise InputError("This needs a run, the path of its file, or a list of them.")
    return [run if isinstance(run, Run) else load(run) for run in listed]  # type: ignore[arg-type]
