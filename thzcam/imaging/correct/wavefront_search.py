"""Tilts and curvatures to try, where steps alone would not find the beam's."""

from collections.abc import Iterator

import numpy as np

from thzcam.imaging.correct.bench_fit import BenchFit
from thzcam.optics.parameters import GROUPS
from thzcam.readings.lockin_phase import Values

_NAMES = (*GROUPS["tilt"], *GROUPS["curvature"])
# Phases at the edge of the field.
_BETWEEN_STARTS_RAD = 1.4  # Each start draws in about half of that.
_TRIALS_RAD = (0.35, 0.12)  # Down to what shades an open beam by less than its noise.
_MOST_MOVES = 6  # Of one size and direction, which reach past the next start.


def by_trial(fit: BenchFit) -> BenchFit:
    """Follows the cost itself: a wide scene takes up a wrong wavefront as shading, which leaves
    little misfit to step along.
    """
    start = fit
    for phase_rad in _TRIALS_RAD if _is_free(fit) else ():
        for move in phase_rad * _moves_per_rad(fit):
            ahead = _followed(fit, move)
            fit = _followed(fit, -move) if ahead is fit else ahead
        if fit is start:
            break
    return fit


def wavefronts(fit: BenchFit, rings: int) -> Iterator[Values]:
    """Tilts on rings and on the stripes that they leave in the readings, and curvatures."""
    if not _is_free(fit):
        return
    down, across, curved = _moves_per_rad(fit)
    sizes = range(1, rings + 1)
    places = [n * np.exp(2j * np.pi * np.arange(6 * n) / (6 * n)) for n in sizes]
    stripes = _stripes_rad(fit)
    tilts = np.r_[[stripes, -stripes] if stripes else [], _BETWEEN_STARTS_RAD * np.hstack(places)]
    yield from (fit.vector + tilt.real * down + tilt.imag * across for tilt in tilts)
    for n in sizes:
        yield from (fit.vector + sign * n * _BETWEEN_STARTS_RAD * curved for sign in (1, -1))


def _followed(fit: BenchFit, move: Values) -> BenchFit:
    for _ in range(_MOST_MOVES):
        if (moved := fit.at(fit.vector + move)).cost >= fit.cost:
            break
        fit = moved
    return fit


def _is_free(fit: BenchFit) -> bool:
    return {*_NAMES} <= {*fit.space.names}


def _half_mm(fit: BenchFit) -> float:
    optics = fit.corrected.observations.optics
    return max(optics.shape) * optics.pixel_mm / 2


def _moves_per_rad(fit: BenchFit) -> Values:
    """The changes of the vector that turn the phase at the edge by a radian: one for each name."""
    here, half_mm = fit.parameters, _half_mm(fit)
    tilt_rad = fit.corrected.observations.optics.wavelength_mm / (2 * np.pi * half_mm)
    changes = (np.degrees(tilt_rad), np.degrees(tilt_rad), 2 * tilt_rad / half_mm)
    moved = (
        here._replace(**{name: getattr(here, name) + change})
        for name, change in zip(_NAMES, changes, strict=True)
    )
    return np.array([fit.space.vector(each) - fit.space.vector(here) for each in moved])


def _stripes_rad(fit: BenchFit) -> complex:
    """The strongest wave, down + i across, in what each mask pixel adds to the readings."""
    observations, problem = fit.corrected.observations, fit.corrected.quick.problem
    shape, part = observations.optics.shape, observations.readings.parts[0]
    chosen = (problem.used & observations.readings.coding)[part]
    excess = (problem.readings[part] - problem.readings[part][chosen].mean()) * chosen
    sketch = observations.stacks[0].combined(excess[None])
    side = 4 * max(shape)
    power = abs(np.fft.fft2(sketch.real.reshape(shape), (side, side)))
    phases_rad = 2 * np.pi * _half_mm(fit) * np.fft.fftfreq(side, observations.optics.pixel_mm)
    return complex(*phases_rad[list(np.unravel_index(power.argmax(), power.shape))])
