"""Checks by a table's index, times and file names that each row meets its own mask."""

import re

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.storage.importing.table import Column, Numbers, Table

Rows = NDArray[np.intp] | slice

_TIME_WORDS = {"t", "time", "timestamp", "date", "elapsed", "seconds", "zeit", "temps"}
_INDEX_WORDS = {"i", "n", "no", "nr", "id", "idx", "index", "number", "mask", "pattern", "step"}
_FEWEST_FOR_A_TREND = 7  # Eight readings rise throughout by chance once in 40,000 scans.
_CLOCK = re.compile(r"\d:\d\d")
_NUMBER_IN_STAMP = re.compile(r"(?<=:)\d\d\.\d+|\d{1,30}")


def stamp_column(place: int, name: str, cells: list[str]) -> Column | None:
    """Times or numbered names, as numbers in the same order. None for any other text."""
    found = [tuple(map(float, _NUMBER_IN_STAMP.findall(c.replace(",", ".")))) for c in cells]
    usual = int(np.median([len(numbers) for numbers in found]))
    rows = [row for row, numbers in enumerate(found) if len(numbers) == usual]
    fields = np.array([found[row] for row in rows]).reshape(len(rows), usual)
    fields, values = fields[:, (fields != fields[:1]).any(0)], np.full(len(cells), np.nan)
    if not fields.size:
        return None
    # Ranks are doubled, so that they do not pass for a counter that would show a lost row.
    ranks = 2 * np.unique(fields, axis=0, return_inverse=True)[1].ravel()
    values[rows] = fields[:, 0] if fields.shape[1] == 1 else ranks
    return Column(place, name, values, cells)


def sorted_rows(column: Column) -> Rows:
    if not (is_time(column) or runs_on(column.values)):
        return np.argsort(column.values, kind="stable")
    # Times are only turned round: they may tie, or start again at noon.
    steps = _steps(column.values)
    return slice(None, None, -1 if np.sum(steps < 0) > np.sum(steps > 0) else 1)


def check_order(table: Table, column: Column, rows: Rows, may_drift: bool) -> None:
    """A dropped, doubled or sorted row would pair the readings after it with the wrong masks."""
    values = column.values[rows]
    steps = _steps(values)
    falls, rises = np.sum(steps < 0), np.sum(steps > 0)
    if is_counter(column):
        astray = steps != np.diff(np.flatnonzero(np.isfinite(values)))
    elif is_time(column) or (runs_on(values) and not may_drift):
        is_reversed = falls > rises and _has_clock(column)
        astray = (steps < 0) & (is_reversed or falls > max(1, (falls + rises) / 4))  # Clocks wrap.
    else:
        astray = (steps < 0) & (isinstance(rows, slice) and _is_sorted_as_text(column))
    if astray.any():
        places = np.arange(len(values))[rows][np.isfinite(values)][astray.argmax() :][:2]
        before, after = (
            column.cells[row] if row < len(column.cells) else f"{column.values[row]:g}"
            for row in places
        )
        raise InputError(
            f"In {table.place_of(places[1])}, {column.label} goes from {before} to {after}, so a "
            "row is missing, doubled or out of order. Give each mask one row, with NaN for a "
            f"missing reading. Use --sort-by {column.place} to put the rows in that column's "
            "order, or --keep-order if it does not follow the masks."
        )


def _steps(values: Numbers) -> Numbers:
    return np.diff(values[np.isfinite(values)])


def _has_clock(column: Column) -> bool:
    return any(map(_CLOCK.search, column.cells[:3]))


def is_time(column: Column) -> bool:
    return _has_clock(column) or not _TIME_WORDS.isdisjoint(column.words)


def runs_on(values: Numbers) -> bool:
    steps = _steps(values)
    one_way = (steps >= 0).all() or (steps <= 0).all()
    return bool(one_way and np.count_nonzero(steps) >= _FEWEST_FOR_A_TREND)


def is_counter(column: Column) -> bool:
    values = column.values[np.isfinite(column.values)]
    if is_time(column) or len(values) < 2 or (values != values.round()).any():
        return False
    is_named = not _INDEX_WORDS.isdisjoint(column.words) or column.name == "#"
    return bool(np.mean(np.diff(np.sort(values)) == 1) > (0.5 if is_named else 0.8))


def _is_sorted_as_text(column: Column) -> bool:
    """As a file manager or a spreadsheet does, with mask10 before mask2."""
    cells = list(column.cells)
    is_whole = not (column.values % 1 > 0).any()
    return is_whole and len(set(cells)) > _FEWEST_FOR_A_TREND and cells == sorted(cells)
