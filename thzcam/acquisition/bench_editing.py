"""Changes to a bench file, each checked before it is written."""

from pathlib import Path

import tomlkit

from thzcam.acquisition.bench import Bench
from thzcam.storage.files import StrPath, free_name, new_file, read_text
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


def adopt_calibration(source: str, calibration: Path) -> Path:
    """Name a calibration in the bench file, and return that file, to be connected afresh.

    Comments are kept. A ready-made bench has no file, so it is given one beside the calibration.
    """
    if not (path := Path(source).absolute()).is_file():
        path = free_name(calibration.with_name("simulator.toml"))
    document = tomlkit.parse(bench_text(source))
    optics = next(table for name, table in document.items() if name.lower() == "optics")
    key = next((name for name in optics if name.lower() == "calibration"), "calibration")
    near = calibration.is_relative_to(path.parent)
    optics[key] = (calibration.relative_to(path.parent) if near else calibration).as_posix()
    save_bench(tomlkit.dumps(document), path, overwrite=True)
    return path
