"""Takes a table of numbers from lines of text or rows of cells."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from thzcam.errors import InputError
from thzcam.optics.limits import MAX_MASKS
from thzcam.storage.importing.order import stamp_column
from thzcam.storage.importing.table import Column, Table
from thzcam.storage.importing.text.dialect import find_separator, split
from thzcam.storage.importing.text.layout import Row, header_and_body, numeric_columns, upright
from thzcam.storage.importing.text.notation import (
    doubt_of_mark,
    is_missing,
    is_number,
    likely_mark,
    parse,
    refusal,
    unit_of,
)
from thzcam.storage.text import read_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".lvm")
MAX_BYTES, MAX_LINES, MAX_CELLS = 32_000_000, 3 * MAX_MASKS, 20 * MAX_MASKS
# As analysers write it among their settings: "Y Axis Units,dBm".
_DECIBEL_SETTING = re.compile(r"units?\W{1,9}(db\w{0,2})\b(?!/)", re.IGNORECASE)


def text_table(path: Path, count: int, decimal: str | None) -> Table:
    """The columns of exactly `count` rows of readings."""
    text = read_text(path, MAX_BYTES)
    if text.count("\n") > MAX_LINES:
        raise InputError(
            f"This is beyond the limit of {MAX_LINES:,} lines. If it is a raw trace, give "
            "--samples-per-mask or --trigger."
        )
    separator = find_separator(lines := text.split("\n"), decimal)
    return cell_table(rows_of(lines, separator), count, decimal, separator)


def rows_of(lines: list[str], separator: str, first_line: int = 1) -> list[Row]:
    if {"\0", "\ufffd"} <= set("".join(lines[:100])):
        raise InputError("This is not text, and its ending is not that of an array or workbook.")
    check_cell_count(sum(len(x.split()) if separator == " " else x.count(separator) for x in lines))
    return [Row(f"line {n}", split(line, separator)) for n, line in enumerate(lines, first_line)]


def check_cell_count(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"This is beyond the limit of {MAX_CELLS:,} cells. Delete unused columns.")


def cell_table(
    rows: list[Row], count: int | None, decimal: str | None, separator: str, may_turn: bool = True
) -> Table:
    """The columns of exactly `count` rows of numbers, or of however many there are."""
    settings = " ".join(" ".join(row.cells[:9]) for row in rows[:200])
    decibels = "".join(_DECIBEL_SETTING.findall(settings)[:1])
    rows = upright(rows, count) if may_turn else rows
    numeric = numeric_columns(rows)
    header, body = header_and_body(rows, numeric, count)
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    check_cell_count(len(body) * (width - 1))
    _check_cells(header, body, numeric, separator, width)
    if len(header) <= numeric[-1] or (separator == " " and len(header) != width):
        header = []  # A title.

    def place_of(row: int) -> str:
        return body[row].place

    columns, stamps, holds_numbers = [], [], set(numeric)
    usual_mark = "," if separator == ";" and width > 1 else "."
    for index in sorted({*range(width), *numeric}):
        cells, name = [row.cell(index) for row in body], "".join(header[index : index + 1])
        _check_units(cells, body)
        if index in holds_numbers:
            values = parse(cells, mark := decimal or likely_mark(cells))
            doubt = refusal(cells, values, mark, place_of)
            if not (doubt or decimal):
                doubt = doubt_of_mark(cells, mark, usual_mark, place_of)
            beside = body[0].cell(index + 1) if index + 1 not in holds_numbers else ""
            units = unit_of(cells[0]) or (beside if beside == body[-1].cell(index + 1) else "")
            column = Column(index + 1, name, values, cells, unit_of(units), doubt)
            is_bare = not (column.stated_units or column.bracketed)
            columns.append(replace(column, stated_units=decibels) if is_bare else column)
        elif stamp := stamp_column(index + 1, name, cells):
            stamps.append(stamp)
    return Table(columns, place_of, f"{body[0].place} to {body[-1].place}", stamps)


def _check_cells(
    header: list[str], body: list[Row], numeric: list[int], separator: str, width: int
) -> None:
    """Refuse rows whose numbers stand in the wrong column."""
    for row in body:
        too_few = (
            separator == " " and len(row.cells) < width and not all(map(is_missing, row.cells))
        )
        spare = [cell for cell in row.cells[max(width, len(header)) :] if not is_missing(cell)]
        if too_few or any(map(is_number, spare[:1])):  # A setting beside the data has its name.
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


def _check_units(cells: list[str], body: list[Row]) -> None:
    units = {unit_of(cell): row for cell, row in zip(cells[::-1], body[::-1], strict=True)}
    if len(units.keys() - {""}) > 1:
        places = " and ".join(f"{unit} in {row.place}" for unit, row in units.items() if unit)
        raise InputError(f"The units change: {places}. Convert all readings to one unit.")
