"""The layout of the run file. docs/run-file.md describes every path."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from thzcam.errors import StorageError
from thzcam.optics.limits import check_size
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import create_entry, create_group, open_entry, read_value, write_table
from thzcam.storage.run import COLUMNS, Ending, Flag, MaskPlan, Role, Run, RunInfo

FORMAT_VERSION = 2
NOT_CHOSEN = -1  # The batch of a place whose mask is still to be chosen.

# Below /entry. A reader goes in this order, which is the reverse of the writer's.
PATHS = {
    "ending": "ending",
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
}


def save_run(run: Run, path: StrPath, capacity: int | None = None) -> None:
    """Write a new run file, with places for `capacity` masks if more are to be chosen later."""
    spare = (capacity or len(run)) - len(run)
    with create_entry(path, "run", FORMAT_VERSION) as entry:
        entry.attrs["default"] = "data"
        for name in ("sample", "instrument", "data"):
            create_group(entry, name, f"NX{name}")
        for name in ("series", "bench", "calibration"):
            create_group(entry, name)
        paths = _INFO_PATHS | _OPTIONAL_INFO_PATHS
        write_table(entry, {where: getattr(run.info, name) for name, where in paths.items()})
        plan = run.info.plan and asdict(run.info.plan)
        write_table(entry, {"optics": run.optics.settings(), "plan": plan})

        # Contiguous and written out in full: the writer maps these, and they never need more disk.
        entry[PATHS["ending"]] = np.uint8(run.ending)
        for name, (_, blank) in (COLUMNS | {"batches": (int, NOT_CHOSEN)}).items():
            entry[PATHS[name]] = np.pad(getattr(run, name), (0, spare), constant_values=blank)
        entry[PATHS["masks"]] = (
            np.pad(run.masks, [(0, spare), (0, 0), (0, 0)]) if spare else run.masks
        )
        _describe(entry, run.info.units)


def _describe(entry: h5py.Group, reading_units: str) -> None:
    entry["data"].attrs["signal"] = "intensity"
    units = {"intensities": reading_units, "quadratures": reading_units}
    for name, unit in (units | {"times_s": "s", "stage_mm": "mm"}).items():
        entry[PATHS[name]].attrs["units"] = unit
    for name, codes in (("status", Flag), ("roles", Role), ("ending", Ending)):
        attributes = entry[PATHS[name]].attrs
        attributes["flag_masks" if codes is Flag else "flag_values"] = [int(c) for c in codes]
        attributes["flag_meanings"] = " ".join(str(code.name).lower() for code in codes)


def load(path: StrPath) -> Run:
    """Read a run file, which may still be being written."""
    with open_entry(path, "run", FORMAT_VERSION) as entry:
        try:
            return _read(entry, Path(path))
        except (ValueError, TypeError) as error:
            raise StorageError(f"{path} is damaged: {str(error).rstrip('.')}.") from error


def _read(entry: h5py.Group, path: Path) -> Run:
    optics = Optics.from_settings(read_value(entry["optics"]))
    count = len(entry[PATHS["masks"]])
    check_size(optics.shape, count)
    shapes = dict.fromkeys(COLUMNS, (count,)) | {"masks": (count, *optics.shape), "ending": ()}
    for name, where in PATHS.items():
        if entry[where].shape != shapes[name]:
            raise ValueError(f"{where} has the shape {entry[where].shape}, not {shapes[name]}")
    paths = _INFO_PATHS | {name: at for name, at in _OPTIONAL_INFO_PATHS.items() if at in entry}
    info = RunInfo(
        **{name: read_value(entry[where]) for name, where in paths.items()},
        units=entry[PATHS["intensities"]].attrs["units"],
        plan=MaskPlan(**read_value(entry["plan"])) if "plan" in entry else None,
    )
    return run_from({name: entry[where][()] for name, where in PATHS.items()}, optics, info, path)


def run_from(arrays: dict[str, NDArray[Any]], optics: Optics, info: RunInfo, path: Path) -> Run:
    """The run in a file's arrays, without the places whose masks are not chosen yet."""
    chosen = int(np.argmax(np.append(arrays["batches"], NOT_CHOSEN) == NOT_CHOSEN))
    columns = {name: arrays[name][:chosen] for name in COLUMNS}
    for name in ("intensities", "quadratures"):  # A kill may fall between a value and its status.
        columns[name] = np.where(columns["status"] != 0, columns[name], np.nan)
    return Run(
        arrays["masks"][:chosen],
        columns.pop("intensities"),
        optics,
        info=info,
        ending=Ending(int(arrays["ending"])),
        path=path,
        **columns,
    )
