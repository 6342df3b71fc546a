"""Where each thing lies in a run file. docs/run-file.md describes every path."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, BinaryIO, NamedTuple
from zlib import crc32

import h5py
import numpy as np
from numpy.typing import NDArray

from thzcam.optics.model import Optics
from thzcam.storage.nexus import create_group, read_value, write_table
from thzcam.storage.run import COLUMNS, Change, Ending, MaskPlan, RunInfo
from thzcam.storage.series_plan import SeriesPlan

FORMAT_VERSION = 2
NOT_CHOSEN = -1  # The batch of a place whose mask is still to be chosen.
NOT_SEALED = -1  # The checksum while a run is being written. Not 0, which damage leaves.

# Below /entry.
PATHS = {
    "ending": "ending",
    "checksum": "checksum",
    "status": "data/status",
    "batches": "data/batch",
    "roles": "data/role",
    "intensities": "data/intensity",
    "quadratures": "data/quadrature",
    "times_s": "data/time",
    "stage_mm": "data/stage_position",
    "segments": "data/segment",
    "masks": "data/masks",
}
MASK_SET = "data/mask_set"  # What `data/masks` repeats, if the run replays one set.
_INFO_PATHS = {
    "uuid": "entry_identifier",
    "start_time": "start_time",
    "sample": "sample/name",
    "notes": "sample/description",
    "series": "series/identifier",
    "series_index": "series/index",
    "bench_text": "bench/text",
    "bench_folder": "bench/folder",
    "calibration_uuid": "calibration_identifier",
    "settings": "instrument/settings",
}
# These are absent where they are unknown, and from files of format 1.
_OPTIONAL_INFO_PATHS = {
    "calibration_time": "calibration/time",
    "calibration_warnings": "calibration/warnings",
    "calibration_errors": "calibration/errors",
    "refractive_index": "sample/refractive_index",
    "slot": "series/slot",
}


class Extent(NamedTuple):
    """Where a dataset's bytes lie, so that they can be read and written without HDF5."""

    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def read(self, file: BinaryIO) -> NDArray[Any]:
        file.seek(self.offset)
        return np.fromfile(file, self.dtype, math.prod(self.shape)).reshape(self.shape)


def extents_of(datasets: Mapping[str, h5py.Dataset]) -> dict[str, Extent]:
    """Empty if the file was repacked."""
    extents = {name: Extent(d.id.get_offset(), d.dtype, d.shape) for name, d in datasets.items()}
    return {} if any(extent.offset is None for extent in extents.values()) else extents


def stored_arrays(entry: h5py.Group) -> dict[str, h5py.Dataset]:
    """The datasets that a writer fills in. Of replayed masks, that is the one set."""
    paths = PATHS | {"masks": MASK_SET} if MASK_SET in entry else PATHS.copy()
    if paths["checksum"] not in entry:  # Format 1.
        del paths["checksum"]
    return {name: entry[where] for name, where in paths.items()}


def seal_of(ending: Ending, arrays: Mapping[str, NDArray[Any]]) -> int:
    return NOT_SEALED if ending == Ending.NOT_YET else _checksum_of(arrays)


def is_intact(seal: Any, arrays: Mapping[str, NDArray[Any]]) -> bool:
    return bool(seal == NOT_SEALED or seal == _checksum_of(arrays))


def _checksum_of(arrays: Mapping[str, NDArray[Any]]) -> int:
    checksum = 0
    for name in sorted(("masks", *COLUMNS)):
        checksum = crc32(arrays[name].ravel().data, checksum)
    return checksum


def write_info(entry: h5py.Group, info: RunInfo) -> None:
    create_group(entry, "sample", "NXsample")
    create_group(entry, "instrument", "NXinstrument")
    for name in ("series", "bench", "calibration"):
        create_group(entry, name)
    paths = _INFO_PATHS | _OPTIONAL_INFO_PATHS
    write_table(entry, {where: getattr(info, name) for name, where in paths.items()})
    plans = {"plan": info.plan, "series/plan": info.series_plan}
    write_table(entry, {where: asdict(plan) for where, plan in plans.items() if plan})
    for change in info.changes:
        append_change(entry, change)


def append_change(entry: h5py.Group, change: Change) -> None:
    changes = entry["changes"] if "changes" in entry else create_group(entry, "changes")
    table = vars(change) | {"optics": change.optics.settings()}
    write_table(changes, {str(len(changes) + 1): table})


def read_info(entry: h5py.Group) -> RunInfo:
    paths = _INFO_PATHS | {name: at for name, at in _OPTIONAL_INFO_PATHS.items() if at in entry}
    changes = read_value(entry["changes"]) if "changes" in entry else {}
    series = entry["series"]
    return RunInfo(
        **{name: read_value(entry[where]) for name, where in paths.items()},
        units=entry[PATHS["intensities"]].attrs["units"],
        plan=MaskPlan(**read_value(entry["plan"])) if "plan" in entry else None,
        series_plan=SeriesPlan(**read_value(series["plan"])) if "plan" in series else None,
        changes=tuple(_change(changes[number]) for number in sorted(changes, key=int)),
    )


def _change(table: dict[str, Any]) -> Change:
    optics = Optics.from_settings(table.pop("optics"))
    return Change(optics=optics, **table)
