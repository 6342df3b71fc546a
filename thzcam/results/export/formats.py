"""Writes a result in the format that the file's suffix names."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from thzcam.errors import InputError, StorageError
from thzcam.results.data import MAP_UNITS, Image, ResultData
from thzcam.results.export.datasets import write_mat, write_tiff
from thzcam.results.export.hdf5 import save_result
from thzcam.results.export.style import PLAIN, FigureStyle
from thzcam.storage.files import StrPath, new_file, reporting
from thzcam.storage.nexus import check_replaceable
from thzcam.validation import checked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = {
    ".png": "png",
    ".pdf": "pdf",
    ".svg": "svg",
    ".npy": "npy",
    ".csv": "csv",
    ".tiff": "tiff",
    ".tif": "tiff",
    ".mat": "mat",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".nxs": "hdf5",
}
FIGURES, ONE_MAP_EACH = ("png", "pdf", "svg"), ("npy", "csv")
_SAME_MAP = 1e-3  # The number of threads changes a reconstruction's rounding by less.


@checked()
def export(
    result: ResultData, path: StrPath, overwrite: bool = False, style: FigureStyle = PLAIN
) -> list[Path]:
    """Write `result` to `path`, and return the files written. The `style` is for figures.

    An NPY or CSV file holds one map, so the others go beside it, as in `image.phase.npy`.
    """
    path = check_export(path, overwrite)
    form = format_of(path)
    if form in ONE_MAP_EACH:
        return _write_each_map(result, path, overwrite)
    if form == "hdf5":
        save_result(result, path, overwrite)
    elif form in FIGURES:
        from thzcam.results.export.figure import draw  # Matplotlib takes long to import.

        save_figure(draw(result, style), path, overwrite)
    else:
        with new_file(path, overwrite) as content:
            (write_tiff if form == "tiff" else write_mat)(result, content)
    return [path]


def complete_export(result: ResultData, path: Path) -> list[Path]:
    """Write only those files that an interrupted `export` of this result left lacking."""
    if format_of(path) not in ONE_MAP_EACH:
        return [] if path.exists() else export(result, path)
    files, lacking = files_of(path), dict[Path, Image]()
    for name, file in files.items():
        if not file.exists():
            lacking |= {file: result.maps[name]} if name in result.maps else {}
        elif name not in result.maps or not _holds(file, result.maps[name]):
            raise StorageError(
                f"{file} is of another reconstruction, and was left as it is. Remove it, or "
                "overwrite the earlier images."
            )
    for file, values in lacking.items():
        save_map(values, file, overwrite=False)
    return list(lacking)


def check_export(path: StrPath, overwrite: bool = False) -> Path:
    """Refuse, before any work is done, a place where `export` could not write."""
    for each in files_of(Path(path)).values():
        check_replaceable(each, overwrite, "result")
    return Path(path)


def format_of(path: Path, among: Collection[str] = FORMATS.values()) -> str:
    if FORMATS.get(path.suffix.lower()) not in among:
        suffixes = ", ".join(suffix for suffix, form in FORMATS.items() if form in among)
        raise InputError(f"Cannot tell the format of {path}. End its name with one of {suffixes}.")
    return FORMATS[path.suffix.lower()]


def files_of(path: Path) -> dict[str, Path]:
    """The file of each map that needs one of its own. The image's is written last."""
    names = reversed(MAP_UNITS) if format_of(path) in ONE_MAP_EACH else ()
    return {name: path.with_stem(f"{path.stem}.{name}") for name in names} | {"image": path}


def save_figure(figure: "Figure", path: Path, overwrite: bool) -> None:
    with new_file(path, overwrite) as content:
        figure.savefig(content, format=format_of(path, FIGURES), dpi="figure")


def save_map(values: Image, path: Path, overwrite: bool) -> None:
    with new_file(path, overwrite) as content:
        if format_of(path, ONE_MAP_EACH) == "npy":
            np.save(content, values)
        else:
            np.savetxt(content, values, fmt="%s", delimiter=",")


def _write_each_map(result: ResultData, path: Path, overwrite: bool) -> list[Path]:
    maps, files = result.maps, files_of(path)
    for name, file in files.items():
        if name in maps:
            save_map(maps[name], file, overwrite)
        elif overwrite:  # The old phase must not pass for the new image's.
            with reporting(f"remove {file}"):
                file.unlink(missing_ok=True)
    return [files[name] for name in maps]


def _holds(file: Path, values: Image) -> bool:
    try:
        npy = format_of(file) == "npy"
        found = np.load(file) if npy else np.loadtxt(file, delimiter=",", ndmin=2)
        return found.shape == values.shape and np.allclose(found, values, 0, _SAME_MAP, True)
    except (OSError, ValueError, EOFError):
        return False
