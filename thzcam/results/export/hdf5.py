"""Writes the result file. docs/results.md describes every path."""

import numpy as np

from thzcam.results.data import MAP_UNITS, ResultData
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import create_entry, create_group, write_table

FORMAT_VERSION = 2
PATHS = {
    "sample": "sample/name",
    "method": "reconstruction/method",
    "relative": "reconstruction/relative",
    "readings_used": "reconstruction/readings_used",
    "run_uuids": "reconstruction/run_identifiers",
    "corrections": "reconstruction/corrections",
    "warnings": "reconstruction/warnings",
    "correction_kinds": "reconstruction/correction_kinds",
    "warning_kinds": "reconstruction/warning_kinds",
    "settings": "reconstruction/settings",
}


def save_result(result: ResultData, path: StrPath, overwrite: bool = False) -> None:
    facts = result.facts()
    with create_entry(path, "result", FORMAT_VERSION, overwrite) as entry:
        entry.attrs["default"] = "data"
        create_group(entry, "sample", "NXsample")
        create_group(entry, "reconstruction", "NXprocess")
        write_table(entry, {PATHS.get(name, name): value for name, value in facts.items()})

        data, maps = create_group(entry, "data", "NXdata"), result.maps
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
