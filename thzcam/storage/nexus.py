"""What the run, calibration and result files share: a versioned NeXus entry and its tables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from thzcam.errors import StorageError
from thzcam.notes import Note
from thzcam.storage.files import StrPath, check_new, new_file, reporting

_UNITS = ("mm", "deg", "rad", "s")
_SIGNATURE = b"\x89HDF\r\n\x1a\n"


@contextmanager
def create_entry(
    path: StrPath, kind: str, format_version: int, overwrite: bool = False
) -> Iterator[h5py.Group]:
    """The `/entry` of a new file that holds a `kind`: "run", "calibration" or "result"."""
    check_replaceable(path, overwrite, kind)
    with new_file(path, overwrite) as content, h5py.File(content, "w", libver="earliest") as file:
        file.attrs.update(format=f"thzcam {kind}", format_version=format_version, default="entry")
        entry = create_group(file, "entry", "NXentry")
        write_table(entry, {"program_name": "thzcam"})
        entry["program_name"].attrs["version"] = version("thzcam")
        yield entry


@contextmanager
def open_entry(path: StrPath, kind: str, format_version: int) -> Iterator[h5py.Group]:
    """The `/entry` of an existing file, which must hold a `kind` that this release can read."""
    with reporting(f"read {path}"), Path(path).open("rb") as stream:
        if (found := kind_of(path)) != kind:
            raise StorageError(
                f"{path} is not a thzcam {kind} file"
                + (f", but a {found} file." if found else ", or it was cut short in copying.")
            )
        # Through a stream of its own, HDF5 takes no lock and shares no cache with other readers.
        with h5py.File(stream) as file:
            try:
                if (stored := file.attrs["format_version"]) > format_version:
                    raise StorageError(
                        f"{path} has format {stored}, and this thzcam reads up to "
                        f"{format_version}. Upgrade thzcam."
                    )
                yield file["entry"]
            except KeyError as error:
                raise StorageError(f"{path} is damaged: {error.args[0]}.") from error


def kind_of(path: StrPath) -> str | None:
    """What a file holds: "run", "calibration", "result", or None if it is none of ours."""
    try:
        with Path(path).open("rb") as stream, h5py.File(stream) as file:
            maker, _, kind = str(file.attrs.get("format", "")).partition(" ")
    except OSError:
        return None
    return kind if maker == "thzcam" else None


def check_replaceable(path: StrPath, overwrite: bool, kind: str | None = None) -> Path:
    """Like `check_new`, but even `overwrite` spares a run, and any HDF5 file of another `kind`."""
    if (found := kind_of(path)) == "run" and overwrite:
        raise StorageError(f"{path} holds raw readings, which are never overwritten.")
    path = check_new(path, overwrite)
    if path.is_file() and (found is None or found != kind):
        # What cannot be opened may be a run that was cut short, and can still be rescued.
        with reporting(f"read {path}"), path.open("rb") as stream:
            if stream.read(len(_SIGNATURE)) == _SIGNATURE:
                raise StorageError(
                    f"{path} holds {f'a {found}' if found else 'other HDF5 data'} and was left "
                    "as it is. Choose another name."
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
            group[name] = _storable(value)
        elif isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            group[name] = np.array([_storable(item) for item in value], h5py.string_dtype())
            if any(isinstance(item, Note) for item in value):
                group[name].attrs["kinds"] = [getattr(item, "kind", "unknown") for item in value]
        elif value is not None:
            group[name] = value
            if (unit := name.rpartition("_")[2]) in _UNITS:
                group[name].attrs["units"] = unit


def read_table(group: h5py.Group) -> dict[str, Any]:
    """What `write_table` stored, as Python's own types."""
    return {name: read_value(item) for name, item in group.items()}


def read_value(item: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(item, h5py.Group):
        return read_table(item)
    if not h5py.check_string_dtype(item.dtype):
        return np.asarray(item[()]).tolist()
    text = np.asarray(item.asstr()[()]).tolist()
    return list(map(Note, text, item.attrs["kinds"])) if "kinds" in item.attrs else text


def _storable(text: str) -> str:
    """HDF5 strings are UTF-8 and end at a NUL."""
    return text.replace("\0", "").encode(errors="replace").decode()
