"""Writing and listing whole files, without ever losing one."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Annotated, BinaryIO
from uuid import uuid4
from zlib import crc32

from pydantic import AfterValidator

from thzcam.errors import StorageError
from thzcam.validation import valid


def _nameable(path: str | os.PathLike[str]) -> str | os.PathLike[str]:
    if "\0" in os.fspath(path):
        raise ValueError("A path cannot hold a NUL")
    return path


StrPath = Annotated[str | os.PathLike[str], AfterValidator(_nameable)]


def check_new(path: StrPath, overwrite: bool = False) -> Path:
    """Refuse, before any work is done, a place where `new_file` could not write."""
    path = Path(valid("path", path, StrPath))
    with reporting(f"write {path}"):
        if path.is_dir() or (os.path.lexists(path) and not overwrite):
            raise StorageError(f"{path} exists already and was left as it is. Choose another name.")
        if not path.parent.is_dir():
            raise StorageError(f"Cannot write {path}: there is no folder {path.parent}.")
    return path


@contextmanager
def new_file(path: StrPath, overwrite: bool = False) -> Iterator[BytesIO]:
    """Collect a file in memory. It then appears at `path` whole, or not at all."""
    path, content = check_new(path, overwrite), BytesIO()
    yield content
    write_whole(path, content.getbuffer(), overwrite)


def write_whole(path: Path, content: memoryview, overwrite: bool = False) -> None:
    """Make `content` appear at `path` whole, or not at all.

    Outside Linux a kill can leave a visible `.partial` file, which the next attempt removes.
    """
    attempts = f"thzcam-{crc32(os.fsencode(path.name)):08x}"
    partial = path.with_name(f"{attempts}-{uuid4().hex[:8]}.partial")
    with reporting(f"write {path}"):
        if not overwrite and _write_unnamed(path, content):
            return
        try:
            if not _write_unnamed(partial, content):
                with partial.open("xb") as file:
                    _write_to_disk(file, content)
            partial.replace(check_new(path, overwrite))
        finally:
            for left in path.parent.glob(f"{attempts}-*.partial"):
                left.unlink(missing_ok=True)


def _write_unnamed(path: Path, content: memoryview) -> bool:
    """Whether it could be written as a file that gets its name last: O_TMPFILE in open(2)."""
    if sys.platform == "linux":
        with suppress(OSError):
            handle = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
            with os.fdopen(handle, "wb") as file:
                _write_to_disk(file, content)
                # Naming a folder's handle makes Python call linkat, which follows the link.
                os.link(f"/proc/self/fd/{handle}", path, src_dir_fd=handle)
            return True
    return False


def _write_to_disk(file: BinaryIO, content: memoryview) -> None:
    file.write(content)
    file.flush()
    os.fsync(file.fileno())


def free_name(path: StrPath) -> Path:
    """`path`, or the first of `name-2`, `name-3`, ... that is not taken."""
    candidate = path = Path(path)
    number = 1
    while candidate.exists():
        candidate = path.with_stem(f"{path.stem}-{(number := number + 1)}")
    return candidate


def stamp_of(path: StrPath) -> tuple[int, int, int]:
    """It changes when the file is written to or replaced."""
    file = Path(path).stat()
    return file.st_ino, file.st_size, file.st_mtime_ns


def list_files(folder: StrPath, suffixes: Collection[str]) -> list[Path]:
    """The visible files of some kinds in a folder, in natural order: 2 before 10."""
    from natsort import natsorted, ns

    with reporting(f"read the folder {folder}"):
        files = [f for f in Path(folder).iterdir() if f.suffix.lower() in suffixes and f.is_file()]
    visible = (file for file in sorted(files) if not file.name.startswith("."))
    return natsorted(visible, key=lambda file: file.stem, alg=ns.IGNORECASE)


@contextmanager
def reporting(action: str) -> Iterator[None]:
    """Turn the system's refusal into an error that says what was being done."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise StorageError(f"Cannot {action}: {reason}.") from error
