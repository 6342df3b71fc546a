"""Reading and writing whole files, without ever losing one."""

import locale
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from uuid import uuid4

from thzcam.errors import StorageError

StrPath = str | os.PathLike[str]

# A file of numbers has too few letters to choose among all encodings: "µV" would pass for Chinese.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", locale.getencoding(), "cp1252", "latin_1"]


def check_new(path: StrPath, overwrite: bool = False) -> Path:
    """Refuse, before any work is done, a place where `new_file` could not write."""
    path = Path(path)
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
    partial = path.with_name(f".{uuid4().hex}.partial")
    with reporting(f"write {path}"):
        try:
            with partial.open("xb") as file:
                file.write(content.getbuffer())
                file.flush()
                os.fsync(file.fileno())
            partial.replace(check_new(path, overwrite))
        finally:
            partial.unlink(missing_ok=True)


def free_name(path: StrPath) -> Path:
    """`path`, or the first of `name-2`, `name-3`, ... that is not taken."""
    candidate = path = Path(path)
    number = 1
    while candidate.exists():
        candidate = path.with_stem(f"{path.stem}-{(number := number + 1)}")
    return candidate


def list_files(folder: StrPath, suffixes: Collection[str]) -> list[Path]:
    """The visible files of some kinds in a folder, in natural order: 2 before 10."""
    from natsort import natsorted, ns

    with reporting(f"read the folder {folder}"):
        files = [f for f in Path(folder).iterdir() if f.suffix.lower() in suffixes and f.is_file()]
    visible = (file for file in sorted(files) if not file.name.startswith("."))
    return natsorted(visible, key=lambda file: file.stem, alg=ns.IGNORECASE)


def read_text(path: StrPath, max_bytes: int) -> str:
    """The text of a file in whichever encoding its editor chose, with plain line ends."""
    from charset_normalizer import from_path

    with reporting(f"read {path}"):
        if (size := Path(path).stat().st_size) > max_bytes:
            raise StorageError(f"{path} has {size:,} bytes, beyond the limit of {max_bytes:,}.")
        likely = from_path(Path(path), cp_isolation=_ENCODINGS, threshold=1)
    # Valid UTF-8 is no accident, however odd its signs look.
    text = min(likely, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if text is None or "\0" in str(text).rstrip("\0"):
        raise StorageError(f"{path} is not a text file.")
    # Windows doubles the CR of a program that writes its own.
    return str(text).replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def reporting(action: str) -> Iterator[None]:
    """Turn the system's refusal into an error that says what was being done."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise StorageError(f"Cannot {action}: {reason}.") from error
