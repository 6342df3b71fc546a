"""One run at each of several stand-offs."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from thzcam.acquisition.camera import Camera
from thzcam.acquisition.masks.planning import choose_source
from thzcam.control import Control
from thzcam.errors import InputError, StoppedError
from thzcam.optics.standoffs import cancel_echo
from thzcam.storage.files import StrPath, check_new
from thzcam.storage.run import Role, Run

_MASK_OPTIONS = ("masks", "count", "seed", "until_uncertainty")


def scan_paths(path: StrPath, count: int) -> list[Path]:
    """`run.h5` gives `run-1.h5`, `run-2.h5`, ..., with leading zeros so that they sort."""
    path = Path(path)
    numbers = (str(number + 1).zfill(len(str(count))) for number in range(count))
    return [path.parent / f"{path.stem}-{number}{path.suffix}" for number in numbers]


def scan(
    camera: Camera, path: StrPath, standoffs_mm: Iterable[float], **acquire_options: Any
) -> list[Run]:
    """Move to each stand-off and acquire there, with the options of `Camera.acquire`.

    Stand-offs λ/6 apart get the same masks, so that they can be averaged; others get a seed each.
    After a whole scan the stage goes back. After a stop it stays, ready for a resume.
    """
    standoffs_mm = list(standoffs_mm)
    if not standoffs_mm:
        raise InputError("A scan needs at least one stand-off.")
    positioner = camera.positioner
    options: dict[str, Any] = {"series": str(uuid4())} | acquire_options
    positions_mm = [positioner.position_for(standoff_mm) for standoff_mm in standoffs_mm]
    paths = [check_new(numbered) for numbered in scan_paths(path, len(standoffs_mm))]
    choose_source(positioner.optics, **{k: v for k, v in options.items() if k in _MASK_OPTIONS})
    camera.settle_s(options.get("settle_ms"))
    start_mm, stop = positioner.position_mm(), Control(options.get("stop"))

    runs: list[Run] = []
    for index, (position_mm, numbered) in enumerate(zip(positions_mm, paths, strict=True)):
        try:
            positioner.move_to(position_mm, stop)
        except StoppedError:
            return runs
        runs.append(run := camera.acquire(numbered, series_index=index, **options))
        if not run.complete:
            return runs
        if cancel_echo(standoffs_mm, positioner.optics.wavelength_mm):
            coding = run.masks[run.roles == Role.CODING]
            options |= {"masks": coding, "count": None, "until_uncertainty": None}
        else:
            options["seed"] = options.get("seed", 0) + 1
    if start_mm is not None and not stop.stopped and positioner.reaches(start_mm):
        with suppress(StoppedError):
            positioner.move_to(start_mm, stop)
    return runs
