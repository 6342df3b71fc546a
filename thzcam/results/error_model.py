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
_STEPS = 12  # Of conjugate gradients. More change no error by 2 %.


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """What the readings say about one map. Each array has the map's shape."""

    information: Maps  # The inverse variance that they leave each cosine (DCT-II) of the map.
    light: Maps  # How much better than on average they see each pixel.
    pull: Maps  # The slope of their log-likelihood at the map: what the prior has overruled.
    total: Maps  # Weights whose sum with the map they know best: to ±1.
    scale_error: float = 0.0  # Relative, and common to all pixels: that of the gain.
    anchor: Maps | None = None  # The pixels by which the map's 1, or a phase's 0, was set.


@dataclass(frozen=True)
class PriorErrors:
    """The errors before the readings have their say, in units of each pixel's σ."""

    alone: float = 0.8
    shared: float = 0.7  # With the pixels within about `reach_px`.
    reach_px: float = 2.0
    spill: float = 0.3  # The share of a pixel's variance that belongs to its neighbours.
    floor: float = 0.003  # In the map's units: clipping at 0 and 1 makes some σ vanish.


FITTED = PriorErrors()


def draw_errors(
    values: Maps,
    sd: Maps,
    model: ErrorModel | None,
    is_phase: bool = False,
    prior: PriorErrors = FITTED,
) -> Maps:
    """Errors that the map may well have, (draws, rows, cols). The same each time.

    With no model, the readings get no credit, and so the means of large regions err less than this.
    """
    from scipy.ndimage import gaussian_filter

    variance = np.nan_to_num(sd) ** 2
    variance = (1 - prior.spill) * variance + prior.spill * gaussian_filter(variance, 0.7)
    sd, spectrum = np.sqrt(variance + prior.floor**2, dtype=np.float32), _spectrum(sd.shape, prior)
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

    known = spectrum * to_cosines(sd * np.array([model.total, model.pull], np.float32))
    solved = _solve(lambda y: y + back(seen(y)), np.concatenate([known, free + back(noise)]))
    along, errors = np.split(sd * from_cosines(spectrum * solved), [1])
    # The total is known so much better than the rest that it would stall the solver.
    excess = np.tensordot(errors, model.total) + np.append(0, rng.standard_normal(DRAWS))
    errors = errors - excess[:, None, None] * along / (np.vdot(along, model.total) + 1)
    bias, scatter = errors[0], errors[1:]
    # Signs by two patterns that are orthogonal, so that the two variances add exactly.
    signs = np.tile([[1, 1], [-1, 1], [1, -1], [-1, -1]], (DRAWS // 4, 1))
    errors = scatter + np.tensordot(signs, [bias, model.scale_error * values], 1)
    if model.anchor is not None and (anchor := model.anchor.astype(bool)).any():
        errors -= errors[:, anchor].mean(axis=1)[:, None, None] * (1 if is_phase else values)
    return np.asarray(errors, np.float32)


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
