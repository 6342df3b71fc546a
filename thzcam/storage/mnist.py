"""Reads MNIST's digits from a file that the user names."""

import gzip
import struct
import zlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.storage.files import StrPath
from thzcam.storage.importing.arrays import list_arrays, naming

_SHAPE, _MOST_DIGITS = (28, 28), 300_000
_IDX_HEADER, _IDX_IMAGES = struct.Struct(">4I"), 2051
_NOT_MNIST = (
    "These are not MNIST's digits. Give mnist.npz, with x_train and x_test, or one of the "
    "original images-idx3-ubyte files, gzipped or not."
)


def read_mnist(path: StrPath, split: Literal["train", "test"]) -> NDArray[np.float32]:
    """The digits (count, 28, 28) in [0, 1]. An IDX file holds one split, which is taken."""
    with naming(path, "MNIST"):
        if Path(path).suffix.lower() == ".npz":
            stored = list_arrays(path).get(f"x_{split}")
            if stored is None or stored.shape[1:] != _SHAPE or stored.shape[0] > _MOST_DIGITS:
                raise InputError(_NOT_MNIST)
            digits = stored.load()
        else:
            digits = _read_idx(Path(path))
        if not digits.any():
            raise InputError(_NOT_MNIST)
    return digits.astype(np.float32) / np.float32(255 if digits.max() > 1 else 1)


def _read_idx(path: Path) -> NDArray[Any]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        try:
            magic, count, *shape = _IDX_HEADER.unpack(stream.read(_IDX_HEADER.size))
            if magic != _IDX_IMAGES or tuple(shape) != _SHAPE or count > _MOST_DIGITS:
                raise InputError(_NOT_MNIST)
            return np.frombuffer(stream.read(count * 28 * 28), np.uint8).reshape(count, *_SHAPE)
        except (struct.error, zlib.error, EOFError, ValueError):
            raise InputError(_NOT_MNIST) from None
