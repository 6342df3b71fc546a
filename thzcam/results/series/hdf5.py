"""Writes and reads the series file. docs/series.md describes every path."""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np

from thzcam.notes import Note
from thzcam.optics.model import Optics
from thzcam.results.data import MAP_UNITS, NOTE_KINDS
from thzcam.results.error_model import ErrorModel
from thzcam.results.export.hdf5 import ERROR_MODELS, PATHS
from thzcam.results.result import Result
from thzcam.results.series.data import SeriesData
from thzcam.results.series.datasets import variables_of
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import (
    create_entry,
    create_group,
    open_entry,
    read_value,
    write_array,
    write_table,
)

FORMAT_VERSION = 1
_SHARED = ("sample", "method", "relative", "settings")  # By all frames.
_OWN = {name: PATHS[name] for name in ("corrections", "run_uuids")} | {
    "timed": "reconstruction/timed",
    "start_time": "start_time",
}
_LISTS = (*NOTE_KINDS, "run_uuids")  # Of which each frame has its own.


def save_series(series: SeriesData, path: StrPath, overwrite: bool = False) -> None:
    facts = series[0].facts()
    with create_entry(path, "series", FORMAT_VERSION, overwrite) as entry:
        entry.attrs["default"] = "data"
        create_group(entry, "sample", "NXsample")
        create_group(entry, "reconstruction", "NXprocess")
        write_table(entry, {PATHS[name]: facts[name] for name in _SHARED})
        write_table(entry, {at: getattr(series, name) for name, at in _OWN.items()})
        write_table(entry, {PATHS["warnings"]: series.warnings, "optics": facts["optics"]})
        _write_data(create_group(entry, "data", "NXdata"), series)
        _write_frames(create_group(entry, "frames"), series)
        # xarray looks at the root alone.
        entry.file.attrs["warnings"] = entry[PATHS["warnings"]][()]
        for name, dataset in entry["data"].items():
            entry.file[name] = dataset


def read_series(path: StrPath) -> dict[str, Any]:
    """The fields of the series in a file."""
    with open_entry(path, "series", FORMAT_VERSION) as entry:
        data = {name: dataset[()] for name, dataset in entry["data"].items()}
        return {name: read_value(entry[at]) for name, at in _OWN.items()} | {
            "frames": list(_read_frames(entry, data)),
            "times_s": data["time_s"],
            "shifts_mm": np.column_stack([data["shift_y_mm"], data["shift_x_mm"]]),
            "turns_deg": data["turn_deg"],
            "source_levels": data["source_level"],
        }


def _write_data(data: h5py.Group, series: SeriesData) -> None:
    axes, variables = variables_of(series)
    for name, (_, values, labels) in (axes | variables).items():
        write_array(data, name, values).attrs.update(labels)
    for index, axis in enumerate(axes):
        data[axis].make_scale(axis)
        data.attrs[f"{axis}_indices"] = index
    for name, (dimensions, *_) in variables.items():
        for index, axis in enumerate(dimensions):
            data[name].dims[index].attach_scale(data[axis])
    data.attrs.update(signal="image", axes=list(axes))


def _write_frames(group: h5py.Group, series: SeriesData) -> None:
    """A list of each frame is stored as all their items, and where each frame's begin."""
    write_array(group, "readings_used", np.array([frame.readings_used for frame in series]))
    for name in _LISTS:
        lists = [getattr(frame, name) for frame in series]
        items = [item for each in lists for item in each]
        # An attribute has no room for the kinds of thousands of notes.
        table = {"items": list(map(str.__str__, items)), "starts": np.cumsum([0, *map(len, lists)])}
        if name in NOTE_KINDS:
            table["kinds"] = [item.kind for item in items]
        write_table(group, {name: table})
    unanchored = np.zeros(series[0].image.shape, bool)
    for name in set.intersection(*({*frame.error_models} for frame in series)):
        models = [vars(frame.error_models[name]) for frame in series]
        for key in models[0]:
            values = np.array([unanchored if each[key] is None else each[key] for each in models])
            write_table(group.parent, {f"{ERROR_MODELS}/{name}/{key}": values})


def _read_frames(entry: h5py.Group, data: dict[str, Any]) -> Iterator[Result]:
    shared = {name: read_value(entry[PATHS[name]]) for name in _SHARED}
    optics, own = Optics.from_settings(read_value(entry["optics"])), read_value(entry["frames"])
    for name in NOTE_KINDS:
        own[name]["items"] = list(map(Note, own[name]["items"], own[name]["kinds"]))
    models = {
        name: {key: item[()] for key, item in model.items()}
        for name, model in entry.get(ERROR_MODELS, {}).items()
    }
    for k, count in enumerate(own["readings_used"]):
        yield Result(
            optics=optics,
            readings_used=count,
            **shared,
            **{name: data[name][k] for name in MAP_UNITS if name in data},
            **{name: own[name]["items"][slice(*own[name]["starts"][k : k + 2])] for name in _LISTS},
            error_models={
                name: ErrorModel(**{key: values[k] for key, values in model.items()})
                for name, model in models.items()
            },
        )
