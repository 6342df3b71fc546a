"""A file that is also held in memory, and is written anew if anything happens to it on disk."""

import errno
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from threading import Event, RLock, Thread

from thzcam.errors import StorageError
from thzcam.notes import Note
from thzcam.storage.files import free_name, write_whole
from thzcam.storage.run_lock import keep_editors_out, lock_identity, lock_name

_LOOK_INTERVAL_S = 1.0  # Also what a power cut can cost.
_CHUNK_BYTES = 2**22


class KeptFile:
    """Change `content` through `write`. The caller holds the lock on the name.

    Once a second the file is flushed, and compared with `content` in its `watched` bytes; on
    closing, in all of them. It is not mapped, as a map kills its process if the file is cut short.
    """

    def __init__(self, path: Path, watched: slice, report: Callable[[Note], None]) -> None:
        self._watched, self._report = watched, report
        self._lock, self._closing = RLock(), Event()
        self._failure: StorageError | None = None
        with ExitStack() as self._held:
            self._adopt(path)
            self.content = bytearray(self._place.stat().st_size)
            with self._place.open("rb") as reader:
                reader.readinto(self.content)
            self._held = self._held.pop_all()
        self._keeper = Thread(target=self._keep, name="run file keeper", daemon=True)
        self._keeper.start()

    def write(self, *pieces: tuple[int, bytes]) -> None:
        """Put the bytes of each piece at its offset, in this order."""
        with self._lock:
            for offset, data in pieces:
                self.content[offset : offset + len(data)] = data
            try:
                for offset, data in pieces:
                    self._file.seek(offset)
                    if self._failure or self._file.write(data) != len(data):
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
        self._file, self.path, self._place = file, path, path.absolute()

    def _keep(self) -> None:
        while not self._closing.wait(_LOOK_INTERVAL_S):
            try:
                self._look(self._watched)
            except StorageError as error:
                self._failure = error  # The next write tries again, and raises.

    def _look(self, part: slice) -> None:
        try:
            os.fsync(self._file.fileno())
            with self._lock:
                if mishap := self._mishap(part):
                    self._rescue(mishap)
        except OSError as error:
            with self._lock:
                self._rescue(f"could not be written ({error.strerror})")

    def _mishap(self, part: slice) -> str | None:
        ours = os.fstat(self._file.fileno())
        if not self._place.exists() and not self._follow_renaming(ours):
            return "was deleted or moved"
        if not os.path.samestat(ours, self._place.stat()):
            return "was replaced"
        if ours.st_size != len(self.content):
            return "was cut short or written over"
        self._file.seek(part.start)
        for start in range(part.start, part.stop, _CHUNK_BYTES):
            expected = self.content[start : min(start + _CHUNK_BYTES, part.stop)]
            if self._file.read(len(expected)) != expected:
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
                write_whole(place, memoryview(self.content))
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
