"""From a file to one reading for each mask: its table, its columns, and the cutting of a trace."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.storage.importing.array_table import array_table
from thzcam.storage.importing.arrays import ARRAY_SUFFIXES, Source
from thzcam.storage.importing.columns import (
    evident_channels,
    in_decibels,
    is_something_else,
    named,
    radians_of,
    units_of,
)
from thzcam.storage.importing.options import ImportOptions
from thzcam.storage.importing.order import (
    Rows,
    check_order,
    is_counter,
    is_time,
    runs_on,
    sorted_rows,
)
from thzcam.storage.importing.table import Column, Numbers, Table
from thzcam.storage.importing.text.long_tables import long_table
from thzcam.storage.importing.text.tables import TEXT_SUFFIXES, text_table
from thzcam.storage.importing.text.workbooks import WORKBOOK_SUFFIXES, workbook_table
from thzcam.storage.traces import Spans, even_spans, settled_means, triggered_spans

READING_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *ARRAY_SUFFIXES)
_SCPI_OVERLOAD = 9.9e37  # What a multimeter logs for a reading beyond its range.


class TakenReadings(NamedTuple):
    values: Numbers
    quadratures: Numbers
    overloaded: NDArray[np.bool_]
    units: str
    description: str


def read_table(source: Source, count: int, options: ImportOptions, ignored: str | None) -> Table:
    """A table of `count` rows, or of a trace. The array named `ignored` holds the masks."""
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() in ARRAY_SUFFIXES:
        return array_table(source, count, options, ignored)
    path = Path(source)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return workbook_table(path, count, options, ignored)
    if options.is_trace:
        return long_table(path, options.decimal)
    return text_table(path, count, options.decimal)


def take_readings(table: Table, count: int, options: ImportOptions) -> TakenReadings:
    """With `options.negative`, each of the `count` masks gives two."""
    every = table.columns + table.stamps
    trigger = None if options.trigger is None else named(table.columns, options.trigger, "trigger")
    sorter = None if options.sort_by is None else named(every, options.sort_by, "sort_by")
    rows = sorted_rows(sorter) if sorter else slice(None)
    free = [column for column in table.columns if column not in (trigger, sorter)]

    if len(table) == count and (options.samples_per_mask or 1) > 1:
        channels = _samples_side_by_side(free, options)
        signals = [np.stack([column.numbers()[rows] for column in channels], 1).ravel()]
        units = units_of(channels, options.units)
        taken = f"{channels[0].label} to {channels[-1].label}"
    else:
        channels = _channels(free, options)
        signals, units, taken = _signals(channels, options)
        signals = [signal[rows] for signal in signals]
    if not np.isfinite(signals[0]).any():
        raise InputError(f"{channels[0].label} holds no numbers.")
    used = {*channels, trigger}
    for column in every:
        if column not in used and not options.keep_order:
            check_order(table, column, rows, may_drift=is_something_else(column))
    taken += f", in the order of {sorter.label}" if sorter else ""

    overloads = [abs(signal) >= _SCPI_OVERLOAD for signal in signals]
    if options.is_trace:
        spans = _spans(len(signals[0]), count, trigger, rows, options)
        signals = [settled_means(signal, spans, options.unsettled) for signal in signals]
        overloads = [settled_means(flags, spans, options.unsettled) > 0 for flags in overloads]
        usual = np.median(np.diff(spans))
        taken += f", {usual:g} samples a mask, averaged without the first {options.unsettled:.0%}"
    if options.negative:
        signals, overloads = [np.stack(signals, 1).ravel()], [np.stack(overloads, 1).ravel()]
    quadratures = signals[1] if len(signals) > 1 else np.full(len(signals[0]), np.nan)
    return TakenReadings(signals[0], quadratures, np.any(overloads, 0), units, taken)


def _signals(channels: list[Column], options: ImportOptions) -> tuple[list[Numbers], str, str]:
    """The numbers of one or two channels, their units, and what they were taken for."""
    first, last = channels[0], channels[-1]
    if options.phase:
        size, units = first.numbers(), units_of([first], options.units)
        if in_decibels(units):
            size, units = 10 ** (size / 20), ""
        field = size * np.exp(1j * radians_of(last, options.phase_units))
        return [field.real, field.imag], units, f"{first.label} with the phase in {last.label}"
    signals, units = [column.numbers() for column in channels], units_of(channels, options.units)
    if first is last:
        return signals, units, first.label
    if options.negative:
        return signals, units, f"{first.label} and {last.label} for the negatives"
    if in_decibels(units):
        raise InputError(f"X and Y have signs, so they cannot be in {units}. Name one --column.")
    return signals, units, f"{first.label} as X and {last.label} as Y"


def _channels(columns: list[Column], options: ImportOptions) -> list[Column]:
    if not columns:
        raise InputError("No column is left for the readings.")
    if options.column is None:
        return evident_channels(columns)
    keys = {name: getattr(options, name) for name in ("column", "quadrature", "phase", "negative")}
    channels = [named(columns, key, option) for option, key in keys.items() if key is not None]
    if len(set(channels)) < len(channels):
        raise InputError(f"{channels[0].label} is named twice.")
    return channels


def _samples_side_by_side(columns: list[Column], options: ImportOptions) -> list[Column]:
    """A trace that has a row for each mask."""
    samples = [c for c in columns if not (is_counter(c) or is_time(c) or runs_on(c.values))]
    if len(samples) != options.samples_per_mask or options.column is not None:
        raise InputError(
            f"There is a row for each mask, so each needs {options.samples_per_mask} samples and "
            f"no --column. The rows have {len(samples)}."
        )
    return samples


def _spans(
    samples: int, count: int, trigger: Column | None, rows: Rows, options: ImportOptions
) -> Spans:
    if trigger:
        return triggered_spans(trigger.numbers()[rows], count, options.edge)
    each, skipped = options.samples_per_mask or 1, options.skip_samples
    if skipped is not None:
        samples = min(max(samples - skipped, 0), count * each)
    try:
        return even_spans(samples, count, each) + (skipped or 0)
    except InputError as error:
        if samples < count * each:
            raise
        raise InputError(f"{error} Or give --skip-samples, for those before the first.") from None
