"""Reads run files again and again while another process fills them."""

from collections.abc import Sequence
from pathlib import Path

from thzcam.storage.run import Run
from thzcam.storage.run_file import load, reload


class Follower:
    """Like `load`, but quick for a file that it was also asked for last time."""

    def __init__(self) -> None:
        self._runs: dict[Path, Run] = {}

    def read(self, paths: Sequence[Path]) -> list[Run]:
        self._runs = {p: reload(self._runs[p]) if p in self._runs else load(p) for p in paths}
        return list(self._runs.values())
