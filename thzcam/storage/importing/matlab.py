"""Lists the arrays of a MATLAB or HDF5 file, also those inside structs and cell arrays."""

import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from thzcam.storage.importing.stored import StoredArray

Arrays = dict[str, StoredArray]  # By the way to each, such as ".run.masks" or ".scans{2}".

_NUMBER_CLASSES = ("double", "single", "logical", "int", "uint")


def matlab_arrays(path: Path) -> Arrays:
    if h5py.is_hdf5(path):  # Version 7.3.
        with h5py.File(path) as file:
            arrays = _in_hdf5(path, file)
    else:
        arrays = _fields((name, _in_memory(value)) for name, value in _load(path).items())
    return {name.removeprefix("."): array for name, array in arrays.items()}


def _load(path: Path) -> dict[str, Any]:
    from scipy import io

    # SciPy cannot list a file that holds an object, and warns that all objects have one name.
    try:
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            return {name: v for name, v in io.loadmat(stream).items() if not name.startswith("__")}
    except io.matlab.MatReadError as error:
        raise ValueError(error) from None


def _in_memory(value: Any) -> Arrays:
    if hasattr(value, "toarray"):  # Sparse.
        return {"": StoredArray(value.shape, value.toarray, from_matlab=True)}
    if type(value) is not np.ndarray:  # Objects and functions are subclasses.
        return {}
    if names := value.dtype.names:
        return _fields((name, _in_memory(value[name])) for name in names)
    if value.dtype == object:
        return _cells([_in_memory(cell) for cell in value.ravel("F")])
    holds_numbers = value.dtype.kind in "biufc" and value.size
    return {"": StoredArray(value.shape, lambda: value, from_matlab=True)} if holds_numbers else {}


def _in_hdf5(path: Path, item: Any) -> Arrays:
    kind = np.bytes_(item.attrs.get("MATLAB_class", "")).decode()
    if isinstance(item, h5py.Group) and kind in ("", "struct"):
        members = ((name, member) for name, member in item.items() if not name.startswith("#"))
        return _fields((name, _in_hdf5(path, member)) for name, member in members if member)
    if not isinstance(item, h5py.Dataset) or not item.size or "MATLAB_empty" in item.attrs:
        return {}
    if h5py.check_ref_dtype(item.dtype):
        return _cells([_in_hdf5(path, item.file[cell]) for cell in np.ravel(item)])
    if not (kind.startswith(_NUMBER_CLASSES) if kind else item.dtype.kind in "biufc"):
        return {}
    shape = item.shape[::-1] if kind else item.shape  # MATLAB stores the axes in reverse order.
    return {"": StoredArray(shape, partial(_read_hdf5, path, item.ref, bool(kind)), bool(kind))}


def _read_hdf5(path: Path, reference: Any, from_matlab: bool) -> NDArray[Any]:
    with h5py.File(path) as file:
        values = np.asarray(file[reference])
    if values.dtype.names == ("real", "imag"):
        values = values["real"] + 1j * values["imag"]
    return values.T if from_matlab else values


def _fields(members: Iterable[tuple[str, Arrays]]) -> Arrays:
    return {f".{name}{way}": array for name, arrays in members for way, array in arrays.items()}


def _cells(cells: list[Arrays]) -> Arrays:
    """Cells that are alike become one array, as by `cat(3, ...)` or `vertcat`."""
    if len(cells) == 1:
        return cells[0]
    arrays = {}
    for way in dict.fromkeys(way for cell in cells for way in cell):
        parts = {place: cell[way] for place, cell in enumerate(cells, 1) if way in cell}
        if len(parts) == len(cells) and len({part.shape for part in parts.values()}) == 1:
            arrays[way] = _stacked(list(parts.values()))
        else:
            arrays |= {f"{{{place}}}{way}": part for place, part in parts.items()}
    return arrays


def _stacked(parts: list[StoredArray]) -> StoredArray:
    sides = parts[0].long_sides
    axis = -1 if len(sides) > 1 else 0
    return StoredArray(
        (*sides, len(parts)) if axis else (len(parts), *sides),
        lambda: np.stack([part.read().reshape(sides) for part in parts], axis),
        from_matlab=True,
    )
