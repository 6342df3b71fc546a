"""How well the spectral method does on large complex Gaussian matrices, under any pair of a true
noise and a preprocessing T with supremum 1. All follows from three means, of u = T/(λ - T).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr

from thzcam.retrieval.spectral.preprocessing import TRUNCATION, Values, expected_power, preprocess

_NODES = 20_000
_BRIGHTEST = 100  # The chance of a brighter reading is below 1e-30 under every noise.
_LOG_GAPS = np.linspace(-28, 28, 57)  # Of λ - 1, where roots are sought.


@dataclass(frozen=True)
class Theory:
    """A table over the values that a reading can take."""

    probability: Values
    power: Values  # E[|s|² | y] under the true noise.
    weight: Values  # T(y).

    @classmethod
    def of(
        cls, noise: str, variance: float | None, preprocessing: str, postulated: float | None
    ) -> Self:
        readings, probability = _distribution(noise, variance)
        power = expected_power(readings, noise, variance)
        if (preprocessing, postulated) == (noise, variance):  # The optimum itself, with no floor.
            return cls(probability, power, 1 - 1 / power)
        weight = preprocess(readings, preprocessing, postulated, mean=1.0)
        supremum = TRUNCATION if preprocessing == "truncation" else 1
        return cls(probability, power, weight / supremum)

    def threshold(self) -> float:
        """The m/n above which the estimate is always correlated with the signal."""

        def lead(log_gap: float) -> float:
            return self._signal(log_gap) - self._bulk(log_gap)

        behind = [log_gap for log_gap in _LOG_GAPS if lead(log_gap) <= 0]
        if not behind:
            return 1 / self._signal(_LOG_GAPS[0])
        if behind[-1] == _LOG_GAPS[-1]:
            return np.inf
        return 1 / self._signal(brentq(lead, behind[-1], behind[-1] + 1))

    def similarity(self, ratio: float) -> float:
        """The cos² of the angle between the estimate and the signal, at m/n = `ratio`."""
        edge, far = _LOG_GAPS[0], _LOG_GAPS[-1] + np.log1p(ratio)
        if ratio * self._bulk(edge) > 1:
            edge = brentq(lambda log_gap: ratio * self._bulk(log_gap) - 1, edge, far)
        if ratio * self._signal(edge) <= 1:
            return 0.0
        root = brentq(lambda log_gap: ratio * self._signal(log_gap) - 1, edge, far)
        margin = max(1 / ratio - self._bulk(root), 0)
        return float(margin / (margin + self.probability @ (self.power * self._u(root) ** 2)))

    def _signal(self, log_gap: float) -> float:
        """g(λ) = E[(|s|² - 1) u]"""
        return float(self.probability @ ((self.power - 1) * self._u(log_gap)))

    def _bulk(self, log_gap: float) -> float:
        """h(λ) = E[u²]"""
        return float(self.probability @ self._u(log_gap) ** 2)

    def _u(self, log_gap: float) -> Values:
        return np.asarray(self.weight / (np.exp(log_gap) + (1 - self.weight)))


def _distribution(noise: str, variance: float | None) -> tuple[Values, Values]:
    """Readings and their probabilities, when |s|² is exponential with mean 1."""
    if noise == "poisson":
        counts = np.arange(_BRIGHTEST, dtype=np.float64)
        return counts, 0.5 ** (counts + 1)
    sigma = np.sqrt(variance or 0)
    fine = max(sigma, 1e-3)  # Nodes crowd within this of 0, where the density turns sharply.
    ends = np.arcsinh(np.array([-12 * sigma, 12 * sigma + _BRIGHTEST]) / fine)
    edges = fine * np.sinh(np.linspace(ends[0], ends[1], _NODES + 1))
    readings = (edges[1:] + edges[:-1]) / 2
    log_density = -readings
    if sigma:
        log_density += sigma**2 / 2 + log_ndtr(readings / sigma - sigma)
    return readings, np.exp(log_density) * np.diff(edges)
