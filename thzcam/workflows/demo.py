"""A first image, from the simulator."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

from thzcam.acquisition.camera import Camera
from thzcam.control import OnProgress
from thzcam.imaging.reconstruction import reconstruct
from thzcam.results.result import Result
from thzcam.storage.files import StrPath
from thzcam.validation import checked

MASK_COUNT = 400


class Demo(NamedTuple):
    run_path: Path
    picture_path: Path
    result: Result


@checked()
def run_demo(folder: StrPath = ".", on_progress: OnProgress = None) -> Demo:
    """Acquire and reconstruct a stencil, into a run and a picture whose names are both free."""
    stems = ("demo" if number == 1 else f"demo-{number}" for number in count(1))
    pairs = ((Path(folder, f"{stem}.h5"), Path(folder, f"{stem}.png")) for stem in stems)
    run_path, picture_path = next(pair for pair in pairs if not any(map(Path.exists, pair)))
    with Camera.open("sim") as camera:
        run = camera.acquire(run_path, MASK_COUNT, sample="Simulated stencil")
    result = reconstruct(run, on_progress=on_progress)
    result.save(picture_path)
    return Demo(run_path, picture_path, result)
