"""Picks the readings from a table's columns, if one alone can be meant, and finds their units."""

import re

import numpy as np

from thzcam.errors import InputError
from thzcam.storage.importing.options import ChoiceError, ColumnKey
from thzcam.storage.importing.order import follows_the_scan
from thzcam.storage.importing.table import Column

_SIGNAL_NAMES = {"signal", "reading", "readings", "intensity", "intensities"}
_SIGNAL_WORDS = _SIGNAL_NAMES | {"value", "voltage"}
# A name with one of these says that its column is not the detector's reading.
_OTHER_WORDS = {
    *("ref", "reference", "monitor", "background", "dark", "offset", "aux", "bias", "source"),
    *("std", "stdev", "stddev", "sd", "sigma", "deviation", "variance", "err", "error", "noise"),
    *("stage", "position", "mm", "um", "μm", "px", "phase", "theta", "θ", "deg", "°", "rad"),
    *("freq", "frequency", "hz", "temp", "temperature", "°c", "humidity", "trigger", "sync"),
}
_QUADRATURES = (("x", "y"), ("re", "im"), ("real", "imag"), ("real", "imaginary"), ("i", "q"))
_DECIBELS = {"db": "dB", "dbm": "dBm", "dbv": "dBV"}
_DECIBEL_UNIT = re.compile(r"(?<![a-z])(?i:db(?:m|v|w|c|fs|[muµμ][vw])?|decibels?)(?![a-z])|dBm?$")


def named(columns: list[Column], key: ColumnKey, option: str) -> Column:
    wanted = str(key).strip().casefold()
    for matches in (
        [c for c in columns if c.name.casefold() == wanted and isinstance(key, str)],
        [c for c in columns if str(c.place) == wanted],
        [c for c in columns if c.words == [wanted] or c.name.casefold().endswith(f".{wanted}")],
        [c for c in columns if wanted in c.words],
    ):
        if len(matches) == 1:
            return matches[0]
    raise ChoiceError(f"{key!r} names no single column of numbers.", option, _choices(columns))


def evident_channels(columns: list[Column]) -> list[Column]:
    """The readings, or a lock-in's X and Y."""
    if len(columns) == 1 and not follows_the_scan(columns[0], surely=True):
        return columns
    measured = [c for c in columns if not follows_the_scan(c, surely=_is_signal(c))]
    possible = [c for c in measured if not is_something_else(c)]
    for axes in _QUADRATURES:
        x, y = ([c for c in possible if axis in c.words] for axis in axes)
        if len(x) == len(y) == 1 and x != y:
            # Beside another measured column, X and Y may as well be positions.
            others = [c for c in possible if c not in x + y and _varies(c)]
            if all(_is_size_of(c, *x, *y) for c in others):
                return x + y
            raise _cannot_tell(columns)
    varied = [c for c in possible if _varies(c)]
    if len(varied) == 1 and (_is_signal(varied[0]) or sum(map(_varies, measured)) == 1):
        return varied
    if len(plain := [c for c in possible if _is_called_signal(c)]) == 1:
        return plain
    raise _cannot_tell(columns)


def is_something_else(column: Column) -> bool:
    return not _OTHER_WORDS.isdisjoint([*column.words, column.bracketed.casefold()])


def units_of(channels: list[Column], given: str | None) -> str:
    """Decibels are spelt as imaging knows them: dB, dBm or dBV."""
    found = {_units_of(column, given) for column in channels} - {""}
    if len(found) > 1:
        labels = " and ".join(column.label for column in channels)
        raise InputError(f"{labels} are not in the same units.")
    return "".join(found)


def in_decibels(units: str) -> bool:
    return units in _DECIBELS.values()


def _units_of(column: Column, given: str | None) -> str:
    said = f"{column.name} {column.stated_units}" if given is None else given
    if not (decibels := _DECIBEL_UNIT.search(said)):
        return column.stated_units or column.bracketed if given is None else given
    if decibels[0].casefold() not in _DECIBELS:
        choices = {"dB": "dB (10 log of a power)", "dBV": "dBV (20 log of a voltage)"}
        raise ChoiceError(f"{column.label} is in {decibels[0]}.", "units", choices)
    return _DECIBELS[decibels[0].casefold()]


def _is_signal(column: Column) -> bool:
    return not _SIGNAL_WORDS.isdisjoint(column.words)


def _is_called_signal(column: Column) -> bool:
    """`Signal (V)` and `signal_mV` are, but not `laser intensity`."""
    return re.sub(r" ([pnuμm]?[vaw]|d ?b[mv]?)$", "", " ".join(column.words)) in _SIGNAL_NAMES


def _varies(column: Column) -> bool:
    return bool(np.fmin.reduce(column.values) != np.fmax.reduce(column.values))


def _is_size_of(column: Column, x: Column, y: Column) -> bool:
    """Whether this is the lock-in's R, to within the rounding of a log."""
    size = np.hypot(x.values, y.values)
    return not (abs(column.values - size) > 0.02 * np.fmax.reduce(size)).any()


def _cannot_tell(columns: list[Column]) -> ChoiceError:
    return ChoiceError("Cannot tell which column holds the readings.", "column", _choices(columns))


def _choices(columns: list[Column]) -> dict[int, str]:
    return {column.place: column.label for column in columns}
