"""Whether the bench differs from its entry and, if so, the way to the best of many minima."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from operator import truediv

import numpy as np

from thzcam.imaging.correct.bench_fit import BenchFit, Critic
from thzcam.imaging.correct.blur_search import doubt_in, with_best_blur
from thzcam.imaging.correct.quick_fit import QuickFit
from thzcam.imaging.correct.wavefront_search import by_trial, wavefronts
from thzcam.optics.parameters import GROUPS, Parameters, Space
from thzcam.readings.lockin_phase import Values
from thzcam.readings.sequence import Chosen
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import TINY

_USUAL_ECHO = 0.25  # Half of the strongest that a bare wafer and a metal stencil give.
_OF_AMPLITUDE = 0.5  # The response of a detector that reads the field's size.
_STANDOFF_TRIALS = 9  # About a depth of focus apart.
_STEPS, _RIVALS = 3, 3  # A step about halves the error, so three show where a start leads.
_SETTLED, _MOST_ROUNDS = 0.9, 3  # Steps that gain less than a tenth leave the rest to the prior.
_LEARNED_STEPS = 4  # They start near the minimum, and each costs a run of the network.
_WITHIN_REACH = 1.25  # Steps seldom lower a cost by more, against another start's.
_COSTLY = (*GROUPS["echo"], *GROUPS["waist"])  # They make no start better than another.
_OF_WAVE = (*_COSTLY, *GROUPS["tilt"], *GROUPS["curvature"], *GROUPS["standoff"], "leak_imag")
_WELL_FITTED = 0.2  # The relative error that a right bench leaves of a busy scene.
_USUAL_CHI2 = 1.5
_CLEARLY_LESS = 0.7  # Of the expected error, so that the sampler's own scatter cannot do it.
_EVIDENT_CHI2, _LEAST_SPREADS = 9.0, 0.15  # Three standard errors, and a size that matters.
_SPARE_FREEDOM = 0.12  # What parameters that are false gain beside one that is true.
_DOUBT_DRAWS = 4  # Enough for an rms that only adds to a larger one.


def odds_against(entered: BenchFit, scene: Array) -> float:
    """The linear test: how much the misfit of a scene looks like an error of some parameters."""
    step, groups = replace(entered, solved=scene).brightened().step, _groups(entered)
    usual = [_USUAL_CHI2 * (1 + group.sum()) for group in groups]
    return max(map(truediv, step.chi2(groups), usual), default=0.0)


def _groups(fit: BenchFit) -> list[Chosen]:
    groups = (np.isin(fit.space.names, members) for members in GROUPS.values())
    return [group for group in groups if group.any()]


def better_bench(
    entered: BenchFit, critic: Critic | None, suspect: bool, rival: QuickFit | None
) -> BenchFit | None:
    """Unless the entry is `suspect` or has a `rival`, small moves decide whether to search."""
    found = []
    if suspect or rival or _gains_by_small_moves(entered):
        free = _searched(entered, critic, rival)
        # If all that freedom gained little, it may have hidden a plain error of the focus.
        fits = [free] if free.beats(entered) else [free, _foci(entered)[0]]
        found = [f for f in fits if _is_better(f, entered, critic) and f.corrected.quick.predicts]
    best = _best(found) if found else None
    if best and not (best.is_blurred or (critic and critic.may_be_blurred(best.corrected))):
        return best
    # It may also have stood in for part of a blur.
    if not (soft := with_best_blur(entered, critic)).is_blurred:
        return best
    return min(soft, best or soft, key=lambda fit: doubt_in(fit, critic))


def _searched(entered: BenchFit, critic: Critic | None, rival: QuickFit | None) -> BenchFit:
    # The first steps set the leak and the detector, whose misfit would drown that of any other.
    detectors = [entered, *entered.along("log_exponent", np.log([_OF_AMPLITUDE]))]
    near = min(detectors, key=lambda fit: fit.cost).descended(_STEPS)
    best = _settled(near)
    in_doubt = entered.may_hide_gap or (rival and rival.cost < best.cost)
    if in_doubt or not critic or not critic.is_convinced(best.corrected):
        return _from_other_starts(entered, near, best)
    return best


def _is_better(fit: BenchFit, entered: BenchFit, critic: Critic | None) -> bool:
    """Where total variation gains no more than chance allows, the prior may still be sure."""
    if fit.beats(entered) or not critic or fit.score > entered.score:
        return fit.beats(entered)
    before, after = (1 - critic.expected_ssim(each.corrected) for each in (entered, fit))
    return after < _CLEARLY_LESS * before


def _settled(fit: BenchFit) -> BenchFit:
    for _ in range(_MOST_ROUNDS):
        before, fit = fit, fit.descended(_STEPS)
        if fit.cost > _SETTLED * before.cost:
            break
    return fit


def _gains_by_small_moves(entered: BenchFit) -> bool:
    """Whether a few small moves lower the cost, so that a search may pay."""
    optics = entered.corrected.observations.optics
    step_mm = np.ptp(entered.space.standoff_range_mm) / (_STANDOFF_TRIALS - 1)

    def trials() -> Iterator[BenchFit]:
        yield (first := entered.descended(1))
        yield first.descended(1)
        # A ruler's entry is near the truth, but one of 0 says nothing of how wide a gap is.
        steps = np.array([-1, 1]) if optics.standoff_mm else np.arange(1, _STANDOFF_TRIALS)
        yield from entered.along("standoff_mm", optics.standoff_mm + step_mm * steps)
        yield from _echoes(entered)
        yield by_trial(entered)

    return any(trial.undercuts(entered) for trial in trials())


def _from_other_starts(entered: BenchFit, near: BenchFit, further: BenchFit) -> BenchFit:
    rough = replace(_reset(near, _OF_WAVE), held=_COSTLY)
    starts = [*_foci(rough), *sorted(_echoes(rough), key=lambda fit: fit.cost)[:1]]
    best = _best([near, further, *(start.descended(_STEPS) for start in starts)])
    if (tried := by_trial(rough)) is not rough:
        best = _best([best, by_trial(tried.descended(_STEPS))])
    # Under a strong tilt the leak that those steps found is itself false, so start without it too.
    best = _with_other_wavefront(best, replace(entered, held=_COSTLY), rings=2)
    if best.corrected.quick.relative_error > _WELL_FITTED:
        best = _with_other_wavefront(best, rough, rings=1)
    return with_best_blur(replace(best, held=()).descended(_STEPS), None).descended(1)


def polished(fit: BenchFit, critic: Critic | None) -> BenchFit:
    """Fitted with a better solver, and with what is not evident put back as entered."""
    solver = critic.solve if critic else None
    fit = fit.at(fit.vector, solver).descended(_LEARNED_STEPS if solver else 0, solver)
    kept = _pruned(fit)
    # Only now, with the rest right, does a blur show its size, or that it stood in for another.
    soft = with_best_blur(kept.within(fit.space), critic)
    if soft.is_blurred or (kept.is_blurred and len(kept.space.names) > 1):
        kept = _pruned(replace(soft, solved=fit.scene))
    return kept.at(kept.vector, solver).descended(_STEPS if kept.is_free else 0, solver)


def _pruned(fit: BenchFit) -> BenchFit:
    """A step's errors are too wide for what acts in second order, so the fits must agree."""
    for chi2 in (_EVIDENT_CHI2, _EVIDENT_CHI2 / 9, 0):
        space, vector = _evident(fit, chi2)
        kept = replace(fit, space=space).at(vector)
        if not fit.corrected.quick.beats(kept.corrected.quick, _SPARE_FREEDOM):
            break
    return replace(kept, solved=fit.scene)


