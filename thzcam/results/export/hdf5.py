"""Writes the result file. docs/results.md describes every path."""

import h5py

from thzcam.results.data import ResultData
from thzcam.results.export.datasets import labels_of
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import create_entry, create_group, write_array, write_table

FORMAT_VERSION = 2
ERROR_MODELS = "reconstruction/error_models"
PATHS = {
    "sample": "sample/name",
    "method": "reconstruction/method",
    "relative": "reconstruction/relative",
    "readings_used": "reconstruction/readings_used",
    "run_uuids": "reconstruction/run_identifiers",
    "corrections": "reconstruction/corrections",
    "warnings": "reconstruction/warnings",
    "settings": "reconstruction/settings",
}


def save_result(result: ResultData, path: StrPath, overwrite: bool = False) -> None:
    facts = result.facts() | {"corrections": result.corrections, "warnings": result.warnings}
    with create_entry(path, "result", FORMAT_VERSION, overwrite) as entry:
        entry.attrs["default"] = "data"
        create_group(entry, "sample", "NXsample")
        create_group(entry, "reconstruction", "NXprocess")
        write_table(
            entry, {at: facts[name] for name, at in PATHS.items()} | {"optics": facts["optics"]}
        )

        _write_maps(create_group(entry, "data", "NXdata"), result)
        for name, model in result.error_models.items():
            write_table(entry, {f"{ERROR_MODELS}/{name}": vars(model)})
        # xarray looks at the root alone, so the maps, axes and warnings are there too.
        entry.file.attrs["warnings"] = entry[PATHS["warnings"]][()]
        for name in (*result.grid.axes_mm, *result.maps):
            entry.file[name] = entry["data"][name]


def _write_maps(data: h5py.Group, result: ResultData) -> None:
    axes, maps = result.grid.axes_mm, result.maps
    for name, values in (axes | maps).items():
        write_array(data, name, values).attrs.update(labels_of(result)[name])
    for index, axis in enumerate(axes):
        data[axis].make_scale(axis)
        data.attrs[f"{axis}_indices"] = index
        for name in maps:
            data[name].dims[index].attach_scale(data[axis])
    data.attrs.update(signal="image", axes=list(axes))
    if others := list(maps)[1:]:
        data.attrs["auxiliary_signals"] = others
    if "uncertainty" in maps:
        data["image_errors"] = data["uncertainty"]  # A link, under the name that NeXus seeks.
