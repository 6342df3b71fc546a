"""`import_run`: pairs a lab's readings with its masks."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import InstanceOf

from thzcam.errors import Error, require_choice
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath, check_new
from thzcam.storage.importing.arrays import Source, naming
from thzcam.storage.importing.masks.stacks import find_masks
from thzcam.storage.importing.options import ImportOptions
from thzcam.storage.importing.readings import read_table, take_readings
from thzcam.storage.importing.table import Table
from thzcam.storage.run import Flag, Run, RunInfo
from thzcam.storage.run_file import save_run
from thzcam.validation import valid

_OPTIONS, _INFO = ({field.name for field in fields(kind)} for kind in (ImportOptions, RunInfo))
_PREVIEWED_ROWS = 8


class ColumnPreview(NamedTuple):
    place: int  # What to give as `column`.
    label: str
    first_values: list[float]


class Preview(NamedTuple):
    run: Run | None
    error: Error | None
    columns: list[ColumnPreview]


def import_run(
    readings: Source,
    masks: Source,
    optics: Optics,
    *,
    output: StrPath | None = None,
    **options: Any,
) -> Run:
    """A run from files or arrays, which is also saved if `output` names a new run file.

    `masks` may also name one of `RECIPES`. `options` are the fields of `ImportOptions`, such as
    `column` and `samples_per_mask`, and those of `RunInfo`, such as `sample`, or a whole
    `RunInfo` as `info`.
    """
    path = None if output is None else check_new(valid("output", output, Path))
    run = _imported(readings, masks, optics, options, on_table=lambda _: None)
    if path:
        run.path = path
        save_run(run, path)
    return run


def preview_import(readings: Source, masks: Source, optics: Optics, **options: Any) -> Preview:
    """What `import_run` would give or raise, and the columns that it found."""
    columns: list[ColumnPreview] = []

    def note_columns(table: Table) -> None:
        for column in table.columns:
            first_values = column.values[:_PREVIEWED_ROWS].tolist()
            columns.append(ColumnPreview(column.place, column.label, first_values))

    try:
        return Preview(_imported(readings, masks, optics, options, note_columns), None, columns)
    except Error as error:
        return Preview(None, error, columns)


def _imported(
    readings: Source,
    masks: Source,
    optics: Optics,
    given: dict[str, Any],
    on_table: Callable[[Table], None],
) -> Run:
    valid("optics", optics, InstanceOf[Optics])
    for name in given:
        require_choice("option", name, {"info", *_OPTIONS, *_INFO})
    options = ImportOptions(**{name: given[name] for name in given.keys() & _OPTIONS})
    info = valid("info", given.get("info", RunInfo()), InstanceOf[RunInfo])
    info = replace(info, **{name: given[name] for name in given.keys() & _INFO - _OPTIONS})

    with naming(masks, "The masks"):
        stack = find_masks(masks, optics.shape, options)
    rows = stack.count // 2 if options.negative else stack.count
    with naming(readings, "The readings"):
        ignored = stack.variable if _is_same_file(readings, masks) else None
        on_table(table := read_table(readings, rows, options, ignored))
        taken = take_readings(table, rows, options)
    with naming(masks, "The masks"):
        patterns, how = stack.load()

    origin = {
        "readings": f"{_name_of(readings)}, {table.description}, {taken.description}",
        "masks": ", ".join([_name_of(masks), *how]),
    }
    return Run(
        patterns,
        taken.values,
        optics,
        info=replace(
            info, units=taken.units or info.units, settings={**info.settings, "import": origin}
        ),
        quadratures=taken.quadratures,
        status=np.where(taken.overloaded, Flag.TAKEN | Flag.OVERLOAD, Flag.TAKEN),
    )


def _is_same_file(one: Source, other: Source) -> bool:
    if isinstance(one, str | os.PathLike) and isinstance(other, str | os.PathLike):
        return Path(one).resolve() == Path(other).resolve()
    return False


def _name_of(source: Source) -> str:
    return Path(source).absolute().name if isinstance(source, str | os.PathLike) else "an array"
