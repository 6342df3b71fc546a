"""`import_run`: pairs a lab's readings with its masks."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from thzcam.errors import InputError, require_choice
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath, check_new
from thzcam.storage.importing.array_table import array_table
from thzcam.storage.importing.arrays import ARRAY_SUFFIXES, Source, naming
from thzcam.storage.importing.columns import choose_channels
from thzcam.storage.importing.masks import find_masks
from thzcam.storage.importing.text_table import text_table
from thzcam.storage.run import Flag, Run, RunInfo
from thzcam.storage.run_file import save_run

_SCPI_OVERLOAD = 9.9e37  # What a multimeter logs for a reading beyond its range.


def import_run(
    readings: StrPath | ArrayLike,
    masks: StrPath | ArrayLike,
    optics: Optics,
    *,
    column: str | int | None = None,
    quadrature: str | int | None = None,
    decimal: str | None = None,
    variable: str | None = None,
    output: StrPath | None = None,
    **info: Any,
) -> Run:
    """A run from files or arrays, which is also saved if `output` names a new run file.

    `column` and `quadrature` pick the signal and a lock-in's Y, by name or by number from 1.
    `decimal` is "." or ",", and `variable` names the masks in a file of several arrays. Each is
    needed only where a file leaves doubt. `info` takes the fields of `RunInfo`, such as `sample`.
    """
    if not isinstance(optics, Optics):
        raise InputError(f"optics must be a thzcam.Optics, not {type(optics).__name__}.")
    require_choice("decimal mark", decimal or ".", ".,")
    path = None if output is None else check_new(output)
    with naming(masks, "The masks"):
        stack = find_masks(masks, optics.shape, variable)
    with naming(readings, "The readings"):
        if isinstance(readings, str | os.PathLike) and not _holds_arrays(readings):
            table = text_table(Path(readings), stack.count, decimal)
        else:
            table = array_table(readings, stack.count)
        signal, second = choose_channels(table, column, quadrature)
        values = signal.numbers()
        if not np.isfinite(values).any():
            raise InputError(f"{signal.label} holds no numbers.")
        quadratures = second.numbers() if second else np.full(stack.count, np.nan)
    with naming(masks, "The masks"):
        patterns = stack.load()

    channels = f"{signal.label} as X and {second.label} as Y" if second else signal.label
    origin = {
        "readings": f"{_name_of(readings)}, {table.description}, {channels}",
        "masks": f"{_name_of(masks)}, {stack.description}",
    }
    info = {"units": signal.units, "settings": {"import": origin}, **info}
    overloaded = np.fmax(abs(values), abs(quadratures)) >= _SCPI_OVERLOAD
    run = Run(
        patterns,
        values,
        optics,
        info=RunInfo(**info),
        path=path,
        quadratures=quadratures,
        status=np.where(overloaded, Flag.TAKEN | Flag.OVERLOAD, Flag.TAKEN),
    )
    if path:
        save_run(run, path)
    return run


def _holds_arrays(path: StrPath) -> bool:
    return Path(path).suffix.lower() in ARRAY_SUFFIXES


def _name_of(source: Source) -> str:
    return Path(source).absolute().name if isinstance(source, str | os.PathLike) else "an array"
