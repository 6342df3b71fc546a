"""`Table`: columns of numbers, from whichever kind of file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError

Numbers = NDArray[np.float64]

MAX_NUMBERS = 50_000_000  # 400 MB in memory.
_UNITS = re.compile(r"[(\[（]([^()\[\]（）]*)[)\]）]")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, eq=False)
class Column:
    place: int  # From 1.
    name: str
    values: Numbers  # NaN where there is no number.
    cells: Sequence[str] = ()  # As they were written, if they were text.
    stated_units: str = ""  # Elsewhere than in the name.
    doubt: InputError | None = None  # Why the values will not do as readings.

    def numbers(self) -> Numbers:
        if self.doubt:
            raise self.doubt
        return self.values

    @property
    def label(self) -> str:
        return f"column {self.place}" + (f" ({self.name!r})" if self.name else "")

    @property
    def bracketed(self) -> str:
        """The units of a name such as `Signal (mV)`."""
        return "".join(_UNITS.findall(self.name)[-1:]).strip()

    @cached_property
    def words(self) -> list[str]:
        """Of the name without its brackets. `StageX` has two."""
        spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _UNITS.sub(" ", self.name))
        return _WORD.findall(spaced.casefold())


@dataclass(frozen=True)
class Table:
    columns: list[Column]  # Those that hold numbers.
    place_of: Callable[[int], str]  # Where in the file a row is.
    description: str
    stamps: list[Column] = field(default_factory=list)  # Times and file names, as numbers.

    def __len__(self) -> int:
        return len(self.columns[0].values)


def count_mismatch(found: int, count: int, where: str, remedy: str = "") -> InputError:
    if found < count:
        usual = (
            "Put NaN in the place of each missing reading, so that the others keep theirs, or "
            "give --count if only the first masks were shown."
        )
    elif found == 2 * count:
        usual = "If each mask was followed by its negative, give --pairs interleaved."
    elif found > 2 * count:
        usual = "If this is a raw trace, give --samples-per-mask or --trigger."
    else:
        usual = "Remove what is no reading, or give the masks that belong to these."
    readings = f"{found} reading{'s' * (found != 1)}"
    return InputError(f"There are {count} masks but {readings} ({where}). {remedy or usual}")
