"""Lists the arrays in a NumPy or MATLAB file from their headers, and loads one on request."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from thzcam.errors import InputError
from thzcam.storage.files import StrPath, reporting

Source = StrPath | ArrayLike
ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint", "sparse")


class StoredArray(NamedTuple):
    shape: tuple[int, ...]  # As the program that wrote it would print it.
    read: Callable[[], NDArray[Any]]
    from_matlab: bool = False

    def load(self) -> NDArray[Any]:
        with _decoding():
            values = self.read()
        if values.dtype.kind not in "biufc":
            raise InputError(f"The array holds {values.dtype}, where numbers are needed.")
        return values


def list_arrays(source: Source) -> dict[str, StoredArray]:
    """The arrays by name. One that is alone in its file, or in memory, has the name ""."""
    with _decoding():
        if not isinstance(source, str | os.PathLike):
            array = np.asarray(source)
            return {"": StoredArray(array.shape, lambda: array)}
        path = Path(source)
        if path.suffix.lower() == ".npy":
            with path.open("rb") as stream:
                return {"": StoredArray(_npy_shape(stream), partial(np.load, path, mmap_mode="r"))}
        if path.suffix.lower() == ".npz":
            return _in_npz(path)
        return _in_hdf5_mat(path) if h5py.is_hdf5(path) else _in_mat(path)


def listing(arrays: dict[str, StoredArray]) -> str:
    return ", ".join(f"{name} {array.shape}".strip() for name, array in arrays.items()) or "nothing"


@contextmanager
def naming(source: Source, otherwise: str) -> Iterator[None]:
    """Start each message about a source with its name."""
    name = source if isinstance(source, str | os.PathLike) else otherwise
    try:
        with reporting(f"read {name}"):
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, IndexError, EOFError, BadZipFile, zlib.error) as error:
        raise InputError(
            f"This is not a plain array of numbers, or it was cut short in copying ({error})."
        ) from None


def _in_npz(path: Path) -> dict[str, StoredArray]:
    def read(name: str) -> NDArray[Any]:
        with np.load(path) as archive:
            return np.asarray(archive[name])

    arrays = {}
    with ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                name = member.removesuffix(".npy")
                arrays[name] = StoredArray(_npy_shape(stream), partial(read, name))
    return arrays


def _npy_shape(stream: IO[bytes]) -> tuple[int, ...]:
    npy = np.lib.format
    is_first_version = npy.read_magic(stream) == (1, 0)
    return (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(stream)[0]


def _in_mat(path: Path) -> dict[str, StoredArray]:
    from scipy import io, sparse

    def read(name: str) -> NDArray[Any]:
        values = io.loadmat(path, variable_names=[name])[name]
        return np.asarray(values.toarray() if sparse.issparse(values) else values)

    try:
        with path.open("rb") as stream:
            contents = io.whosmat(stream)
    except io.matlab.MatReadError as error:
        raise ValueError(error) from None
    return {
        name: StoredArray(tuple(map(int, shape)), partial(read, name), from_matlab=True)
        for name, shape, kind in contents
        if kind.startswith(_MATLAB_NUMBERS)
    }


def _in_hdf5_mat(path: Path) -> dict[str, StoredArray]:
    """Version 7.3 is HDF5, with the axes of every array in reverse order."""

    def read(name: str) -> NDArray[Any]:
        with h5py.File(path) as file:
            values = np.asarray(file[name]).T
        is_complex = values.dtype.names == ("real", "imag")
        return np.asarray(values["real"] + 1j * values["imag"]) if is_complex else values

    with h5py.File(path) as file:
        return {
            name: StoredArray(item.shape[::-1], partial(read, name), from_matlab=True)
            for name, item in file.items()
            if isinstance(item, h5py.Dataset)
            and np.bytes_(item.attrs.get("MATLAB_class", "")).decode().startswith(_MATLAB_NUMBERS)
        }