def doubt_of(fit: BenchFit) -> Array:
    """By how much each pixel changes, in rms, among the benches that fit about as well."""
    rng, scene = np.random.default_rng(0), fit.corrected.quick.scene
    variance = np.zeros(scene.shape)
    for _ in range(_DOUBT_DRAWS if fit.space.names else 0):
        other = fit.at(
            rng.multivariate_normal(fit.vector, fit.step.covariance, method="eigh")
        ).scene
        change = other * np.vdot(other, scene) / (np.vdot(other, other) + TINY) - scene
        variance = variance + abs(change) ** 2 / _DOUBT_DRAWS
    return np.asarray(np.sqrt(variance))


def _with_other_wavefront(best: BenchFit, base: BenchFit, rings: int) -> BenchFit:
    starts = sorted(map(base.at, wavefronts(base, rings)), key=lambda fit: fit.cost)[:_RIVALS]
    trials = [start.descended(2) for start in starts if start.cost < _WITHIN_REACH * base.cost]
    trial = min(trials, key=lambda fit: fit.cost, default=None)
    if trial is None or trial.cost > _WITHIN_REACH**2 * best.cost:
        return best
    return _best([best, by_trial(_foci(trial)[0].descended(_STEPS))])


def _reset(fit: BenchFit, names: tuple[str, ...]) -> BenchFit:
    return fit.at(np.where(np.isin(fit.space.names, names), fit.space.origin, fit.vector))


