"""Opens text files as editors, spreadsheets and loggers save them."""

import locale
from pathlib import Path
from typing import TextIO

from thzcam.errors import StorageError
from thzcam.storage.files import StrPath, reporting

# A file of numbers has too few letters to choose among all encodings: "µV" would pass for Chinese.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", locale.getencoding()),
)
_TELLING_BYTES = 1_000_000


def open_text(path: StrPath, max_bytes: int) -> TextIO:
    """The file for reading, with plain line ends."""
    import chardet

    path = Path(path)
    with reporting(f"read {path}"):
        if (size := path.stat().st_size) > max_bytes:
            raise StorageError(f"{path} has {size:,} bytes, beyond the limit of {max_bytes:,}.")
        with path.open("rb") as file:
            start = file.read(_TELLING_BYTES).replace(bytes(4), b"")  # Loggers pad their files.
        found = chardet.detect(start, max_bytes=_TELLING_BYTES, include_encodings=_ENCODINGS)
        return path.open(encoding=found["encoding"], errors="replace")


def read_text(path: StrPath, max_bytes: int) -> str:
    with open_text(path, max_bytes) as file, reporting(f"read {path}"):
        return file.read()
