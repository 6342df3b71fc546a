"""The choices for a figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Protocol, Self, TypedDict, runtime_checkable

from pydantic import Field

from thzcam.errors import InputError, require_choice
from thzcam.results.data import MAP_UNITS
from thzcam.validation import Finite, check_fields

Limits = tuple[Finite, Finite]


@runtime_checkable
class Mark(Protocol):
    """A measurement: its lines are drawn on its map, and it is printed below."""

    @property
    def of(self) -> str: ...
    @property
    def outlines_mm(self) -> Sequence[Any]: ...
    @property
    def warnings(self) -> Sequence[str]: ...


class FigureOptions(TypedDict, total=False):
    """The fields of `FigureStyle`, as keyword arguments."""

    panels: Sequence[str] | str | None
    colours: Mapping[str, str] | str | None
    limits: Mapping[str, tuple[float, float]] | tuple[float, float] | None
    width_mm: float | None
    dpi: float
    measurements: Sequence[Mark]
    notes: bool
    warnings: bool


@dataclass(frozen=True)
class FigureStyle:
    """`colours` and `limits` are for the first panel, or tables by the maps' names."""

    panels: list[str] | str | None = None  # The maps to show; by default all.
    colours: dict[str, str] | str | None = None  # Matplotlib's colour maps.
    limits: dict[str, Limits] | Limits | None = None
    width_mm: Annotated[Finite, Field(ge=30, le=500)] | None = None  # Of the whole figure.
    dpi: Annotated[Finite, Field(ge=30, le=1200)] = 150
    measurements: tuple[Mark, ...] = ()
    notes: bool = True  # The sample's name, the caption and the corrections.
    warnings: bool = True

    def __post_init__(self) -> None:
        check_fields(self)
        tables = (table for table in (self.colours, self.limits) if isinstance(table, dict))
        for name in (*self.names, *(name for table in tables for name in table)):
            require_choice("map", name, MAP_UNITS)
        for low, high in self.by_map(self.limits, "image").values():
            if low >= high:
                raise InputError(f"limits are (lowest, highest), not ({low:g}, {high:g}).")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        for name in options:
            require_choice("option of a figure", name, (field.name for field in fields(cls)))
        return cls(**options)

    @property
    def names(self) -> list[str]:
        return [self.panels] if isinstance(self.panels, str) else self.panels or []

    @staticmethod
    def by_map(choice: Any, first: str) -> dict[str, Any]:
        return {} if choice is None else choice if isinstance(choice, dict) else {first: choice}


PLAIN = FigureStyle()
