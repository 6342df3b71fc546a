"""The layout of the result file. docs/results.md describes every path."""

import json
from typing import Any

import numpy as np

from thzcam.optics.model import Optics
from thzcam.results.result import Image, Result
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import create_entry, create_group, open_entry, read_value, write_table

FORMAT_VERSION = 1

MAP_UNITS = {
    "image": "",
    "uncertainty": "",
    "phase": "rad",
    "phase_uncertainty": "rad",
    "thickness_mm": "mm",
    "thickness_uncertainty_mm": "mm",
}
_PATHS = {
    "sample": "sample/name",
    "method": "reconstruction/method",
    "relative": "reconstruction/relative",
    "readings_used": "reconstruction/readings_used",
    "run_uuids": "reconstruction/run_identifiers",
    "corrections": "reconstruction/corrections",
    "warnings": "reconstruction/warnings",
    "settings": "reconstruction/settings",
}


def maps_of(result: Result) -> dict[str, Image]:
    """The maps that a result has, by name, with the image first."""
    return {name: values for name in MAP_UNITS if (values := getattr(result, name)) is not None}


def record_of(result: Result) -> dict[str, Any]:
    """All that a result holds beside its maps, as strings, numbers, lists and tables."""
    record = {name: getattr(result, name) for name in _PATHS} | {"optics": result.optics.settings()}
    return dict(json.loads(json.dumps(record, default=_plain)))


def save_result(result: Result, path: StrPath, overwrite: bool = False) -> None:
    record = record_of(result)
    with create_entry(path, "result", FORMAT_VERSION, overwrite) as entry:
        entry.attrs["default"] = "data"
        create_group(entry, "sample", "NXsample")
        create_group(entry, "reconstruction", "NXprocess")
        write_table(entry, {_PATHS.get(name, name): value for name, value in record.items()})

        data, maps = create_group(entry, "data", "NXdata"), maps_of(result)
        for name, values in maps.items():
            data[name] = values
            data[name].attrs["units"] = MAP_UNITS[name]
        for axis, (name, side) in enumerate(zip(("y_mm", "x_mm"), result.image.shape, strict=True)):
            write_table(data, {name: (np.arange(side) - (side - 1) / 2) * result.optics.pixel_mm})
            data.attrs[f"{name}_indices"] = axis
        data.attrs.update(signal="image", axes=["y_mm", "x_mm"])
        if others := list(maps)[1:]:
            data.attrs["auxiliary_signals"] = others
        if "uncertainty" in maps:
            data["image_errors"] = data["uncertainty"]  # A link, under the name that NeXus seeks.


def load_result(path: StrPath) -> Result:
    """Read what `Result.save` wrote to an HDF5 file."""
    with open_entry(path, "result", FORMAT_VERSION) as entry:
        data = entry["data"]
        return Result(
            image=data["image"][()],
            optics=Optics.from_settings(read_value(entry["optics"])),
            **{name: data[name][()] for name in MAP_UNITS if name != "image" and name in data},
            **{name: read_value(entry[where]) for name, where in _PATHS.items()},
        )


def _plain(value: object) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
