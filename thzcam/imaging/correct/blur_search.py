"""Finds a blur on the wafer, which only a scene's liking for sharp edges can tell."""

import math

import numpy as np

from thzcam.imaging.correct.bench_fit import BenchFit, Critic

# A soft sample can pass for any blur, and sharpening it by more than this would make it wrong.
_BLURS_PX = np.array([0, 0.6, 0.85, 1.1])
_NOISE = 1.02  # Closer trials would differ by less.
# Shaded scenes gain a little from a false blur, so a true one must cut the doubt to these shares:
# by total variation alone, and with a critic. Fitted to the samples of benchmarks/benches.py.
_PROVEN, _CONVINCING = 0.92, 0.8
_POSSIBLE, _MOST_UNEXPLAINED = 0.97, 0.3  # Of the score alone; and of the contrast.
_TOO_MUCH = 1.15  # A score that rises by this much shows oversharpening, which the prior may like.


def with_best_blur(fit: BenchFit, critic: Critic | None) -> BenchFit:
    blurs_mm = _BLURS_PX * fit.corrected.observations.optics.pixel_mm
    sharp, *trials = fit.along("blur_mm2", blurs_mm**2) or [fit]
    if not trials or trials[0].cost > _NOISE * sharp.cost:
        return sharp
    # Noise hides the finest detail, and any image is then the better liked for being sharpened.
    noisy = sharp.corrected.quick.unexplained > _MOST_UNEXPLAINED
    if noisy or min(trial.score for trial in trials) > _POSSIBLE * sharp.score:
        return sharp
    if critic and not critic.may_be_blurred(sharp.corrected):
        return sharp
    best = sharp
    for trial in trials:
        if trial.score > _TOO_MUCH * sharp.score:
            break
        if doubt_in(trial, critic) > _NOISE * doubt_in(best, critic):
            break
        best = min(best, trial, key=lambda each: doubt_in(each, critic))
    share = _CONVINCING if critic else _PROVEN
    return best if doubt_in(best, critic) < share * doubt_in(sharp, critic) else sharp


def doubt_in(fit: BenchFit, critic: Critic | None) -> float:
    """Soft edges explain too little blur almost as well, but the prior thinks less of them."""
    return fit.score * (math.sqrt(1 - critic.expected_ssim(fit.corrected)) if critic else 1)
