"""Reads run files again and again while another process fills them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.storage.files import reporting
from thzcam.storage.nexus import open_entry
from thzcam.storage.run import Run
from thzcam.storage.run_file import FORMAT_VERSION, NOT_CHOSEN, PATHS, load, run_from


class Follower:
    """Like `load`, but quick for a file that it was also asked for last time."""

    def __init__(self) -> None:
        self._files: dict[Path, _Followed] = {}

    def read(self, paths: Sequence[Path]) -> list[Run]:
        self._files = {path: self._files.get(path) or _Followed(path) for path in paths}
        return [file.read() for file in self._files.values()]


class _Followed:
    """Reads the datasets where they lie in the file, as the writer writes them."""

    def __init__(self, path: Path) -> None:
        self._path, self._run = path, load(path)
        with open_entry(path, "run", FORMAT_VERSION) as entry:
            datasets = {name: entry[where] for name, where in PATHS.items()}
            self._places = {n: (d.id.get_offset(), d.dtype, d.shape) for n, d in datasets.items()}

    def read(self) -> Run:
        run = self._run
        repacked = any(offset is None for offset, _, _ in self._places.values())
        if not (run.complete or repacked):  # No writer takes either.
            arrays = {name: self._dataset(name) for name in PATHS if name != "masks"}
            more = np.count_nonzero(arrays["batches"] != NOT_CHOSEN) > len(run)
            arrays["masks"] = self._dataset("masks") if more else run.masks
            self._run = run_from(arrays, run.optics, run.info, self._path)
        return self._run

    def _dataset(self, name: str) -> NDArray[Any]:
        offset, dtype, shape = self._places[name]
        with reporting(f"read {self._path}"):
            return np.fromfile(self._path, dtype, int(np.prod(shape)), offset=offset).reshape(shape)
