"""Finds a blur on the wafer, which only a scene's liking for sharp edges can tell."""

from itertools import takewhile

import numpy as np

from thzcam.imaging.correct.bench_fit import BenchFit, Critic

BLURS_PX = (0, 0.35, 0.6, 0.85, 1.1, 1.5)  # Closer trials differ by less than the cost's noise.
# Shaded scenes, such as photographs, gain a few per cent from a false blur. Between these shares of
# the score, only the prior can tell.
_PROVEN, _POSSIBLE = 0.92, 0.97
# Fitted to the blurred and the soft samples of benchmarks/benches.py. A blur that is missed
# does more harm than a false one.
_WEIGHT_OF_ERROR, _CONVINCING = 0.3, 0.87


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

    def doubt(trial: BenchFit) -> float:
        """Soft edges explain too little blur almost as well, but the prior thinks less of them."""
        return float(trial.score * (1 - critic.expected_ssim(trial.corrected)) ** _WEIGHT_OF_ERROR)

    more = takewhile(lambda trial: trial.score < sharp.score, trials[trials.index(best) :])
    whole = min(more, key=doubt)
    return whole if doubt(whole) < _CONVINCING * doubt(sharp) else sharp


def blurred(fit: BenchFit, blurs_px: tuple[float, ...]) -> list[BenchFit]:
    blurs_mm = np.array(blurs_px) * fit.corrected.observations.optics.pixel_mm
    return fit.along("blur_mm2", blurs_mm**2)
