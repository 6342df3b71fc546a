"""Takes a table of readings from an array, or from the arrays of a NumPy or MATLAB file."""

import math

import numpy as np

from thzcam.errors import InputError
from thzcam.storage.importing.arrays import Source, StoredArray, list_arrays, listing
from thzcam.storage.importing.columns import Column, Table, count_mismatch

_MOST_CHANNELS = 64


def array_table(source: Source, count: int) -> Table:
    """Each vector of `count` numbers is a column. A complex one is a lock-in's X and Y."""
    arrays = list_arrays(source)
    fitting = {name: array for name, array in arrays.items() if _fits(array, count)}
    if not fitting:
        shapes = [array.shape for array in arrays.values()]
        if len(shapes) == 1 and math.prod(shapes[0]) == max(shapes[0], default=1):
            raise count_mismatch(math.prod(shapes[0]), count, f"shape {shapes[0]}")
        raise InputError(
            f"There are {count} masks, each needs a reading, and this holds {listing(arrays)}."
        )

    columns: list[Column] = []
    for name, array in fitting.items():
        values = np.moveaxis(array.load(), array.shape.index(count), 0).reshape(count, -1)
        for channel in values.T:
            parts = (
                {"X": channel.real, "Y": channel.imag}
                if values.dtype.kind == "c"
                else {"": channel}
            )
            for part, numbers in parts.items():
                numbers = np.array(numbers, np.float64)
                columns.append(
                    Column(len(columns) + 1, f"{name} {part}".strip(), numbers.copy, numbers)
                )
    return Table(columns, lambda row: f"row {row + 1}", listing(fitting))


def _fits(array: StoredArray, count: int) -> bool:
    is_table = sum(side > 1 for side in array.shape) <= 2
    return is_table and count in array.shape and math.prod(array.shape) <= count * _MOST_CHANNELS
