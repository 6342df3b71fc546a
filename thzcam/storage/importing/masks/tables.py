"""Masks that were saved as a table in a text file or a workbook."""

import math
from pathlib import Path

import numpy as np

from thzcam.errors import InputError
from thzcam.storage.importing.masks.recipes import Grid
from thzcam.storage.importing.order import is_counter, stamp_column
from thzcam.storage.importing.stored import StoredArray
from thzcam.storage.importing.table import Numbers, Table
from thzcam.storage.importing.text.long_tables import long_table
from thzcam.storage.importing.text.tables import cell_table
from thzcam.storage.importing.text.workbooks import WORKBOOK_SUFFIXES, filled_sheets


def table_arrays(path: Path, grid: Grid | None, decimal: str | None) -> dict[str, StoredArray]:
    """An array for each sheet. Given the grid, masks may also stand one below the other."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return {"": _as_array(long_table(path, decimal, may_turn=False), grid)}
    return {
        name: _as_array(cell_table(rows, None, decimal, "\t", may_turn=False), grid)
        for name, rows in filled_sheets(path, math.prod(grid or ())).items()
    }


def _as_array(table: Table, grid: Grid | None) -> StoredArray:
    headings = stamp_column(0, "", [column.name for column in table.columns])
    for names in filter(None, [headings, *table.stamps]):
        if is_counter(names) and (falls := np.diff(names.values) < 0).any():
            before, after = names.cells[int(falls.argmax()) :][:2]
            raise InputError(f"{after} comes after {before}. Sort them by their numbers.")
    first_row = np.array([column.values[0] for column in table.columns])
    start = int(_counts(first_row) or _counts(first_row[1:]))  # Pixel numbers for a header.
    columns = table.columns[_counts(table.columns[0].values[start:]) :]
    height, width = len(table) - start, len(columns)
    array = StoredArray(
        (height, width), lambda: np.stack([c.numbers() for c in columns], 1)[start:]
    )
    if grid and width == grid[1] and height % grid[0] == 0 and height != math.prod(grid):
        return array.reshaped(height // grid[0], *grid)
    return array


def _counts(values: Numbers) -> bool:
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
