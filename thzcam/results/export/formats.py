"""Writes a result in the format that the file's suffix names."""

import json
from io import BytesIO
from pathlib import Path

import numpy as np

from thzcam.errors import InputError
from thzcam.results.data import MAP_UNITS, ResultData
from thzcam.results.export.hdf5 import save_result
from thzcam.storage.files import StrPath, new_file, reporting
from thzcam.storage.nexus import check_replaceable

FORMATS = {
    ".png": "png",
    ".pdf": "pdf",
    ".npy": "npy",
    ".csv": "csv",
    ".tiff": "tiff",
    ".tif": "tiff",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".nxs": "hdf5",
}
_PAGE_NAME_TAG = 285


def export(result: ResultData, path: StrPath, overwrite: bool = False) -> list[Path]:
    """Write `result` to `path`, and return the files written.

    An NPY or CSV file holds one map, so the others go beside it, as in `image.phase.npy`.
    """
    path = check_export(path, overwrite)
    form = _format_of(path)
    if form in ("npy", "csv"):
        return _write_each_map(result, path, overwrite)
    if form == "hdf5":
        save_result(result, path, overwrite)
        return [path]
    with new_file(path, overwrite) as content:
        if form == "tiff":
            _write_pages(result, content)
        else:
            from thzcam.results.export.figure import draw  # Matplotlib takes long to import.

            draw(result).savefig(content, format=form, dpi="figure")
    return [path]


def check_export(path: StrPath, overwrite: bool = False) -> Path:
    """Refuse, before any work is done, a place where `export` could not write."""
    for each in _files_of(Path(path)).values():
        check_replaceable(each, overwrite, "result")
    return Path(path)


def _format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(
            f"Cannot tell the format of {path}. End its name with one of {', '.join(FORMATS)}."
        )
    return FORMATS[path.suffix.lower()]


def _files_of(path: Path) -> dict[str, Path]:
    """The file of each map that needs one of its own."""
    names = MAP_UNITS if _format_of(path) in ("npy", "csv") else ()
    return {name: path.with_stem(f"{path.stem}.{name}") for name in names} | {"image": path}


def _write_each_map(result: ResultData, path: Path, overwrite: bool) -> list[Path]:
    maps, files = result.maps, _files_of(path)
    for name, values in maps.items():
        with new_file(files[name], overwrite) as content:
            if _format_of(path) == "npy":
                np.save(content, values)
            else:
                np.savetxt(content, values, fmt="%s", delimiter=",")
    if overwrite:
        for name in files.keys() - maps.keys():  # The old phase must not pass for the new image's.
            with reporting(f"remove {files[name]}"):
                files[name].unlink(missing_ok=True)
    return [files[name] for name in maps]


def _write_pages(result: ResultData, content: BytesIO) -> None:
    """Each map is a series of its own, so that a plain read gives the image alone."""
    from tifffile import TiffWriter

    # A TIFF description is ASCII, and JSON has no infinity.
    record = json.loads(json.dumps(result.facts()), parse_constant=str)
    with TiffWriter(content) as tiff:
        for name, values in result.maps.items():
            tiff.write(
                values.astype(np.float32),
                photometric="minisblack",
                resolution=(10 / result.optics.pixel_mm,) * 2,
                resolutionunit="CENTIMETER",
                software="thzcam",
                metadata={"name": name, "units": MAP_UNITS[name]} | record,
                extratags=[(_PAGE_NAME_TAG, "s", 0, name, True)],
            )
