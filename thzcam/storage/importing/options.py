"""What a user can say about the files to import, and the error that asks for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Annotated, Any, Literal

from pydantic import Field

from thzcam.errors import InputError
from thzcam.storage.traces import UNSETTLED, Edge
from thzcam.validation import Count, NotNegative, Whole, check_fields

ColumnKey = Count | str  # A number from 1, or a name.
_MOST_LISTED = 12


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """Each is needed only where the files leave doubt. docs/import.md has the details."""

    column: ColumnKey | None = None  # The readings, or a lock-in's X.
    quadrature: ColumnKey | None = None  # A lock-in's Y.
    phase: ColumnKey | None = None  # Where `column` is a field's amplitude.
    phase_units: Literal["deg", "rad"] | None = None
    units: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    sort_by: ColumnKey | None = None  # An index, file name or time that gives the masks' order.
    keep_order: bool = False  # The rows are in the masks' order, whatever their columns say.

    pairs: Literal["interleaved", "blocks"] | None = None  # Each mask, and its negative.
    negative: ColumnKey | None = None  # The readings of the negatives, beside those of the masks.

    samples_per_mask: Count | None = None
    skip_samples: Whole | None = None  # Before the first mask, in a trace longer than the scan.
    trigger: ColumnKey | None = None
    edge: Edge = "rising"
    unsettled: Annotated[NotNegative, Field(lt=1)] = UNSETTLED

    variable: str | None = None  # The masks, in a file that holds several arrays.
    flatten: Literal["rows", "columns"] | None = None
    crop: tuple[Whole, Whole, Count, Count] | None = None  # Top, left, height and width.
    grey: bool = False
    signed: bool = False  # What blocks counts as -1: each reading is a difference.
    count: Count | None = None  # Only so many of the masks were shown.
    seed: Whole = 0

    def __post_init__(self) -> None:
        check_fields(self)
        for one, other in (
            ("pairs", "negative"),
            *combinations(("quadrature", "phase", "negative"), 2),
            ("samples_per_mask", "trigger"),
            ("sort_by", "keep_order"),
        ):
            if getattr(self, one) and getattr(self, other):
                raise InputError(f"Give {flag(one)} or {flag(other)}, not both.")
        for one, needed in (
            ("quadrature", "column"),
            ("phase", "column"),
            ("negative", "column"),
            ("skip_samples", "samples_per_mask"),
        ):
            if getattr(self, one) is not None and getattr(self, needed) is None:
                raise InputError(f"{flag(one)} needs {flag(needed)} too.")

    @property
    def is_trace(self) -> bool:
        return self.samples_per_mask is not None or self.trigger is not None


class ChoiceError(InputError):
    """The files can be read in several ways. Setting `option` to a key of `choices` settles it."""

    def __init__(
        self, question: str, option: str = "", choices: Mapping[Any, str] | None = None
    ) -> None:
        super().__init__(question)
        self.option, self.choices = option, dict(choices or {})

    @property
    def question(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        listed = ", ".join(islice(self.choices.values(), _MOST_LISTED))
        more = f", ... ({len(self.choices)} in all)" if len(self.choices) > _MOST_LISTED else ""
        return f"{self.question} Choose with {flag(self.option)}: {listed}{more}."


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
