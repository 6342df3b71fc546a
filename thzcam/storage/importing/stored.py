"""`StoredArray`: an array in a file, whose shape is known before it is loaded."""

import math
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

from numpy.typing import NDArray

from thzcam.errors import InputError


class StoredArray(NamedTuple):
    shape: tuple[int, ...]  # As the program that wrote it would print it.
    read: Callable[[], NDArray[Any]]
    from_matlab: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def long_sides(self) -> tuple[int, ...]:
        return tuple(side for side in self.shape if side != 1)

    def load(self) -> NDArray[Any]:
        with decoding():
            values = self.read()
        if values.dtype.kind not in "biufc":
            raise InputError(f"The array holds {values.dtype}, where numbers are needed.")
        return values

    def reshaped(self, *shape: int) -> Self:
        return self._replace(shape=shape, read=lambda: self.read().reshape(shape))

    def runs_by_columns(self, flatten: str | None) -> bool:
        """How a matrix becomes a vector: as the user says, or else as its writer does."""
        return flatten == "columns" if flatten else self.from_matlab

    def flattened(self, flatten: str | None) -> Self:
        by_columns = self.runs_by_columns(flatten)
        return self._replace(
            shape=(self.size,), read=lambda: self.read().ravel("F" if by_columns else "C")
        )


@contextmanager
def decoding() -> Iterator[None]:
    """The readers of binary files have no one exception for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except (
        *(ValueError, TypeError, LookupError, EOFError, RuntimeError),
        *(BadZipFile, zlib.error, struct.error),
    ) as error:
        raise InputError(
            f"This is not a plain array of numbers, or it was cut short in copying ({error})."
        ) from None
