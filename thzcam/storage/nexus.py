"""What the run, calibration and result files share: a versioned NeXus entry and its tables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from thzcam.errors import StoppedError, StorageError
from thzcam.notes import Note
from thzcam.storage.files import StrPath, check_new, reporting, write_whole
from thzcam.storage.hdf5 import SIGNATURE, open_hdf5
from thzcam.validation import valid

_UNITS = ("mm", "deg", "rad", "s")
LIBRARIES = ("v108", "v110")  # 1.8 gave the file's structure checksums; 1.10, virtual datasets.
_COMPACT_BYTES = 16_384  # Well inside the 64 kB of a header's message.
_version = cache(version)


@contextmanager
def create_entry(
    path: StrPath,
    kind: str,
    format_version: int,
    overwrite: bool = False,
    content: BytesIO | None = None,
) -> Iterator[h5py.Group]:
    """The `/entry` of a new file that holds a `kind`: "run", "calibration" or "result".

    It is collected in memory, in `content` if that is given, and appears whole or not at all.
    """
    path, content = check_replaceable(path, overwrite, kind), content or BytesIO()
    with h5py.File(content, "w", libver=LIBRARIES) as file:
        file.attrs.update(format=f"thzcam {kind}", format_version=format_version, default="entry")
        entry = create_group(file, "entry", "NXentry")
        write_table(entry, {"program_name": "thzcam"})
        entry["program_name"].attrs["version"] = _version("thzcam")
        yield entry
    write_whole(path, content.getbuffer(), overwrite)


@contextmanager
def open_entry(path: StrPath, kind: str, format_version: int) -> Iterator[h5py.Group]:
    """The `/entry` of an existing file, which must hold a `kind` that this release can read.

    Whatever fails while it is being read is reported as damage.
    """
    valid("path", path, StrPath)
    try:
        with open_hdf5(path) as file:
            if (found := _kind(file)) != kind:
                but = f", but a {found} file" if found else ""
                raise StorageError(f"{path} is not a thzcam {kind} file{but}.")
            if (stored := file.attrs["format_version"]) > format_version:
                raise StorageError(
                    f"{path} has format {stored}, and this thzcam reads up to "
                    f"{format_version}. Upgrade thzcam."
                )
            yield file["entry"]
    except (StorageError, StoppedError, MemoryError):
        raise
    except Exception as error:  # h5py raises a dozen types, by where the damage lies.
        if not _is_hdf5(path):
            raise StorageError(
                f"{path} is not a thzcam {kind} file, or its beginning is damaged."
            ) from error
        reason = str(error.args[-1] if error.args else error).rstrip(".")
        raise StorageError(
            f"{path} is damaged, or was cut short in copying: {reason}. Use another copy of it."
        ) from error


def kind_of(path: StrPath) -> str | None:
    """What a file holds: "run", "calibration", "result", or None if it is none of ours."""
    with suppress(Exception), open_hdf5(path) as file:
        return _kind(file)
    return None


def check_replaceable(path: StrPath, overwrite: bool, kind: str | None = None) -> Path:
    """Like `check_new`, but even `overwrite` spares a run, and any HDF5 file of another `kind`."""
    if (found := kind_of(path)) == "run" and overwrite:
        raise StorageError(f"{path} holds raw readings, which are never overwritten.")
    path = check_new(path, overwrite)
    # What cannot be opened may be a run that was cut short, and can still be rescued.
    if path.is_file() and (found is None or found != kind) and _is_hdf5(path):
        raise StorageError(
            f"{path} holds {f'a {found}' if found else 'other HDF5 data'} and was left as it is. "
            "Choose another name."
        )
    return path


def create_group(parent: h5py.Group, name: str, nexus_class: str = "NXcollection") -> h5py.Group:
    group = parent.create_group(name)
    group.attrs["NX_class"] = nexus_class
    return group


def write_table(group: h5py.Group, table: Mapping[str, Any]) -> None:
    """Store each value as a dataset with the units of its name, and each mapping as a group."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            write_table(create_group(group, name), value)
        elif isinstance(value, str):
            write_array(group, name, np.array(_storable(value), h5py.string_dtype()))
        elif isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            write_array(group, name, np.array(list(map(_storable, value)), h5py.string_dtype()))
            if any(isinstance(item, Note) for item in value):
                group[name].attrs["kinds"] = [getattr(item, "kind", "unknown") for item in value]
        elif value is not None:
            write_array(group, name, np.asarray(value))
            if (unit := name.rpartition("_")[2]) in _UNITS:
                group[name].attrs["units"] = unit


def write_array(group: h5py.Group, name: str, values: NDArray[Any]) -> h5py.Dataset:
    """Store a dataset under one of HDF5's checksums, so that damage to it is noticed."""
    if values.nbytes > _COMPACT_BYTES:
        return group.create_dataset(name, data=values, fletcher32=values.dtype.kind != "O")
    layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    layout.set_layout(h5py.h5d.COMPACT)  # Inside the dataset's header, which has a checksum.
    layout.set_obj_track_times(False)
    folder, _, leaf = name.rpartition("/")
    parent = group.require_group(folder) if folder else group
    kind, space = (
        h5py.h5t.py_create(values.dtype, logical=True),
        h5py.h5s.create_simple(values.shape),
    )
    dataset = h5py.h5d.create(parent.id, leaf.encode(), kind, space, layout)
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.asarray(values, order="C"))
    return h5py.Dataset(dataset)


def read_value(item: h5py.Group | h5py.Dataset) -> Any:
    """What `write_table` stored, as Python's own types."""
    return _read(item.id)


def _read(item: Any) -> Any:
    """By h5py's low-level calls, which open a file's many small values several times faster."""
    if isinstance(item, h5py.h5g.GroupID):
        return {name.decode(): _read(h5py.h5o.open(item, name)) for name in item}
    values = np.empty(item.shape, item.dtype)
    item.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
    if values.dtype.kind not in "OS":
        return values.tolist()
    if not values.ndim:
        return values.item().decode()
    texts = [text.decode() for text in values]
    if h5py.h5a.exists(item, b"kinds"):
        return list(map(Note, texts, h5py.Dataset(item).attrs["kinds"]))
    return texts


def _kind(file: h5py.File) -> str | None:
    maker, _, kind = str(file.attrs.get("format", "")).partition(" ")
    return kind if maker == "thzcam" else None


def _is_hdf5(path: StrPath) -> bool:
    with reporting(f"read {path}"), Path(path).open("rb") as stream:
        return stream.read(len(SIGNATURE)) == SIGNATURE


def _storable(text: str) -> str:
    """HDF5 strings are UTF-8 and end at a NUL."""
    return text.replace("\0", "").encode(errors="replace").decode()
