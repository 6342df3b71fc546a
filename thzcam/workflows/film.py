"""`reconstruct_series`: from a recording or a time-lapse to its frames."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from thzcam.control import Control, OnProgress, Stop
from thzcam.errors import InputError
from thzcam.imaging.request import Request
from thzcam.imaging.series.joining import solve_series
from thzcam.imaging.series.reel import Piece, Reel, Source
from thzcam.imaging.series.solving import Solved
from thzcam.readings.sources import Runs
from thzcam.results.series.series import Series
from thzcam.storage.calibration import Calibration, as_calibration
from thzcam.storage.files import StrPath
from thzcam.storage.run import Run
from thzcam.storage.run_file import read_header
from thzcam.validation import Count, checked
from thzcam.workflows.catalogue import list_runs
from thzcam.workflows.parallel import parallel_map, prior_for_workers

_FEW_PIECES = 3  # Up to so many are done before other processes have loaded PyTorch.


@checked("runs", "calibration", "on_progress", "stop")
def reconstruct_series(
    runs: Runs,
    every: Count | None = None,
    *,
    prior: StrPath | None = None,
    calibration: Calibration | StrPath | None = None,
    seed: int = 0,
    device: str = "auto",
    scene: str = "auto",
    correct: bool = True,
    standoff_mm: float | None = None,
    refractive_index: float | None = None,
    jobs: Count | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress = None,
    stop: Stop = None,
) -> Series:
    """The frames of a scene that moves or changes, solved together.

    `runs` are runs, their files, or the folder of one series. Each run of a time-lapse is a frame.
    With `every`, frame k is the scene in the middle of the k-th so many readings; a single run or a
    continuous recording gets a fitting number by itself. The other options are `reconstruct`'s,
    and `jobs` and `scheduler` those of a batch.
    """
    request = Request(
        prior=prior_for_workers(prior),
        calibration=as_calibration(calibration),
        seed=seed,
        device=device,
        scene=scene,
        correct=correct,
        standoff_mm=standoff_mm,
        refractive_index=refractive_index,
    )
    control = Control(stop, on_progress)

    def spread(solve: Callable[[Piece], Solved], pieces: list[Piece]) -> Iterable[Solved]:
        if scheduler is None and (jobs == 1 or (jobs is None and len(pieces) <= _FEW_PIECES)):
            return map(solve, pieces)
        return parallel_map(solve, pieces, jobs=jobs, scheduler=scheduler, stop=control)

    with control.in_force():
        groups, continuous = _frames_of(runs)
        return solve_series(Reel.of(groups, every, continuous), request, spread)


def film_name(source: Path) -> Path:
    """Of the MP4 beside a run or a folder."""
    source = source.resolve()
    return source.parent / f"{source.name if source.is_dir() else source.stem}.mp4"


def _frames_of(runs: Runs) -> tuple[Sequence[Sequence[Source]], bool]:
    """The runs of each frame, and whether they are rather one continuous recording."""
    given: list[Any] = list(runs) if isinstance(runs, list | tuple) else [runs]
    if not given or not all(isinstance(run, Run | str | PathLike) for run in given):
        raise InputError("This needs a run, the path of its file or folder, or a list of runs.")
    sources: list[Source] = []
    for each in given:
        sources += _in_folder(Path(each)) if _is_folder(each) else [each]
    frames: dict[object, list[Source]] = {}
    kinds = set()
    for number, source in enumerate(sources):
        info = source.info if isinstance(source, Run) else read_header(source).info
        kinds.add(kind := info.series_plan and info.series_plan.kind)
        key: object = number
        if kind == "time-lapse":
            key = info.series, info.frame
        elif kind == "scan":
            key = info.series
        frames.setdefault(key, []).append(source)
    return list(frames.values()), len(sources) == 1 or kinds == {"recording"}


def _is_folder(source: Source) -> bool:
    return not isinstance(source, Run) and Path(source).is_dir()


def _in_folder(folder: Path) -> list[Path]:
    """Its one time-lapse or recording, or else all its runs and scans by their names."""
    from natsort import natsorted

    listings = natsorted(list_runs(folder), key=lambda listing: listing.paths[0].stem)
    if not listings:
        raise InputError(f"There are no runs in {folder}.")
    if len(listings) > 1 and any(each.kind in ("time-lapse", "recording") for each in listings):
        names = ", ".join(each.paths[0].name for each in listings[:3])
        raise InputError(
            f"{folder} holds {len(listings)} separate measurements, such as {names}. Name the "
            "files of the one that you want."
        )
    return [path for listing in listings for path in listing.paths]
