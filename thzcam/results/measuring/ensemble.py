"""How every measurement gets its error: it is repeated on maps that the readings allow as well."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.results.data import MAP_UNITS, Image, MapName, ResultData
from thzcam.results.grid import Grid


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A map, and after it the same map with each draw of its error added."""

    maps: NDArray[np.float64]  # (1 + draws, rows, cols)
    grid: Grid

    @classmethod
    def of(cls, result: ResultData, name: MapName, of_bench: bool = True) -> Self:
        values, errors = result.required_map(name), result.error_draws(name, of_bench)
        return cls(np.concatenate([values[None], values + errors]), result.grid)

    @property
    def values(self) -> Image:
        return np.asarray(self.maps[0])


def with_error(readouts: NDArray[Any]) -> tuple[Any, Any]:
    """The value and standard error of what was read from each map. With no draws, that is NaN."""
    value, others = readouts[0], readouts[1:]
    error = np.sqrt(np.mean((others - value) ** 2, axis=0)) if len(others) else value * np.nan
    return (value, error) if value.ndim else (float(value), float(error))


def level_of(samples: NDArray[Any]) -> NDArray[Any]:
    """In each map, the mean of (maps, samples) of one level, in which the surer count for more."""
    weights = 1 / (np.nan_to_num(with_error(samples)[1]) ** 2 + 1e-12)
    return np.asarray(np.average(samples, axis=1, weights=weights))


@dataclass(frozen=True, kw_only=True, eq=False)
class Measured:
    """What all measurements have. Each error is a standard deviation, or NaN if there is none."""

    of: MapName
    outlines_mm: list[NDArray[np.float64]] = field(repr=False)  # Lines of (y, x), to draw.
    warnings: list[str] = field(repr=False)  # The result's, and the measurement's own.

    @property
    def unit(self) -> str:
        """Of the map."""
        return MAP_UNITS[self.of]


def plus_minus(value: float, error: float, unit: str = "") -> str:
    """As in "4.012 ± 0.021 mm": to two digits of the error."""
    if not 0 < error < math.inf:
        return f"{value:.4g} {unit}".strip()
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{value:z.{decimals}f} ± {error:.{decimals}f} {unit}".strip()
