"""Lists the arrays in a file or in memory, and names their source in messages."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thzcam.errors import InputError
from thzcam.storage.files import StrPath, reporting
from thzcam.storage.importing.matlab import matlab_arrays
from thzcam.storage.importing.stored import StoredArray, decoding

Source = StrPath | ArrayLike
ARRAY_SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5")
_MOST_LISTED = 20


def list_arrays(source: Source) -> dict[str, StoredArray]:
    """The arrays by name. One that is alone in its file, or in memory, has the name ""."""
    with decoding():
        if not isinstance(source, str | os.PathLike):
            return _in_memory(np.asarray(source))
        path = Path(source)
        if path.suffix.lower() == ".npy":
            return _in_memory(np.lib.format.open_memmap(path, "r"))
        return _in_npz(path) if path.suffix.lower() == ".npz" else matlab_arrays(path)


def listing(arrays: dict[str, StoredArray]) -> str:
    entries = (f"{name} {array.shape}".strip() for name, array in arrays.items())
    more = ", ..." * (len(arrays) > _MOST_LISTED)
    return ", ".join(islice(entries, _MOST_LISTED)) + more or "no numbers"


@contextmanager
def naming(source: Source, otherwise: str) -> Iterator[None]:
    """Start each message about a source with its name."""
    name = source if isinstance(source, str | os.PathLike) else otherwise
    if "\0" in str(name):
        raise InputError(f"{name!r} cannot be the name of a file.")
    try:
        with reporting(f"read {name}"):
            yield
    except InputError as error:
        error.args = (f"{name}: {error.args[0]}",)
        raise


def _in_memory(array: NDArray[Any]) -> dict[str, StoredArray]:
    """A table with named fields gives an array for each."""
    fields = {name: array[name] for name in array.dtype.names or ()} or {"": array}
    return {
        name: StoredArray(values.shape, partial(np.asarray, values))
        for name, values in fields.items()
        if not name or values.dtype.kind in "biufc"
    }


def _in_npz(path: Path) -> dict[str, StoredArray]:
    def read(name: str) -> NDArray[Any]:
        with np.load(path) as archive:
            return np.asarray(archive[name])

    arrays = {}
    with ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                shape, dtype = _npy_header(stream)
            if dtype.kind not in "USM":  # Names and dates beside the numbers.
                name = member.removesuffix(".npy")
                arrays[name] = StoredArray(shape, partial(read, name))
    return arrays


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    npy = np.lib.format
    is_first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype
