"""Writes a whole run file, and reads one that may still be being written."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.optics.limits import check_size
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath
from thzcam.storage.nexus import create_entry, create_group, open_entry, read_value, write_table
from thzcam.storage.run import COLUMNS, Ending, Flag, Role, Run, RunInfo
from thzcam.storage.run_layout import (
    FORMAT_VERSION,
    MASK_SET,
    NOT_CHOSEN,
    NOT_SEALED,
    PATHS,
    Extent,
    extents_of,
    is_intact,
    read_info,
    seal_of,
    stored_arrays,
    write_info,
)


@dataclass(frozen=True)
class RunHeader:
    """All of a run file but its masks."""

    path: Path
    format_version: int
    optics: Optics
    info: RunInfo
    ending: Ending
    replays: bool  # Whether it stores one set of masks, which repeats.
    columns: Mapping[str, NDArray[Any]]  # As stored, with the places that are not used.
    extents: Mapping[str, Extent]

    @property
    def count(self) -> int:
        return len(self.columns["status"])

    @property
    def taken(self) -> int:
        return int(np.count_nonzero(self.columns["status"]))

    @property
    def chosen(self) -> int:
        return int(np.argmax(np.append(self.columns["batches"], NOT_CHOSEN) == NOT_CHOSEN))

    @property
    def resumable(self) -> bool:
        return not self.ending.complete and self.info.plan is not None

    @property
    def may_be_in_an_old_scan(self) -> bool:
        """Format 1 tells a scan from a recording only by its other files."""
        staged = bool(np.isfinite(self.columns["stage_mm"]).any())
        return self.format_version == 1 and bool(self.info.series) and staged

    def run(self, masks: NDArray[Any], intact: bool = True) -> Run:
        """The run, without places whose masks are not chosen yet, or that its end has skipped."""
        used: slice | NDArray[np.intp] = slice(self.chosen)
        if self.ending == Ending.GOOD_ENOUGH and self.taken < self.chosen:
            used = np.flatnonzero(self.columns["status"])
        columns = {name: self.columns[name][used] for name in COLUMNS}
        for name in ("intensities", "quadratures"):  # A kill may fall before a value's status.
            columns[name] = np.where(columns["status"] != 0, columns[name], np.nan)
        empty = Run(masks[:0], [], self.optics, info=self.info, ending=self.ending, path=self.path)
        empty.intact = intact
        if self.replays:
            return empty.filled(masks, columns, np.arange(self.count)[used] % len(masks))
        return empty.filled(masks[used], columns)


def save_run(
    run: Run, path: StrPath, capacity: int | None = None, replay: bool = False
) -> memoryview:
    """Write a new run file, with `capacity` places, and give its content.

    Those beyond the run are for masks to be chosen later or, to `replay`, for its own again.
    """
    count = capacity or len(run)
    blanks = {name: blank for name, (_, blank) in COLUMNS.items()} | {"batches": NOT_CHOSEN}
    arrays = {"masks": run.masks if replay else _padded(run.masks, count, 0)}
    for name, blank in blanks.items():
        column = getattr(run, name)
        arrays[name] = np.resize(column, count) if replay else _padded(column, count, blank)
    checksum = seal_of(run.ending, arrays)
    arrays |= {"ending": np.array(run.ending, np.uint8), "checksum": np.array(checksum, np.int64)}

    with create_entry(path, "run", FORMAT_VERSION, content=(content := BytesIO())) as entry:
        entry.attrs["default"] = "data"
        write_info(entry, run.info)
        write_table(entry, {"optics": run.optics.settings()})
        create_group(entry, "data", "NXdata")
        # Contiguous and written out in full: the writer fills these in, and needs no more disk.
        for name, where in (PATHS | {"masks": MASK_SET} if replay else PATHS).items():
            entry[where] = arrays[name]
        if replay:
            _repeat_virtually(entry, count)
        _describe(entry, run.info.units)
    return content.getbuffer()


def load(path: StrPath) -> Run:
    """Read a run file, which may still be being written."""
    with open_entry(path, "run", FORMAT_VERSION) as entry:
        datasets = stored_arrays(entry)
        seal = datasets.get("checksum", np.array(NOT_SEALED))
        checksum, header = seal[()], _read_header(entry, datasets, Path(path))
        masks = datasets["masks"][()]
        # If the seal has changed meanwhile, a resume has begun.
        intact = is_intact(checksum, {**header.columns, "masks": masks}) or seal[()] != checksum
        return header.run(header.optics.checked_masks(masks), bool(intact))


def reload(run: Run) -> Run:
    """What the file of a loaded run holds now. This is quick, as what cannot change is kept."""
    if run.path is None:
        raise InputError("This run has no file.")
    if run.complete:
        return run
    with suppress(OSError, ValueError), run.path.open("rb") as file:  # `load` says what is wrong.
        stat = os.fstat(file.fileno())
        header = _header_once(run.path, (run.info.uuid, stat.st_ino, stat.st_size))
        if (extents := header.extents) and extents["ending"].read(file) == run.ending:
            columns = {name: extents[name].read(file) for name in COLUMNS}
            header = replace(header, ending=run.ending, columns=columns)
            # The times tell whether this is still the same run, and not another of its name.
            if np.array_equal(columns["times_s"][:1], run.times_s[:1]):
                kept = not header.replays and header.chosen == len(run)
                return header.run(run.masks if kept else extents["masks"].read(file), run.intact)
    return load(run.path)


def read_header(path: StrPath) -> RunHeader:
    with open_entry(path, "run", FORMAT_VERSION) as entry:
        return _read_header(entry, stored_arrays(entry), Path(path))


@lru_cache(maxsize=8)
def _header_once(path: Path, identity: object) -> RunHeader:
    return read_header(path)


def _read_header(entry: h5py.Group, datasets: dict[str, h5py.Dataset], path: Path) -> RunHeader:
    optics, info = Optics.from_settings(read_value(entry["optics"])), read_info(entry)
    count = len(datasets["status" if (replays := MASK_SET in entry) else "masks"])
    check_size(optics.shape, count)
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(COLUMNS, (count,))
    shapes |= {"ending": (), "checksum": ()}
    shapes["masks"] = (min(count, len(datasets["masks"])) or count, *optics.shape)
    for name, dataset in datasets.items():
        if dataset.shape != shapes[name] or dataset.dtype.kind not in "biuf":
            raise ValueError(f"{PATHS[name]} is not numbers of the shape {shapes[name]}")
    ending = Ending(int(datasets["ending"][()]))
    columns = {name: datasets[name][()].astype(kind) for name, (kind, _) in COLUMNS.items()}
    version = int(entry.file.attrs["format_version"])
    return RunHeader(path, version, optics, info, ending, replays, columns, extents_of(datasets))


def _padded(values: NDArray[Any], count: int, blank: float) -> NDArray[Any]:
    widths = [(0, count - len(values))] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, widths, constant_values=blank) if count > len(values) else values


def _repeat_virtually(entry: h5py.Group, count: int) -> None:
    """Let any reader see a mask for each reading, although the set is stored once."""
    stored = entry[MASK_SET]
    period, *shape = stored.shape
    source, whole = stored.id.get_space(), h5py.h5s.create_simple((count, *shape))
    mappings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)  # VirtualLayout takes 1 ms for each.
    for start in range(0, count, period):
        block = (min(period, count - start), *shape)
        source.select_hyperslab((0, 0, 0), (1, 1, 1), block=block)
        whole.select_hyperslab((start, 0, 0), (1, 1, 1), block=block)
        mappings.set_virtual(whole, b".", stored.name.encode(), source)  # "." is this file.
    h5py.h5d.create(entry.id, PATHS["masks"].encode(), stored.id.get_type(), whole, mappings)


def _describe(entry: h5py.Group, reading_units: str) -> None:
    entry["data"].attrs["signal"] = "intensity"
    units = {"intensities": reading_units, "quadratures": reading_units}
    for name, unit in (units | {"times_s": "s", "stage_mm": "mm"}).items():
        entry[PATHS[name]].attrs["units"] = unit
    for name, codes in (("status", Flag), ("roles", Role), ("ending", Ending)):
        attributes = entry[PATHS[name]].attrs
        attributes["flag_masks" if codes is Flag else "flag_values"] = [int(c) for c in codes]
        attributes["flag_meanings"] = " ".join(str(code.name).lower() for code in codes)
