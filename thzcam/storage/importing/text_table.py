"""Takes a table of readings from a text file."""

import re
from collections import Counter
from functools import partial
from pathlib import Path

from thzcam.errors import InputError
from thzcam.optics.limits import MAX_MASKS
from thzcam.storage.importing.columns import Column, Table
from thzcam.storage.importing.dialect import find_separator, split
from thzcam.storage.importing.layout import Row, header_and_body, numeric_columns, upright
from thzcam.storage.importing.notation import (
    is_missing,
    is_number,
    likely_mark,
    parse,
    parse_strictly,
    unit_of,
)
from thzcam.storage.text import read_text

MAX_BYTES, MAX_LINES, MAX_CELLS = 32_000_000, 3 * MAX_MASKS, 20 * MAX_MASKS
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def text_table(path: Path, count: int, decimal: str | None) -> Table:
    """The columns of exactly `count` rows of readings."""
    lines = _read_lines(path)
    separator = find_separator(lines, decimal)
    if (
        sum(len(line.split()) if separator == " " else line.count(separator) for line in lines)
        > MAX_CELLS
    ):
        raise InputError(f"This is beyond the limit of {MAX_CELLS:,} cells. Delete unused columns.")
    rows = [Row(f"line {row}", split(line, separator)) for row, line in enumerate(lines, 1)]
    rows = upright(rows, count)
    numeric = numeric_columns(rows)
    header, body = header_and_body(rows, numeric, count)
    _check_cells(header, body, numeric, separator)
    if len(header) <= numeric[-1] or (separator == " " and len(header) != len(body[0].cells)):
        header = []  # A title.

    def place_of(row: int) -> str:
        return body[row].place

    columns = []
    usual_mark = "," if separator == ";" and len(body[0].cells) > 1 else "."
    for index in numeric:
        cells = [row.cell(index) for row in body]
        strictly = partial(parse_strictly, cells, decimal, usual_mark, place_of)
        name = header[index] if header else ""
        sketch = parse(cells, decimal or likely_mark(cells))
        columns.append(Column(index + 1, name, strictly, sketch, unit_of(cells[0])))
    return Table(columns, place_of, f"{body[0].place} to {body[-1].place}")


def _read_lines(path: Path) -> list[str]:
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError("This is a workbook. Save the sheet with the readings as CSV.")
    text = read_text(path, MAX_BYTES).rstrip("\x1a\0")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"This is beyond the limit of {MAX_LINES:,} lines.")
    return text.split("\n")


def _check_cells(header: list[str], body: list[Row], numeric: list[int], separator: str) -> None:
    """Refuse rows whose numbers stand in the wrong column, or are in other units."""
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    for row in body:
        too_few = (
            separator == " " and len(row.cells) < width and not all(map(is_missing, row.cells))
        )
        if too_few or any(map(is_number, row.cells[max(width, len(header)) :])):
            raise InputError(
                f"{row.place.capitalize()} has {len(row.cells)} cells where the others have "
                f"{width}. Give every line the same cells, with NaN for a missing reading."
            )
    if separator == "," and not any("." in row.cell(i) for row in body for i in numeric):
        padded = any(re.match(r"0\d", row.cell(i)) for row in body for i in numeric[1:])
        if padded or 1 < len(header) <= numeric[-1]:
            raise InputError(
                f"In {body[0].place}, commas seem to be both separators and decimal marks. Save "
                "the file with semicolons between its columns, or with decimal points."
            )
    for index in range(width):
        units = {unit: row for row in body[::-1] if (unit := unit_of(row.cell(index)))}
        if len(units) > 1:
            places = " and ".join(f"{unit} in {row.place}" for unit, row in units.items())
            raise InputError(f"The units change: {places}. Convert all readings to one unit.")
