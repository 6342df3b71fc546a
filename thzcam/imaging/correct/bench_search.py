"""Whether the bench differs from its entry and, if so, the way to the best of many minima."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from thzcam.imaging.correct.bench_fit import BenchFit, Solver
from thzcam.optics.parameters import GROUPS, Parameters, Space
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import Chosen
from thzcam.retrieval.mask_products import combine_masks
from thzcam.retrieval.operators import Array

_BLURS_PX = (0, 0.35, 0.6, 0.85, 1.1, 1.5)
_STANDOFF_TRIALS = 9  # About a depth of focus apart.
_FIRST_STEPS, _TRIAL_STEPS, _LAST_STEPS, _LEARNED_STEPS = 5, 3, 2, 6
_WELL_FITTED = 0.15
_SUSPECT, _SUSPECT_BY_CHANCE = 0.985, 0.6
_EDGE_PHASE_RAD = 1.7  # Between starts of the wavefront, each of which draws in about half of that.
_EVIDENT_CHI2, _LEAST_SPREADS = 9.0, 0.1  # Three standard errors, and a size that matters.
_DOUBT_DRAWS = 4


def is_suspect(entered: BenchFit) -> bool:
    """Whether a few small moves lower the cost, so that a search may pay."""
    optics, count = entered.corrected.observations.optics, entered.corrected.used.sum()
    step_mm = np.ptp(entered.space.standoff_range_mm) / (_STANDOFF_TRIALS - 1)

    def trials() -> Iterator[BenchFit]:
        yield (first := entered.descended(1))
        yield first.descended(1)
        yield from _along(entered, "standoff_mm", optics.standoff_mm + step_mm * np.array([-1, 1]))
        yield from _along(entered, "blur_mm2", np.array([_BLURS_PX[2] * optics.pixel_mm]) ** 2)

    share = _SUSPECT - _SUSPECT_BY_CHANCE / np.sqrt(count)
    return any(trial.cost < share * entered.cost for trial in trials())


def search(entered: BenchFit) -> BenchFit:
    starts = dict.fromkeys([entered, *_foci(entered)])
    best = with_best_blur(_best(start.descended(_FIRST_STEPS) for start in starts))
    if best.corrected.quick.unexplained > _WELL_FITTED:
        trials = [entered.at(vector).descended(_TRIAL_STEPS) for vector in _wavefronts(entered)]
        leading = sorted(trials, key=lambda fit: fit.cost)[:2]
        best = _best([best, *(_foci(trial)[0].descended(_FIRST_STEPS) for trial in leading)])
    return with_best_blur(best.descended(_LAST_STEPS)).descended(_LAST_STEPS)


def polished(fit: BenchFit, solver: Solver | None) -> BenchFit:
    """Fitted with a better solver, and with what is not evident put back as entered."""
    steps = _LEARNED_STEPS if solver else 0
    fit = fit.at(fit.vector, solver).descended(steps - _LAST_STEPS, solver)
    kept = _evident(fit)
    spreads = Parameters(*fit.space.spreads * np.isin(Parameters._fields, kept))
    space = Space(fit.space.entered, spreads, fit.space.standoff_range_mm)
    narrowed = replace(fit, space=space).at(space.vector(fit.parameters), solver)
    return narrowed.descended(_LAST_STEPS * bool(kept), solver)


def doubt_of(fit: BenchFit) -> Array:
    """By how much each pixel changes, in rms, among the benches that fit about as well."""
    rng, scene = np.random.default_rng(0), fit.corrected.quick.scene
    vectors = rng.multivariate_normal(fit.vector, fit.step.covariance, _DOUBT_DRAWS, method="eigh")
    return np.asarray(
        np.sqrt(np.mean([abs(fit.at(v).scene - scene) ** 2 for v in vectors], axis=0))
    )


def with_best_blur(fit: BenchFit) -> BenchFit:
    pixel_mm = fit.corrected.observations.optics.pixel_mm
    return _best([fit, *_along(fit, "blur_mm2", (np.array(_BLURS_PX) * pixel_mm) ** 2)])


def _foci(fit: BenchFit) -> list[BenchFit]:
    """The two best dips of the cost against the stand-off."""
    standoffs_mm = np.linspace(*fit.space.standoff_range_mm, _STANDOFF_TRIALS)
    trials = _along(fit, "standoff_mm", standoffs_mm)
    costs = np.pad([trial.cost for trial in trials], 1, constant_values=np.inf)
    is_dip = (costs[1:-1] <= costs[:-2]) & (costs[1:-1] < costs[2:])
    dips = sorted(compress(trials, is_dip), key=lambda trial: trial.cost)[:2]
    return [fit if np.allclose(dip.vector, fit.vector) else dip for dip in dips] or [fit]


def _along(fit: BenchFit, name: str, values: Values) -> list[BenchFit]:
    vectors = (fit.space.vector(fit.parameters._replace(**{name: value})) for value in values)
    return list(map(fit.at, vectors)) if name in fit.space.names else []


def _best(fits: Iterable[BenchFit]) -> BenchFit:
    return min(fits, key=lambda fit: fit.corrected.quick.score)


def _evident(fit: BenchFit) -> list[str]:
    """Drops the least evident group in turn, and lets the others take over what it explained."""
    names = np.array(fit.space.names)
    moved, covariance = fit.vector - fit.space.origin, fit.step.covariance
    groups = [group for members in GROUPS.values() if (group := np.isin(names, members)).any()]

    def evidence(group: Chosen) -> float:
        if np.linalg.norm(moved[group]) < _LEAST_SPREADS:
            return 0.0
        block = covariance[np.ix_(group, group)]
        return float(moved[group] @ np.linalg.solve(block, moved[group])) if block.any() else np.inf

    while groups and min(found := list(map(evidence, groups))) < _EVIDENT_CHI2:
        group = groups.pop(int(np.argmin(found)))
        shares = covariance[:, group] @ np.linalg.pinv(covariance[np.ix_(group, group)])
        moved, covariance = moved - shares @ moved[group], covariance - shares @ covariance[group]
    return [str(name) for group in groups for name in names[group]]


def _wavefronts(fit: BenchFit) -> Iterator[Values]:
    """Tilts on a ring and on the stripes that they leave in the readings, and two curvatures."""
    optics, here = fit.corrected.observations.optics, fit.parameters
    if "tilt_down_deg" not in fit.space.names:
        return
    k, half_mm = 2 * np.pi / optics.wavelength_mm, max(optics.shape) * optics.pixel_mm / 2
    ring = _EDGE_PHASE_RAD / (k * half_mm) * np.exp(2j * np.pi * np.arange(6) / 6)
    stripes = _stripes_per_mm(fit) * optics.wavelength_mm
    for tilt in np.degrees(1) * np.r_[stripes, -stripes, ring]:
        down, across = here.tilt_down_deg + tilt.real, here.tilt_across_deg + tilt.imag
        yield fit.space.vector(here._replace(tilt_down_deg=down, tilt_across_deg=across))
    for sign in (1, -1):
        curvature = here.curvature_per_mm + sign * 2 * _EDGE_PHASE_RAD / (k * half_mm**2)
        yield fit.space.vector(here._replace(curvature_per_mm=curvature))


def _stripes_per_mm(fit: BenchFit) -> complex:
    """The strongest wave, down + i across, in what each mask pixel adds to the readings."""
    observations, problem = fit.corrected.observations, fit.corrected.quick.problem
    masks, part = observations.readings.runs[0].masks, observations.readings.parts[0]
    chosen = (problem.used & observations.readings.coding)[part]
    excess = (problem.readings[part] - problem.readings[part][chosen].mean()) * chosen
    sketch = combine_masks(masks.reshape(len(masks), -1), excess[None].astype(np.complex64))
    side = 4 * max(masks.shape[1:])
    power = abs(np.fft.fft2(sketch.real.reshape(masks.shape[1:]), (side, side)))
    frequencies = np.fft.fftfreq(side, observations.optics.pixel_mm)
    return complex(*frequencies[list(np.unravel_index(power.argmax(), power.shape))])
