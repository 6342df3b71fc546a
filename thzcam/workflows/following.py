"""Reads run files again and again while another process fills them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thzcam.storage.nexus import open_entry
from thzcam.storage.run import Run
from thzcam.storage.run_file import FORMAT_VERSION, NOT_CHOSEN, PATHS, load, run_from


class Follower:
    """Like `load`, but it reads only the readings of a file that it was last asked for too."""

    def __init__(self) -> None:
        self._runs: dict[Path, Run] = {}

    def read(self, paths: Sequence[Path]) -> list[Run]:
        self._runs = {path: self._fresh(path) for path in paths}
        return list(self._runs.values())

    def _fresh(self, path: Path) -> Run:
        if (known := self._runs.get(path)) is None:
            return load(path)
        if known.complete:
            return known
        with open_entry(path, "run", FORMAT_VERSION) as entry:
            arrays = {name: entry[where][()] for name, where in PATHS.items() if name != "masks"}
            masks, chosen = known.masks, np.count_nonzero(arrays["batches"] != NOT_CHOSEN)
            if chosen > len(masks):
                masks = np.concatenate([masks, entry[PATHS["masks"]][len(masks) : chosen]])
        return run_from(arrays | {"masks": masks}, known.optics, known.info, path)
