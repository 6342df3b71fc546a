"""Finds a blur on the wafer, which only a scene's liking for sharp edges can tell."""

from itertools import takewhile

import numpy as np

from thzcam.imaging.correct.bench_fit import BenchFit, Critic

BLURS_PX = (0, 0.35, 0.6, 0.85, 1.1, 1.5)  # Closer trials differ by less than the cost's noise.
# Shaded scenes, such as photographs, gain a few per cent from a false blur. Between these shares of
# the score, it must cut the error that the prior expects.
_PROVEN, _POSSIBLE, _LESS_ERROR = 0.92, 0.97, 0.75
_SAME_NOISE = 1.045  # What the prior leaves of the readings varies by this much by itself.


def with_best_blur(fit: BenchFit, critic: Critic | None) -> BenchFit:
    """The cost's dip lies at too little blur, so the prediction error has the last word."""
    sharp, *_ = trials = blurred(fit, BLURS_PX) or [fit]
    dip = 0
    while dip + 1 < len(trials) and trials[dip + 1].cost < 1.02 * trials[dip].cost:
        dip += 1
    best = min(trials[max(0, dip - 2) : dip + 2], key=lambda trial: trial.score) if dip else sharp
    if best is sharp or best.score > (_POSSIBLE if critic else _PROVEN) * sharp.score:
        return sharp
    if critic is None:
        return best
    # Soft edges explain too little blur as well as the true one, but nothing explains too much.
    most_noise = _SAME_NOISE * min(critic.noise(trial.corrected) for trial in (sharp, best))
    more = [trial for trial in trials[trials.index(best) + 1 :] if trial.score < sharp.score]
    whole = [best, *takewhile(lambda trial: critic.noise(trial.corrected) < most_noise, more)][-1]
    before, after = (1 - critic.expected_ssim(trial.corrected) for trial in (sharp, whole))
    return whole if best.score < _PROVEN * sharp.score or after < _LESS_ERROR * before else sharp


def blurred(fit: BenchFit, blurs_px: tuple[float, ...]) -> list[BenchFit]:
    blurs_mm = np.array(blurs_px) * fit.corrected.observations.optics.pixel_mm
    return fit.along("blur_mm2", blurs_mm**2)
