"""Makes a recording's next file while this one is filled, so that the masks hardly stand still."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from thzcam.acquisition.masks.planning import RunRequest
from thzcam.acquisition.masks.sources import MaskSource
from thzcam.acquisition.resuming import change_since
from thzcam.control import Control
from thzcam.errors import Error
from thzcam.optics.model import Optics
from thzcam.storage.files import stamp_of
from thzcam.storage.run import Run, Settings


class NewFile(NamedTuple):
    start: Run
    source: MaskSource
    content: memoryview
    stamp: object


class FileAhead:
    """The file for one run. It is removed if that run does not come, or the bench has changed."""

    def __init__(self, path: Path, request: RunRequest) -> None:
        self.path, self.request, self._control = path, request, Control()
        self._made: Future[NewFile] | None = None

    def begin(self, make: Callable[[Path, RunRequest, Control], NewFile]) -> None:
        pool = ThreadPoolExecutor(1, thread_name_prefix="next run file")
        self._made = pool.submit(make, self.path, self.request, self._control)
        pool.shutdown(wait=False)

    def claim(self, optics: Optics, settings: Settings) -> NewFile | None:
        """None if the run needs a new file after all."""
        if (file := self._untouched()) and change_since(file.start, optics, settings, True):
            self.discard()
            return None
        self._made = None
        return file

    def discard(self) -> None:
        self._control.stop()
        if self._untouched():
            with suppress(OSError):  # It holds no reading, so it does no harm.
                self.path.unlink()
        self._made = None

    def _untouched(self) -> NewFile | None:
        with suppress(Error, OSError):  # Making it anew will say what is wrong.
            if self._made and (file := self._made.result()).stamp == stamp_of(self.path):
                return file
        return None
