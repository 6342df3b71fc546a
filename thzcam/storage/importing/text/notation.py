"""Numbers as spreadsheets and loggers write them, with either decimal mark."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError
from thzcam.storage.importing.options import ChoiceError

MARKS = {".": '"." for decimal points', ",": '"," for decimal commas'}
# What spreadsheets, R, MATLAB and Windows' C library write where there is no number.
_MISSING = re.compile(
    r"|[-+]?(nan(\(\w+\))?|inf(inity)?|1[.,]#\w+)|n/?a|null|none|-+|[–—?]|#(n/a|nv|[\w/]+[!?])",
    re.IGNORECASE,
)
UNIT = re.compile(r"[pnuµμmk]?[VAW](?:rms|dc|DC)?|counts|a\.u\.|[dD][bB](?:[mMvVWc]|FS|[muµμ]V)?")
_TELLING_CELLS = 5000
_LONGEST_CELL = 200
_SPACERS = " '’\u00a0\u202f\u2009"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{3}})+(?![eE]))"
    value = rf"[-+−]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eEdD][-+−]?\d+)?"
    return re.compile(rf"(?P<value>{value})(?:\s*(?P<unit>{UNIT.pattern}))?", re.ASCII)


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−dD", ".-ee", other + _SPACERS) for mark, other in (".,", ",.")
}


def tidy(cell: str) -> str:
    """Without the padding that loggers leave, and short enough for any pattern to be quick."""
    cell = cell.strip().strip("\0\x1a")
    return cell if len(cell) <= _LONGEST_CELL else cell[:_LONGEST_CELL] + "…"


def is_number(cell: str) -> bool:
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def likely_mark(cells: list[str]) -> str:
    """The decimal mark under which the most cells are numbers."""
    if not any("," in cell or cell.count(".") > 1 for cell in cells):
        return "."
    telling = [cell for cell in cells if "," in cell or "." in cell][:_TELLING_CELLS]
    return max(",.", key=lambda mark: sum(map(bool, map(_NUMBER[mark].fullmatch, telling))))


def parse(cells: list[str], mark: str) -> NDArray[np.float64]:
    """The values, with NaN for whatever is no number."""
    if re.fullmatch(rf"[-+0-9eE{mark}]*", "".join(cells)):  # Plain numbers need no closer look.
        with suppress(ValueError):
            return np.array([float(cell.replace(mark, ".")) for cell in cells])
    matches, plain = _NUMBER[mark].fullmatch, _TO_PYTHON[mark]
    return np.array(
        [float(n["value"].translate(plain)) if n else np.nan for n in map(matches, cells)]
    )


def unit_of(cell: str) -> str:
    """The unit that a cell is, or that follows its number."""
    if not cell[-1:].isalpha():
        return ""
    number = _NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell)
    return number["unit"] if number else cell if UNIT.fullmatch(cell) else ""


def refusal(
    cells: list[str], values: NDArray[np.float64], mark: str, place_of: Callable[[int], str]
) -> InputError | None:
    """The error for the first cell that is neither a number nor missing."""
    for row in np.flatnonzero(np.isnan(values)).tolist():
        if not is_missing(cells[row]):
            return InputError(
                f"In {place_of(row)}, {cells[row][:40]!r} is not a number with the decimal mark "
                f"{mark!r}. Correct it, or write NaN if the reading is missing."
            )
    return None


def doubt_of_mark(
    cells: list[str], mark: str, usual_mark: str, place_of: Callable[[int], str]
) -> InputError | None:
    """The error for cells that are all numbers under the other decimal mark too."""
    marked = [row for row, cell in enumerate(cells) if mark in cell and not is_missing(cell)]
    other = _NUMBER["," if mark == "." else "."]
    if not marked or not all(other.fullmatch(cells[row]) for row in marked):
        return None
    # A logger writes 1.234 throughout; only a spreadsheet that groups mixes that with 512.
    if mark == usual_mark and not any(c.lstrip("+-−").isdigit() and c != "0" for c in cells):
        return None
    place, cell = place_of(marked[0]), cells[marked[0]]
    question = f"In {place}, the {mark!r} of {cell} may be a decimal mark or group thousands."
    return ChoiceError(question, "decimal", MARKS)
