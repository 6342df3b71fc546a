"""Picks the readings from a table's columns, if one alone can be meant, and finds their units."""

import re

import numpy as np

from thzcam.errors import InputError
from thzcam.storage.importing.options import ChoiceError, ColumnKey
from thzcam.storage.importing.order import is_counter, is_time, runs_on
from thzcam.storage.importing.table import Column, Numbers

_SIGNAL_WORDS = {"signal", "reading", "readings", "intensity", "intensities", "value", "voltage"}
# "Detector signal" and "reading_mV" leave no doubt. "Laser intensity" and "voltage" do.
_SIGNAL_NAME = re.compile(
    r"((detector|bucket|lock ?in|measured) )?(signal|readings?|intensity|intensities|value)"
    r"( [pnuμm]?[vaw]| d ?b[mv]?)?"
)
# A name with one of these says that its column is not the detector's reading.
_OTHER_WORDS = {
    *("ref", "reference", "monitor", "background", "dark", "offset", "aux", "bias", "source"),
    *("std", "stdev", "stddev", "sd", "sigma", "deviation", "variance", "err", "error", "noise"),
    *("stage", "position", "mm", "um", "μm", "px", "phase", "theta", "θ", "deg", "°", "rad"),
    *("freq", "frequency", "hz", "temp", "temperature", "°c", "humidity", "trigger", "sync"),
    "quadrature",
}
_QUADRATURES = (("x", "y"), ("re", "im"), ("real", "imag"), ("real", "imaginary"), ("i", "q"))
_DECIBELS = {"db": "dB", "decibel": "dB", "dbm": "dBm", "dbv": "dBV"}
_DECIBEL_UNIT = re.compile(
    r"((?:(?<![a-z])(?i:db)|dB)(?i:[muµμ]?[vw]|m|c|fs)?|(?i:decibel))(?:s|rms|pk|pp)?(?![a-z])"
)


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
    if len(columns) == 1 and not is_counter(columns[0]):
        return columns
    measured = [c for c in columns if not (is_counter(c) or _is_clock(c))]
    possible = [c for c in measured if not is_something_else(c)]
    for axes in _QUADRATURES:
        x, y = ([c for c in possible if axis in c.words] for axis in axes)
        if len(x) == len(y) == 1 and x != y:
            # Beside another measured column, X and Y may as well be positions.
            others = [c for c in possible if c not in x + y and _varies(c)]
            if all(_is_size_of(c, *x, *y) for c in others):
                return x + y
            raise _cannot_tell(columns)
    varied = [c for c in measured if _varies(c)]
    signals = [c for c in measured if _is_signal(c)]
    if len(varied) == 1 and (varied[0] in possible or not signals):
        return varied
    if len(signals) == 1 and signals == [c for c in varied if c in possible]:
        return signals
    if len(plain := [c for c in possible if _SIGNAL_NAME.fullmatch(" ".join(c.words))]) == 1:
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


def radians_of(phase: Column, given: str | None) -> Numbers:
    said = given or phase.name.casefold()
    if "deg" in said or "°" in said:
        return np.deg2rad(phase.numbers())
    if re.search(r"(?<![a-z])rad", said):
        return phase.numbers()
    choices = {"deg": "deg", "rad": "rad"}
    raise ChoiceError(f"{phase.label} does not name its units.", "phase_units", choices)


def in_decibels(units: str) -> bool:
    return units in _DECIBELS.values()


def _units_of(column: Column, given: str | None) -> str:
    found = f"{column.bracketed.replace(' ', '')} {column.name} {column.stated_units}"
    said = found if given is None else given
    if not (decibels := _DECIBEL_UNIT.search(said)):
        return (column.stated_units or column.bracketed) if given is None else given
    if (name := decibels[1].casefold()) not in _DECIBELS:
        choices = {"dB": "dB (10 log of a power)", "dBV": "dBV (20 log of a voltage)"}
        raise ChoiceError(f"{column.label} is in {decibels[0]}.", "units", choices)
    return _DECIBELS[name]


def _is_clock(column: Column) -> bool:
    """A column that only rises may be a time without a name, or a signal that drifts."""
    return not _is_signal(column) and (is_time(column) or runs_on(column.values))


def _is_signal(column: Column) -> bool:
    return not _SIGNAL_WORDS.isdisjoint(column.words)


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
