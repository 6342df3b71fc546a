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
    units_of,
)
from thzcam.storage.importing.options import ImportOptions
from thzcam.storage.importing.order import Rows, check_order, follows_the_scan, sorted_rows
from thzcam.storage.importing.table import Column, Numbers, Table
from thzcam.storage.importing.text.long_tables import long_table
from thzcam.storage.importing.text.tables import TEXT_SUFFIXES, text_table
from thzcam.storage.importing.text.workbooks import WORKBOOK_SUFFIXES, workbook_table
from thzcam.storage.traces import Spans, even_spans, settled_means, triggered_spans

READING_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *ARRAY_SUFFIXES)
_SCPI_OVERLOAD = 9.9e37  # What a multimeter logs for a reading beyond its range.


class Readings(NamedTuple):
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
        return workbook_table(path, None if options.is_trace else count, options)
    if options.is_trace:
        return long_table(path, options.decimal)
    return text_table(path, count, options.decimal)


def take_readings(table: Table, count: int, options: ImportOptions) -> Readings:
    """With `options.negative`, each of the `count` masks gives two."""
    every = table.columns + table.stamps
    trigger = None if options.trigger is None else named(table.columns, options.trigger, "trigger")
    sorter = None if options.sort_by is None else named(every, options.sort_by, "sort_by")
    rows = sorted_rows(sorter) if sorter else slice(None)
    free = [column for column in table.columns if column not in (trigger, sorter)]

    if len(table) == count and (options.samples_per_mask or 1) > 1:
        channels = _samples_side_by_side(free, options)
        signals = [np.stack([column.numbers()[rows] for column in channels], 1).ravel()]
        taken = f"{channels[0].label} to {channels[-1].label}"
    else:
        channels = _channels(free, options)
        signals = [column.numbers()[rows] for column in channels]
        roles = ("", " for the negatives") if options.negative else (" as X", " as Y")
        labels = [c.label + role * (len(channels) > 1) for c, role in zip(channels, roles)]  # noqa: B905
        taken = " and ".join(labels)
    if not np.isfinite(signals[0]).any():
        raise InputError(f"{channels[0].label} holds no numbers.")
    for column in every:
        if not (options.keep_order or column in (*channels, trigger) or is_something_else(column)):
            check_order(table, column, rows)

    overloads = [abs(signal) >= _SCPI_OVERLOAD for signal in signals]
    if options.is_trace:
        spans = _spans(len(signals[0]), count, trigger, rows, options)
        signals = [settled_means(signal, spans, options.unsettled) for signal in signals]
        overloads = [settled_means(flags, spans, options.unsettled) > 0 for flags in overloads]
        usual = np.median(np.diff(spans))
        taken += f", {usual:g} samples a mask, averaged without the first {options.unsettled:.0%}"
    if options.negative:
        signals, overloads = [np.stack(signals, 1).ravel()], [np.stack(overloads, 1).ravel()]
    units = units_of(channels, options.units)
    if len(signals) > 1 and in_decibels(units):
        raise InputError(f"X and Y have signs, so they cannot be in {units}. Name one --column.")
    quadratures = signals[1] if len(signals) > 1 else np.full(len(signals[0]), np.nan)
    taken += f", in the order of {sorter.label}" if sorter else ""
    return Readings(signals[0], quadratures, np.any(overloads, 0), units, taken)


def _channels(columns: list[Column], options: ImportOptions) -> list[Column]:
    if options.column is None:
        return evident_channels(columns)
    keys = {name: getattr(options, name) for name in ("column", "quadrature", "negative")}
    channels = [named(columns, key, option) for option, key in keys.items() if key is not None]
    if len(set(channels)) < len(channels):
        raise InputError(f"{channels[0].label} is named twice.")
    return channels


def _samples_side_by_side(columns: list[Column], options: ImportOptions) -> list[Column]:
    """A trace that has a row for each mask."""
    samples = [column for column in columns if not follows_the_scan(column, surely=False)]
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
        samples = min(samples - skipped, count * each)
    try:
        return even_spans(samples, count, each) + (skipped or 0)
    except InputError as error:
        if samples < count * each:
            raise
        raise InputError(f"{error} Or give --skip-samples, for those before the first.") from None