def _foci(fit: BenchFit) -> list[BenchFit]:
    """The two best dips of the cost against the stand-off."""
    standoffs_mm = np.linspace(*fit.space.standoff_range_mm, _STANDOFF_TRIALS)
    trials = fit.along("standoff_mm", standoffs_mm) or [fit]
    costs = np.pad([trial.cost for trial in trials], 1, constant_values=np.inf)
    is_dip = (costs[1:-1] <= costs[:-2]) & (costs[1:-1] < costs[2:])
    dips = sorted(compress(trials, is_dip), key=lambda trial: trial.cost)[:2]
    return [dip for dip in dips if dip.cost <= _WITHIN_REACH * dips[0].cost] or [fit]


def _echoes(fit: BenchFit) -> Iterator[BenchFit]:
    """The scene takes up most of an echo of the wrong phase, so steps alone may not find it."""
    for echo in _USUAL_ECHO * 1j ** np.arange(4) if "echo_real" in fit.space.names else ():
        vector = fit.space.vector(fit.parameters._replace(echo_real=echo.real, echo_imag=echo.imag))
        yield replace(fit, held=()).at(vector)


def _best(fits: Iterable[BenchFit]) -> BenchFit:
    return min(fits, key=lambda fit: fit.score)


def _evident(fit: BenchFit, chi2: float) -> tuple[Space, Values]:
    """Drops the least evident group in turn, and lets the others take over what it explained."""
    names = np.array(fit.space.names)
    moved, covariance = fit.vector - fit.space.origin, fit.step.covariance
    groups = _groups(fit)

    def evidence(group: Chosen) -> float:
        if np.linalg.norm(moved[group]) < _LEAST_SPREADS:
            return 0.0
        block = covariance[np.ix_(group, group)]
        return float(moved[group] @ np.linalg.solve(block, moved[group])) if block.any() else np.inf

    while groups and min(found := list(map(evidence, groups))) <= chi2:
        group = groups.pop(int(np.argmin(found)))
        shares = covariance[:, group] @ np.linalg.pinv(covariance[np.ix_(group, group)])
        moved, covariance = moved - shares @ moved[group], covariance - shares @ covariance[group]
    kept = np.any([np.zeros(len(names), bool), *groups], axis=0)
    spreads = Parameters(*fit.space.spreads * np.isin(Parameters._fields, names[kept]))
    space = Space(fit.space.entered, spreads, fit.space.standoff_range_mm)
    return space, space.origin + moved[kept]
