"""Runs a study, keeping each trial as it ends so that an interruption loses none."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from operator import methodcaller
from pathlib import Path

import joblib

from thzcam.control import Control, OnProgress, Stop
from thzcam.errors import require_choice
from thzcam.storage.files import StrPath, check_new, new_file, reporting
from thzcam.studies import diffraction, gaussian, masks, spectral_example, spectral_noise
from thzcam.studies.pictures import unseen_pictures
from thzcam.studies.study import Row, StudyTrial
from thzcam.validation import Count, checked
from thzcam.workflows.parallel import parallel_map

STUDIES = {
    "gaussian": gaussian.QUALITY,
    "starts": gaussian.STARTS,
    "masks": masks.STUDY,
    "standoff": diffraction.STUDY,
    "spectral-example": spectral_example.STUDY,
    "thresholds": spectral_noise.THRESHOLDS,
    "similarity": spectral_noise.SIMILARITY,
}


@checked()
def run_study(
    name: str,
    folder: StrPath = ".",
    *,
    quick: bool = False,
    mnist: StrPath | None = None,
    jobs: Count | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = None,
    stop: Stop = None,
) -> list[Path]:
    """Write a study's table and figures into `folder`, and return their paths.

    Until it ends, the subfolder NAME-unfinished keeps its trials, which are not run again. Without
    the file `mnist`, the studies of images use only the phantoms. A stop raises `StoppedError`.
    """
    require_choice("study", name, STUDIES)
    study, stem = STUDIES[name], f"{name}-quick" if quick else name
    trials = study.trials(quick, unseen_pictures(mnist) if study.uses_pictures else {})
    kept = Path(folder, f"{stem}-unfinished")
    with reporting(f"create the folder {folder}"):
        kept.parent.mkdir(parents=True, exist_ok=True)
    endings = [".csv", *(f"{ending}.png" for ending in study.figures)]
    paths = [check_new(Path(folder, stem + ending), overwrite) for ending in endings]
    with reporting(f"create the folder {kept}"):
        kept.mkdir(exist_ok=True)

    places = [kept / f"{joblib.hash((version('thzcam'), trial))}.json" for trial in trials]
    outcomes = {place: rows for place in places if (rows := _stored(place))}
    due = {p: trial for p, trial in zip(places, trials, strict=True) if p not in outcomes}
    control = Control(stop, on_progress)
    control.report(len(outcomes), len(trials))
    run: Callable[[StudyTrial], list[Row]] = methodcaller("run")
    fresh = parallel_map(run, due.values(), jobs=jobs, scheduler=scheduler, stop=stop)
    for place, rows in zip(due, fresh, strict=True):
        with new_file(place, overwrite=True) as file:
            file.write(json.dumps(rows).encode())
        outcomes[place] = rows
        control.report(len(outcomes), len(trials))

    table = [row for place in places for row in outcomes[place]]
    contents = [_csv(table)]
    for draw in study.figures.values():
        control.checkpoint()
        draw(table).savefig(picture := io.BytesIO(), format="png", dpi=100)
        contents.append(picture.getvalue())
    for path, content in zip(paths, contents, strict=True):
        with new_file(path, overwrite) as file:
            file.write(content)
    _discard(places, kept)
    return paths


def _stored(place: Path) -> list[Row]:
    """The rows of a trial that has ended. One that cannot be read is simply run again."""
    try:
        return list(json.loads(place.read_bytes()))
    except (OSError, ValueError):
        return []


def _discard(places: list[Path], folder: Path) -> None:
    with suppress(OSError):  # The folder stays if it holds anything else.
        for place in places:
            place.unlink()
        folder.rmdir()


def _csv(table: Sequence[Row]) -> bytes:
    columns = [name for name, value in table[0].items() if not isinstance(value, list)]
    writer = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue().encode()
