"""Masks that were saved as a table in a text file or a workbook."""

from pathlib import Path

import numpy as np

from thzcam.storage.importing.masks.recipes import Grid
from thzcam.storage.importing.stored import StoredArray
from thzcam.storage.importing.table import Numbers, Table
from thzcam.storage.importing.text.long_tables import long_table
from thzcam.storage.importing.text.workbooks import WORKBOOK_SUFFIXES, sheet_tables


def table_arrays(path: Path, grid: Grid | None, decimal: str | None) -> dict[str, StoredArray]:
    """An array for each sheet. Given the grid, masks may also stand one below the other."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        tables = sheet_tables(path, None, decimal, may_turn=False)
    else:
        tables = {"": long_table(path, decimal, may_turn=False)}
    return {name: _as_array(table, grid) for name, table in tables.items()}


def _as_array(table: Table, grid: Grid | None) -> StoredArray:
    values = np.stack([column.numbers() for column in table.columns], 1)
    if _counts(values[0]) or _counts(values[0, 1:]):  # Pixel numbers for a header.
        values = values[1:]
    if _counts(values[:, 0]):
        values = values[:, 1:]
    array = StoredArray(values.shape, lambda: values)
    height, width = values.shape
    if grid and width == grid[1] and height % grid[0] == 0 and height != grid[0] * grid[1]:
        return array.reshaped(height // grid[0], *grid)
    return array


def _counts(values: Numbers) -> bool:
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
