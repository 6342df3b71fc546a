"""Keeps other writers away from a run file. Readers are never kept out."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from io import FileIO
from pathlib import Path

from filelock import FileLock, Timeout

from thzcam.errors import StorageError
from thzcam.storage.files import reporting


def lock_name(path: Path) -> AbstractContextManager[None]:
    """Hold `path`.lock, which other computers see too."""
    return _holding(Path(f"{path.resolve()}.lock"), path)


def lock_identity(path: Path) -> AbstractContextManager[None]:
    """Hold the file under whatever name it is given. Windows renames no file that is open."""
    if sys.platform == "win32":
        return nullcontext()
    file = path.stat()
    name = f"thzcam-{os.getuid()}-{file.st_dev}-{file.st_ino}.lock"
    return _holding(Path(tempfile.gettempdir(), name), path)


def check_no_writer(path: Path) -> None:
    with reporting(f"write to {path}"), lock_name(path), lock_identity(path):
        pass


def keep_editors_out(file: FileIO, path: Path) -> None:
    """HDF5 takes this lock too: readers share it, and a program that would write cannot."""
    if sys.platform == "win32":
        return
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StorageError(
            f"Another program has {path} open for writing. Close it there first."
        ) from None
    except OSError:  # This file system has no such locks, so HDF5 takes none either.
        return
    try:  # On an SMB share the lock is mandatory (flock(2)): it would bar readers, and us.
        with path.open("rb") as reader:
            first = reader.read(1)
        file.seek(0)
        file.write(first)
    except OSError:
        fcntl.flock(file, fcntl.LOCK_UN)


@contextmanager
def _holding(lock_path: Path, path: Path) -> Iterator[None]:
    """The system releases the lock if this process is killed."""
    with reporting(f"write to {path}"):
        lock_path.parent.stat()  # Or the lock would make a misspelt folder.
        try:
            held = FileLock(lock_path).acquire(blocking=False)
        except Timeout:
            raise StorageError(
                f"Another acquisition is writing {path}. Let it finish, or stop it first."
            ) from None
    with held:
        try:
            yield
        finally:
            # Safe only while it is held: filelock takes no lock on a file that has been removed.
            # Windows refuses, and there filelock removes the file itself.
            with suppress(OSError):
                lock_path.unlink()
