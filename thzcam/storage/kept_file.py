"""A file that is also held in memory, and is written anew if anything happens to it on disk."""

import errno
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from threading import Event, RLock, Thread
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thzcam.errors import StorageError
from thzcam.notes import Note
from thzcam.storage.files import free_name, write_whole
from thzcam.storage.run_layout import Extent
from thzcam.storage.run_lock import keep_editors_out, lock_identity, lock_name

_LOOK_INTERVAL_S = 1.0  # Also what a power cut can cost.
_CHUNK_BYTES = 2**18  # Within the processor's cache.


if sys.platform == "win32":  # It has no pwrite, which saves a system call for each value.

    def _write_at(handle: int, data: memoryview, offset: int) -> int:
        os.lseek(handle, offset, os.SEEK_SET)
        return os.write(handle, data)
else:
    _write_at = os.pwrite


class KeptArray(NamedTuple):
    values: NDArray[Any]
    offset: int
    stride: int  # In bytes, from one place to the next.


class KeptFile:
    """Change `content` through `write`. The caller holds the lock on the name.

    Once a second the file is flushed, and compared with `content` in its `watched` bytes; on
    closing, in all of them. It is not mapped, as a map kills its process if the file is cut short.
    """

    def __init__(
        self, path: Path, content: memoryview, watched: slice, report: Callable[[Note], None]
    ) -> None:
        self.content, self._watched, self._report = content, watched, report
        self._lock, self._closing = RLock(), Event()
        self._failure: StorageError | None = None
        with ExitStack() as self._held:
            self._adopt(path)
            self._held = self._held.pop_all()
        self._keeper = Thread(target=self._keep, name="run file keeper", daemon=True)
        self._keeper.start()

    def array(self, extent: Extent) -> KeptArray:
        """Part of the content. One value counts as one place."""
        values = np.ndarray(extent.shape or 1, extent.dtype, self.content, extent.offset)
        return KeptArray(values, extent.offset, values.strides[0])

    def write(self, start: int, end: int, *changes: tuple[KeptArray, ArrayLike]) -> None:
        """Set these places of each array, in this order. Once it returns, a kill loses nothing."""
        with self._lock:
            for (array, offset, stride), values in changes:
                array[start:end] = values
                data = self.content[(first := offset + start * stride) : offset + end * stride]
                try:
                    if self._failure or _write_at(self._handle, data, first) != len(data):
                        raise OSError(errno.EIO, os.strerror(errno.EIO))
                except OSError as error:
                    self._rescue(f"could not be written ({error.strerror})")

    def close(self) -> None:
        self._closing.set()
        self._keeper.join()
        with self._held:
            self._look(slice(0, len(self.content)))

    def _adopt(self, path: Path) -> None:
        # An earlier file stays open and locked, so that nobody resumes what is left of it.
        self._held.enter_context(lock_identity(path))
        file = path.open("r+b", buffering=0)
        self._held.callback(_close_quietly, file)
        keep_editors_out(file, path)
        self._file, self._handle = file, file.fileno()
        self.path, self._place = path, path.absolute()

    def _keep(self) -> None:
        while not self._closing.wait(_LOOK_INTERVAL_S):
            try:
                self._look(self._watched)
            except StorageError as error:
                self._failure = error  # The next write tries again, and raises.

    def _look(self, part: slice) -> None:
        try:
            os.fsync(self._handle)
            with self._lock:
                if mishap := self._mishap(part):
                    self._rescue(mishap)
        except OSError as error:
            with self._lock:
                self._rescue(f"could not be written ({error.strerror})")

    def _mishap(self, part: slice) -> str | None:
        ours = os.fstat(self._handle)
        if not self._place.exists() and not self._follow_renaming(ours):
            return "was deleted or moved"
        if not os.path.samestat(ours, self._place.stat()):
            return "was replaced"
        if ours.st_size != len(self.content):
            return "was cut short or written over"
        self._file.seek(part.start)
        for start in range(part.start, part.stop, _CHUNK_BYTES):
            expected = self.content[start : min(start + _CHUNK_BYTES, part.stop)]
            if not self._file.read(len(expected)).startswith(expected):  # `==` is slow on a view.
                return "was written over"
        return None

    def _follow_renaming(self, ours: os.stat_result) -> bool:
        # NFS and FUSE hide a deleted file that is still open under a name with a dot.
        for found in self._place.parent.glob("[!.]*"):
            with suppress(OSError):
                if os.path.samestat(ours, found.lstat()):
                    lost, self.path, self._place = self.path, found, found
                    self._tell(lost, "was renamed")
                    return True
        return False

    def _rescue(self, mishap: str) -> None:
        """Write the whole file under a name that is free. What is there now is left alone."""
        name = f"{self._place.stem.partition('-rescued')[0]}-rescued{self._place.suffix}"
        folders = self._place.parent, Path.home(), Path(tempfile.gettempdir())
        vacant = [] if os.path.lexists(self._place) else [self._place]
        for place in vacant + [folder / name for folder in folders]:
            with suppress(OSError, StorageError):
                if place not in vacant:
                    self._held.enter_context(lock_name(place := free_name(place)))
                write_whole(place, self.content)
                lost = self.path
                self._adopt(place)
                self._tell(lost, mishap)
                self._failure = None
                return
        raise StorageError(
            f"{self.path} {mishap}, and no copy could be written in "
            f"{', '.join(map(str, folders))} either. Free some space."
        )

    def _tell(self, lost: Path, mishap: str) -> None:
        text = f"{lost} {mishap} during the run. All its readings are in {self.path}."
        self._report(Note(text, "file-rescued"))


def _close_quietly(file: FileIO) -> None:
    with suppress(OSError):  # A lost share fails here too, after its file has been rescued.
        file.close()
