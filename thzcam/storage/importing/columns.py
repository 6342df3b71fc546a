"""Picks the signal from a table's columns, and checks by the others that no row is astray."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError

Numbers = NDArray[np.float64]

_TIME_WORDS = {"t", "time", "timestamp", "date", "elapsed", "seconds", "zeit", "temps"}
_INDEX_WORDS = {"i", "n", "no", "nr", "id", "idx", "index", "number", "mask", "pattern", "step"}
_SIGNAL_WORDS = {"reading", "readings", "intensity", "intensities", "signal", "value", "voltage"}
_FEWEST_FOR_A_TREND = 8  # Eight readings rise throughout by chance once in 40,000 scans.


@dataclass(frozen=True)
class Column:
    place: int  # From 1.
    name: str
    numbers: Callable[[], Numbers]  # Raises if the column's notation leaves doubt.
    sketch: Numbers  # The likeliest values, by which to tell what kind of column it is.
    units_in_cells: str = ""

    @property
    def label(self) -> str:
        return f"column {self.place}" + (f" ({self.name!r})" if self.name else "")

    @property
    def units(self) -> str:
        found = re.search(r"[(\[]\s*([^)\]]*?)\s*[)\]]", self.name)
        return self.units_in_cells or (found[1] if found else "")

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"[^\W\d_]+", re.split(r"[(\[]", self.name)[0].casefold()))


@dataclass(frozen=True)
class Table:
    columns: list[Column]  # Those that hold numbers.
    place_of: Callable[[int], str]  # Where in the file a row is.
    description: str


def choose_channels(
    table: Table, column: str | int | None, quadrature: str | int | None
) -> tuple[Column, Column | None]:
    """The signal, and a lock-in's Y if there is one."""
    if column is not None:
        signal = _named(table, column)
        second = None if quadrature is None else _named(table, quadrature)
    elif quadrature is not None:
        raise InputError("--quadrature names the column of Y, so name that of X with --column.")
    else:
        signal, second = _evident_channels(table)
    if second and (second is signal or len({signal.units, second.units} - {""}) > 1):
        raise InputError(f"{signal.label} and {second.label} cannot be X and Y in the same units.")
    for other in table.columns:
        if other is not signal and other is not second:
            _check_order(table, other)
    return signal, second


def count_mismatch(found: int, count: int, where: str, remedy: str = "") -> InputError:
    if not remedy and found < count:
        remedy = "Put NaN in the place of each missing reading, so that the others keep theirs."
    return InputError(
        f"There are {count} masks but {found} reading{'s' * (found != 1)} ({where}). "
        + (remedy or "Remove what is no reading, or give the masks that belong to these.")
    )


def _named(table: Table, key: str | int) -> Column:
    wanted = str(key).strip().casefold()
    for matches in (
        [c for c in table.columns if c.name.casefold() == wanted and isinstance(key, str)],
        [c for c in table.columns if str(c.place) == wanted],
        [c for c in table.columns if wanted in c.words],
    ):
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"{key!r} names no single column of numbers. There is {_list(table.columns)}.")


def _evident_channels(table: Table) -> tuple[Column, Column | None]:
    if len(table.columns) == 1 and not _is_counter(table.columns[0]):
        return table.columns[0], None
    measured = [c for c in table.columns if not (_is_counter(c) or _is_time(c))]
    x, y = ([c for c in measured if axis in c.words] for axis in "xy")
    if len(x) == len(y) == 1 and not any(c.units in ("mm", "px") for c in x + y):
        return x[0], y[0]
    varied = [c for c in measured if len(set(c.sketch[np.isfinite(c.sketch)])) != 1]
    for choice in (varied, [c for c in measured if c.words & _SIGNAL_WORDS]):
        if len(choice) == 1:
            return choice[0], None
    raise InputError(
        f"Cannot tell which holds the readings: there is {_list(table.columns)}. Choose with "
        "--column, and with --quadrature too if two are a lock-in's X and Y."
    )


def _is_counter(column: Column) -> bool:
    values = column.sketch[np.isfinite(column.sketch)]
    if column.words & _TIME_WORDS or len(values) < 2 or (values % 1).any():
        return False
    share_of_steps = np.mean(np.diff(np.sort(values)) == 1)
    is_named = bool(column.words & _INDEX_WORDS) or column.name == "#"
    return bool(share_of_steps > (0.5 if is_named else 0.8))


def _is_time(column: Column) -> bool:
    steps = np.diff(column.sketch[np.isfinite(column.sketch)])
    one_way = (steps >= 0).all() or (steps <= 0).all()
    runs_on = len(steps) >= _FEWEST_FOR_A_TREND - 1 and one_way and np.mean(steps != 0) > 0.5
    return bool(column.words & _TIME_WORDS or runs_on)


def _check_order(table: Table, column: Column) -> None:
    """A dropped, doubled or sorted row would pair the readings after it with the wrong masks."""
    rows = np.flatnonzero(np.isfinite(column.sketch))
    steps = np.diff(column.sketch[rows])
    if _is_counter(column):
        astray = steps != np.diff(rows)
    elif _is_time(column) and np.sum(steps < 0) > max(1, len(steps) / 4):  # A clock may wrap.
        astray = steps < 0
    else:
        return
    if astray.any():
        before, after = rows[astray.argmax() :][:2]
        raise InputError(
            f"In {table.place_of(after)}, {column.label} goes from {column.sketch[before]:g} to "
            f"{column.sketch[after]:g}, so a row is missing, doubled or out of order. Give each "
            "mask one row, in the masks' order, with NaN for a missing reading. If that column "
            "does not follow the masks, delete it."
        )


def _list(columns: list[Column]) -> str:
    return ", ".join(column.label for column in columns[:12]) + ", ..." * (len(columns) > 12)
