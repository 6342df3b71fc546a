"""Changes to a bench file, each checked before it is written."""

from pathlib import Path

import tomlkit

from thzcam.acquisition.bench import Bench
from thzcam.storage.files import StrPath, new_file, read_text
from thzcam.storage.nexus import check_replaceable

_MAX_BYTES = 1_000_000


def bench_text(source: str) -> str:
    """The text of a bench file, even a faulty one, or of a ready-made bench."""
    return read_text(source, _MAX_BYTES) if Path(source).is_file() else Bench.load(source).text


def save_bench(text: str, path: StrPath, overwrite: bool = False) -> None:
    """Write a bench file, unless `text` is not one."""
    Bench.parse(text, Path(path).absolute().parent)
    check_replaceable(path, overwrite)
    with new_file(path, overwrite) as content:
        content.write(text.encode())


def with_calibration(text: str, calibration: Path, folder: Path) -> str:
    """The text of a bench file in `folder` that names `calibration`. Comments are kept."""
    document = tomlkit.parse(text)
    optics = next(table for name, table in document.items() if name.lower() == "optics")
    key = next((name for name in optics if name.lower() == "calibration"), "calibration")
    near = calibration.is_relative_to(folder)
    optics[key] = (calibration.relative_to(folder) if near else calibration).as_posix()
    return tomlkit.dumps(document)
