"""Takes a table of readings from an array, or from the arrays of a file."""

import numpy as np

from thzcam.errors import InputError
from thzcam.storage.importing.arrays import Source, list_arrays, listing
from thzcam.storage.importing.options import ImportOptions
from thzcam.storage.importing.stored import StoredArray
from thzcam.storage.importing.table import MAX_NUMBERS, Column, Table, count_mismatch

_MOST_CHANNELS, _MOST_COLUMNS = 64, 100_000


def array_table(source: Source, count: int, options: ImportOptions, ignored: str | None) -> Table:
    """Each vector of `count` numbers is a column. A complex one is a lock-in's X and Y."""
    arrays = {name: array for name, array in list_arrays(source).items() if name != ignored}
    tables = {name: array for name, array in arrays.items() if len(array.long_sides) <= 2}
    length = _trace_length(tables, count, options) if options.is_trace else count
    for name, array in tables.items():
        # A matrix of coefficients, or a raster scan that is kept as an image.
        is_named = str(options.column) in (name, name.rpartition(".")[2])
        if array.size == length and length not in array.shape and (is_named or options.flatten):
            tables[name] = array.flattened(options.flatten)

    fitting = {name: array for name, array in tables.items() if length in array.shape}
    # Beside plain vectors, a wide table is more likely a set of masks or spectra.
    narrow = {name: a for name, a in fitting.items() if a.size <= length * _MOST_CHANNELS}
    fitting = narrow if narrow and options.column is None else narrow | fitting
    if not fitting:
        raise _nothing_fits(arrays, count)
    if sum(array.size for array in fitting.values()) > min(MAX_NUMBERS, length * _MOST_COLUMNS):
        raise InputError(
            f"{listing(fitting)} is beyond the limit of {MAX_NUMBERS:,} numbers or "
            f"{_MOST_COLUMNS:,} columns."
        )

    columns: list[Column] = []
    for name, array in fitting.items():
        for channel in np.moveaxis(array.load(), array.shape.index(length), -1).reshape(-1, length):
            is_complex = channel.dtype.kind == "c"
            parts = {"X": channel.real, "Y": channel.imag} if is_complex else {"": channel}
            for part, numbers in parts.items():
                values = np.asarray(numbers, np.float64)
                columns.append(Column(len(columns) + 1, f"{name} {part}".strip(), values))
    return Table(columns, lambda row: f"row {row + 1}", listing(fitting))


def _trace_length(tables: dict[str, StoredArray], count: int, options: ImportOptions) -> int:
    side_by_side = sorted([count, options.samples_per_mask or 0])
    if any(sorted(array.long_sides) == side_by_side for array in tables.values()):
        return count
    return max((side for array in tables.values() for side in array.long_sides), default=count)


def _nothing_fits(arrays: dict[str, StoredArray], count: int) -> InputError:
    first = next(iter(arrays.values()), None)
    if first and len(arrays) == 1 and first.shape and len(first.long_sides) <= 1:
        return count_mismatch(first.size, count, f"shape {first.shape}")
    has_matrix = any(array.size == count for array in arrays.values())
    return InputError(
        f"There are {count} masks, each needs a reading, and this holds {listing(arrays)}."
        + " To read a whole matrix as the readings, give --column or --flatten." * has_matrix
    )
