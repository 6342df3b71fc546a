"""The beam's departure from a Gaussian, as weights of cosines under a smooth prior."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from thzcam.optics.convolution import Field
from thzcam.optics.parameters import Array

# Along each side. With their phases, that is about as many numbers as a usual run has readings.
MOST_ORDERS = 16
_FAINTEST = np.exp(-4)  # The prior's share at twice its reach, beyond which nothing is fitted.


def envelope(orders: int, reach: float) -> Array:
    """The prior's spread for each pair of orders, for a ripple of rms 1. The gain has order 0."""
    spreads = np.exp(-((np.hypot(*np.indices((orders, orders))) / reach) ** 2))
    spreads[0, 0] = spreads[spreads < _FAINTEST] = 0
    mean_squares = np.where(np.arange(orders), 0.5, 1)
    return np.asarray(spreads / np.sqrt(2 * mean_squares @ spreads**2 @ mean_squares))


@dataclass(frozen=True)
class Ripple:
    """Tables by (order down, order across). By default there is no ripple, and nothing to fit."""

    weights: Field = field(default_factory=lambda: np.zeros((0, 0), complex))
    spreads: Array = field(default_factory=lambda: np.zeros((0, 0)))
    rms: float = 0.0  # That the prior expects.
    noise: float = 0.0  # In `Measurement.signal`, as it was judged along with that.

    def __bool__(self) -> bool:
        return bool(self.spreads.any())

    @property
    def vector(self) -> Array:
        """The real and imaginary part of each free weight, in units of its spread."""
        free = self.spreads > 0
        return np.asarray(self.weights[free] / self.spreads[free]).view(float)

    def at(self, vector: Array) -> Self:
        weights, free = np.zeros_like(self.weights), self.spreads > 0
        weights[free] = np.ascontiguousarray(vector).view(complex) * self.spreads[free]
        return replace(self, weights=weights)

    def under(self, spreads: Array, rms: float = 1.0, noise: float = 0.0) -> Self:
        """What of this ripple another prior, of `rms` times these spreads, has room for."""
        weights = np.where(spreads > 0, self.weights if self else 0, 0j)
        return replace(self, weights=weights, spreads=rms * spreads, rms=rms, noise=noise)

    def by_vector(self, slopes: Field) -> Array:
        """From slopes (readings, orders, orders) by the real part + i × the imaginary part."""
        free = self.spreads > 0
        return np.ascontiguousarray(slopes[:, free] * self.spreads[free]).view(float)

    @cached_property
    def setting(self) -> tuple[tuple[tuple[float, float], ...], ...] | None:
        """As `Optics.beam_ripple`."""
        if not self:
            return None
        size = 1 + np.flatnonzero(self.spreads.any(axis=0))[-1]
        rows = self.weights[:size, :size].tolist()
        return tuple(tuple((weight.real, weight.imag) for weight in row) for row in rows)
