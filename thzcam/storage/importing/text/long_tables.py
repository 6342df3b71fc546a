"""Reads a text file of any length: its first lines give the layout, and pandas reads the rest."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import TextIO

import numpy as np

from thzcam.errors import InputError
from thzcam.storage.importing.table import MAX_NUMBERS, Numbers, Table
from thzcam.storage.importing.text.dialect import find_separator
from thzcam.storage.importing.text.layout import is_reading
from thzcam.storage.importing.text.notation import likely_mark, parse, refusal
from thzcam.storage.importing.text.tables import MAX_BYTES, MAX_CELLS, cell_table, rows_of
from thzcam.storage.text import open_text

MAX_LONG_BYTES = 1_000_000_000
_FIRST_SIGNS, _BLOCK_SIGNS = 50_000, 500_000
_BLOCK_SIGNS_A_COLUMN = 500  # pandas spends a while on each column of each block.
_FEWEST_FIRST_LINES = 6


def long_table(path: Path, decimal: str | None, may_turn: bool = True) -> Table:
    with open_text(path, MAX_LONG_BYTES) as file:
        lines = []
        for block in _blocks(file, _FIRST_SIGNS):
            lines += block.removesuffix("\n").split("\n")
            if len(lines) >= _FEWEST_FIRST_LINES:
                break
        separator = find_separator(lines, decimal)
        start = cell_table(rows_of(lines, separator), None, decimal, separator, may_turn)
        numeric = [column.place - 1 for column in start.columns]
        mark = decimal or likely_mark([cell for column in start.columns for cell in column.cells])

        # One buffer grows in place, where joining blocks would need the memory twice.
        numbers = bytearray(np.stack([column.values for column in start.columns], 1).tobytes())
        line, awkward_cells = len(lines), 0
        for block in _blocks(file, _BLOCK_SIGNS + _BLOCK_SIGNS_A_COLUMN * len(numeric)):
            values = _plain_numbers(block, separator, mark, numeric)
            if values is None:
                values = _awkward_numbers(block, line + 1, separator, mark, numeric)
                awkward_cells += values.size or block.count("\n")
            numbers += values.tobytes()
            line += block.count("\n")
            if len(numbers) > 8 * MAX_NUMBERS or awkward_cells > MAX_CELLS:
                raise InputError(
                    f"This is beyond the limit of {MAX_NUMBERS:,} numbers, or of {MAX_CELLS:,} "
                    "where cells are empty or hold units. Delete unused columns, or save it plain."
                )
    table = np.frombuffer(numbers).reshape(-1, len(numeric))
    if len(table) == len(start):
        return start
    columns = [replace(c, values=values) for c, values in zip(start.columns, table.T, strict=True)]
    return Table(columns, lambda row: f"row {row + 1}", f"{start.place_of(0)} to line {line}")


def _blocks(file: TextIO, signs: int) -> Iterator[str]:
    """Whole lines."""
    while block := file.read(signs) + file.readline(MAX_BYTES):
        if len(block) == signs + MAX_BYTES:
            raise InputError(f"A line is beyond the limit of {MAX_BYTES:,} characters.")
        yield block


def _plain_numbers(block: str, separator: str, mark: str, numeric: list[int]) -> Numbers | None:
    import pandas as pd

    try:
        table = pd.read_csv(
            BytesIO(block.encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=mark,
            header=None,
            usecols=numeric,
            dtype=np.float64,
            keep_default_na=False,  # A line of empty cells is no sample.
            na_values=["NaN", "nan"],
            low_memory=False,
        )
    except ValueError:
        return None
    # A stray quote would swallow the lines after it.
    return None if '"' in block and len(table) != block.count("\n") else np.asarray(table)


def _awkward_numbers(
    block: str, first_line: int, separator: str, mark: str, numeric: list[int]
) -> Numbers:
    """Cell by cell, for a block with a gap, a comment or a footer."""
    rows = rows_of(block.split("\n"), separator, first_line)
    rows = [row for row in rows if is_reading(row, numeric)]
    cells = [row.cell(index) for row in rows for index in numeric]
    values = parse(cells, mark)
    if error := refusal(cells, values, mark, lambda cell: rows[cell // len(numeric)].place):
        raise error
    return values
