"""Tells a text file's rows of readings from its titles, header, comments and empty lines."""

import re
from collections import Counter
from itertools import zip_longest
from typing import NamedTuple

from thzcam.errors import InputError
from thzcam.storage.importing.table import count_mismatch
from thzcam.storage.importing.text.notation import UNIT, is_missing, is_number

_MOST_CHANNELS = 6
_COMMENT_SIGNS = ("#", "%", "//")
# A number in a unit that is not known. Passing over its column would promote the one beside it.
_OTHER_QUANTITY = re.compile(r"[-+]?[\d.,]*\d\s*([^\W\d]{1,5}|%)")


class Row(NamedTuple):
    place: str
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def upright(rows: list[Row], count: int | None) -> list[Row]:
    """Turn a table whose readings run along its lines."""
    width = max((len(row.cells) for row in rows), default=0)
    height = sum(any(row.cells) for row in rows)
    if count is None:  # A trace, whose lines are either a few channels or one for each mask.
        count = width if height <= _MOST_CHANNELS else height
    if width <= height or abs(width - count) >= abs(height - count):
        return rows
    long = [row.cells for row in rows if sum(map(is_number, row.cells)) > min(width, count) / 2]
    turned = [list(cells) for cells in zip_longest(*long, fillvalue="")]
    # An empty cell between readings keeps its place. At an end it may be a spare separator.
    filled = [place for place, cells in enumerate(turned, 1) if any(cells)]
    return [
        Row(f"cell {place}", cells if any(cells) else ["NaN"] * len(cells))
        for place, cells in enumerate(turned, 1)
        if filled[0] <= place <= filled[-1]
    ] or rows


def numeric_columns(rows: list[Row]) -> list[int]:
    numbers, texts = Counter[int](), Counter[int]()
    for row in rows[:: len(rows) // 1000 + 1]:
        found = {i for i, c in enumerate(row.cells) if is_number(c) or _OTHER_QUANTITY.fullmatch(c)}
        numbers.update(found)
        if found:
            texts.update(i for i, c in enumerate(row.cells) if not (i in found or is_missing(c)))
    if not numbers:
        raise InputError("There are no numbers in it. A cell must hold the reading alone.")
    fullest = max(numbers.values())
    return sorted(i for i, found in numbers.items() if found > max(texts[i], fullest / 10))


def header_and_body(
    rows: list[Row], numeric: list[int], count: int | None
) -> tuple[list[str], list[Row]]:
    """Lines are only ever left out if exactly `count` remain."""
    body = [place for place, row in enumerate(rows) if is_reading(row, numeric)]
    if body and _names_nothing(rows[body[0]]) and count in (None, len(body) - 1):
        body = body[1:]
    if 0 not in numeric:
        body = _without_odd_ends(rows, body, numeric, count)
    # Settings above the header may look like readings.
    for settings in range((len(body) - 1) // 2, 0, -1):
        between = rows[body[settings - 1] + 1 : body[settings]]
        if count in (None, len(body) - settings) and any(
            all(map(row.cell, numeric)) and (count or not _is_comment(row)) for row in between
        ):
            body = body[settings:]
            break
    if not body:
        raise InputError("No line is all numbers. Put units in the header.")
    if count not in (None, len(body)):
        raise _explain_count(rows, body, count)
    above = [row.cells for row in rows[: body[0]] if not _names_nothing(row)]
    return _names(above, len(rows[body[0]].cells)), [rows[place] for place in body]


def is_reading(row: Row, numeric: list[int]) -> bool:
    first = row.cell(0)
    if not any(row.cells) or _is_comment(row):
        return False
    if not first and row.cells[1:] == [str(n) for n in range(len(row.cells) - 1)]:
        return False  # The header that pandas gives to unnamed columns.
    cells = [row.cell(index) for index in numeric]
    if any(map(is_number, cells)):
        return 0 not in numeric or is_number(first) or is_missing(first)
    # A time or a label with no value beside it is a reading that is missing; a title is not.
    is_stamped = 0 not in numeric and len(row.cells) > numeric[0] and first[:1].isdigit()
    return all(map(is_missing, cells)) and (any(cells) or is_stamped)


def _is_comment(row: Row) -> bool:
    return row.cell(0).startswith(_COMMENT_SIGNS) and not is_missing(row.cell(0))


def _names_nothing(row: Row) -> bool:
    """An empty line, a rule, dashes for units, or the line that tells Excel the separator."""
    return "".join(row.cells).strip("-") in ("", "sep=")


def _without_odd_ends(
    rows: list[Row], body: list[int], numeric: list[int], count: int | None
) -> list[int]:
    """Among rows that start with a time or a name, `Gain,20` and `Mean,3.1` are no readings."""
    forms = [re.sub(r"^\d.*|\d+", "0", rows[place].cell(0)) for place in body]
    for usual, times in Counter(forms).most_common(1):
        if times > len(body) / 2:
            end = len(body) - forms[::-1].index(usual)
            # Oscilloscopes put settings beside the first rows, and no setting fills a wide row.
            is_wide = len(numeric) > 2 and all(map(rows[body[0]].cell, numeric))
            starts_at_once = (is_wide or not usual) and count in (None, end)
            return body[0 if starts_at_once else forms.index(usual) : end]
    return body


def _names(above: list[list[str]], width: int) -> list[str]:
    """The last line above the readings, or the last two if units have a line of their own."""
    lines = [
        cells[1:] if len(cells) > width and cells[0] in _COMMENT_SIGNS else cells
        for cells in above[-2:]
    ]
    names = lines[-1] if lines else []
    units = [cell.strip("()[]") for cell in names]
    if len(lines) == 2 and len(lines[0]) == len(units) and any(map(UNIT.fullmatch, units)):
        names = [f"{name} ({unit})" for name, unit in zip(lines[0], units, strict=True)]
    return [re.sub(r"^[#%/]+\s*(?=\w)", "", name) for name in names]


def _explain_count(rows: list[Row], body: list[int], count: int) -> InputError:
    where = f"{rows[body[0]].place} to {rows[body[-1]].place}"
    if len(body) > count:
        suspects = [rows[place] for place in body if not any(map(is_number, rows[place].cells))]
        advice = "delete it if it stands for no mask"
    else:
        inside = [rows[place] for place in sorted(set(range(body[0], body[-1])) - set(body))]
        before, after = rows[: body[0]][-1:], rows[body[-1] + 1 :][:1]
        edges = [row for row in before if re.search(r"^$|\d", "".join(row.cells))]
        suspects = sorted(inside, key=lambda row: not any(row.cells))
        suspects += edges + [row for row in after if any(row.cells)]
        advice = "if a reading is missing there, write NaN for it"
    if not suspects:
        return count_mismatch(len(body), count, where)
    place, cells = suspects[0]
    what = f"holds {' '.join(cells)[:40]!r}" if any(cells) else "is empty"
    return count_mismatch(len(body), count, where, f"{place.capitalize()} {what}: {advice}.")
