"""How the errors of a map's pixels go together, which sets the error of anything measured on it.

The pixels' σ cannot simply be added. Left to the prior, neighbours would err alike; the readings
then pin down whichever patterns they see well. So the error is taken as Gaussian, with the inverse
covariance (prior's covariance)⁻¹ + (information in the readings). benchmarks/measuring.py fits the
constants, and checks the errors against the truth.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Maps = NDArray[Any]

DRAWS = 48  # A stated error is then itself good to a tenth.
_SPILL = 0.3  # The share of a pixel's variance given to its neighbours: σ comes from few draws.
# For errors of a known size. The patterns are orthogonal, so that the variances add exactly.
_SIGNS = np.tile([[1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]], DRAWS // 4)[..., None, None]
_SCALE_ERROR = 0.003  # What the pixels' coarseness leaves even of a perfect bench's total.
_STEPS = 10  # Of conjugate gradients. More change the errors by a few per cent.


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """What the readings say about one map. Each array has the map's shape."""

    information: Maps  # The inverse variance that they leave each cosine (DCT-II) of the map.
    light: Maps  # How much better than on average they see each pixel.
    pull: Maps  # The slope of their log-likelihood at the map: what the prior has overruled.
    total: Maps  # Weights whose sum with the map they know best: to ±1.
    too_dim: float = 0.0  # The share by which they want the whole map brighter. Not in `pull`.
    bench_error: float = 0.0  # Relative, and common to all pixels and to all results of the bench.
    anchor: Maps | None = None  # The pixels by which the map's 1, or a phase's 0, was set.


@dataclass(frozen=True)
class PriorErrors:
    """The errors before the readings have their say, in units of each pixel's σ."""

    alone: float = 0.7
    shared: float = 1.0  # With the pixels within about `reach_px`.
    reach_px: float = 2.0
    near_bound: float = 0.7  # The most that σ can be, over a pixel's distance from 0 or 1.
    least_sd: float = 0.001  # Of a transmission, or in radians.


FITTED = PriorErrors()


def draw_errors(
    values: Maps,
    sd: Maps,
    model: ErrorModel | None,
    ceiling: float | None,
    prior: PriorErrors = FITTED,
) -> Maps:
    """Errors that the map may well have, (draws, rows, cols). The same each time.

    A transmission lies between 0 and its `ceiling`, and a phase has None. With no model the
    readings get no credit, so the errors are too large.
    """
    from scipy.ndimage import gaussian_filter

    bounded = ceiling is not None and model is not None
    gap = np.minimum(values, (ceiling or 0) - values).clip(min=0) if bounded else np.inf
    sd = np.fmin(np.nan_to_num(sd), prior.near_bound * gap)
    variance = (1 - _SPILL) * sd**2 + _SPILL * gaussian_filter(sd**2, 0.7) + prior.least_sd**2
    sd, spectrum = np.sqrt(variance, dtype=np.float32), _spectrum(sd.shape, prior)
    rng = np.random.default_rng(0)
    free, noise = rng.standard_normal((2, DRAWS, *sd.shape), np.float32)
    if model is None:
        return np.asarray(sd * from_cosines(spectrum * free))

    # In the prior's own coordinates y, with error = sd · idct(spectrum · y), the covariance is
    # (1 + AᵀA)⁻¹. To solve for white noise plus Aᵀ of white noise is to draw from it.
    lit, clarity = (sd * model.light).astype(np.float32), np.sqrt(model.information, dtype="f4")

    def seen(y: Maps) -> Maps:
        return np.asarray(clarity * to_cosines(lit * from_cosines(spectrum * y)))

    def back(z: Maps) -> Maps:
        return np.asarray(spectrum * to_cosines(lit * from_cosines(clarity * z)))

    pull = model.pull * np.minimum(gap / sd, 1)  # At a bound it is no sign of a bias.
    known = spectrum * to_cosines(sd * np.array([model.total, pull], np.float32))
    solved = _solve(lambda y: y + back(seen(y)), np.concatenate([known, free + back(noise)]))
    along, errors = np.split(sd * from_cosines(spectrum * solved), [1])
    # The total is known so much better than the rest that it would stall the solver.
    excess = np.tensordot(errors, model.total) + np.append(0, rng.standard_normal(DRAWS))
    errors = errors - excess[:, None, None] * along / (np.vdot(along, model.total) + 1)
    errors[0] += model.too_dim * values
    if model.anchor is not None and (anchor := model.anchor.astype(bool)).any():
        errors -= errors[:, anchor].mean(axis=1)[:, None, None] * (1 if ceiling is None else values)
    bias, scatter = errors[0], errors[1:]
    return np.asarray(scatter + _SIGNS[0] * bias + _SIGNS[1] * _SCALE_ERROR * values, "f4")


def bench_errors(values: Maps, model: ErrorModel | None) -> Maps:
    """What adds to those draws, but cancels between two results of one bench."""
    return np.asarray(_SIGNS[2] * (model.bench_error if model else 0.0) * values, np.float32)


def to_cosines(maps: Maps) -> Maps:
    from scipy.fft import dctn

    return np.asarray(dctn(maps, axes=(-2, -1), norm="ortho"))


def from_cosines(amounts: Maps) -> Maps:
    from scipy.fft import idctn

    return np.asarray(idctn(amounts, axes=(-2, -1), norm="ortho"))


def _spectrum(shape: tuple[int, ...], prior: PriorErrors) -> Maps:
    """The amplitude of each cosine, for white errors plus ones whose correlation is exponential."""
    down, across = (np.arange(side) * np.pi / side * prior.reach_px for side in shape)
    shared = 2 * np.pi * prior.reach_px**2 / (1 + down[:, None] ** 2 + across**2) ** 1.5
    return np.asarray(np.sqrt(prior.alone**2 + prior.shared**2 * shared), np.float32)


def _solve(product: Callable[[Maps], Maps], targets: Maps) -> Maps:
    """Conjugate gradients, for each map of `targets` at once."""

    def dot(a: Maps, b: Maps) -> Maps:
        return np.asarray(np.einsum("kij,kij->k", a, b)[:, None, None] + 1e-30)

    solution, residual, direction = np.zeros_like(targets), targets, targets
    energy = dot(residual, residual)
    for _ in range(_STEPS):
        curved = product(direction)
        length = energy / dot(direction, curved)
        solution, residual = solution + length * direction, residual - length * curved
        previous, energy = energy, dot(residual, residual)
        direction = residual + energy / previous * direction
    return solution
