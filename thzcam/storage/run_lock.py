"""Keeps other writers away from a run file. Readers are never kept out."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from thzcam.errors import StorageError


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Hold `path`.lock, which the system releases if this process is killed."""
    lock_path = Path(f"{path.resolve()}.lock")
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


def keep_editors_out(file: BinaryIO) -> None:
    """HDF5 takes this lock too: readers share it, and a program that would write cannot."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StorageError(
                f"Another program has {file.name} open for writing. Close it there first."
            ) from None
