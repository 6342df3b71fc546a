"""How well the corrections hold, for faults of many sizes and shapes, at three noise levels."""

import numpy as np
from scenes import measure, paper_optics, ssim, varied
from scipy.signal import lfilter

import thzcam


def time_of(readings: np.ndarray) -> np.ndarray:
    return np.linspace(0, 1, len(readings))


def lagged(readings: np.ndarray, lag: float) -> np.ndarray:
    return lfilter([1 - lag], [1, -lag], readings, zi=[lag * readings[0]])[0]


def spiked(readings: np.ndarray, share: float, factors: tuple[float, ...]) -> np.ndarray:
    rng = np.random.default_rng(0)
    hit = rng.random(len(readings)) < share
    return readings * np.where(hit, rng.choice(factors, len(readings)), 1)


def wander(readings: np.ndarray) -> np.ndarray:
    walk = np.random.default_rng(0).normal(size=len(readings)).cumsum()
    return readings * (1 + 0.03 * (walk - walk.mean()) / np.ptp(walk))


FAULTS = {
    "none": lambda y: y,
    "1 % ramp": lambda y: y * (0.995 + 0.01 * time_of(y)),
    "20 % ramp": lambda y: y * (1.1 - 0.2 * time_of(y)),
    "±3 %, two cycles": lambda y: y * (1 + 0.03 * np.sin(4 * np.pi * time_of(y))),
    "3 % random walk": wander,
    "4 % lag": lambda y: lagged(y, 0.04),
    "40 % lag": lambda y: lagged(y, 0.4),
    "8 % spikes, ±30 %": lambda y: spiked(y, 0.08, (0.7, 1.3)),
    "1 % spikes, x 10000": lambda y: spiked(y, 0.01, (1e4, -1e4)),
    "ramp, lag, spikes": lambda y: spiked(
        lagged(y * (1.04 - 0.08 * time_of(y)), 0.25), 0.03, (0, 1.6)
    ),
}
SNRS = (30, 300, 3000)


def score(measured: list[tuple[thzcam.Run, np.ndarray]], fault: str, correct: bool = True) -> float:
    runs = ((thzcam.Run(r.masks, FAULTS[fault](r.intensities), r.optics), t) for r, t in measured)
    return float(np.mean([ssim(t, thzcam.reconstruct(r, correct=correct).image) for r, t in runs]))


if __name__ == "__main__":
    scenes = list(varied().values())[::3]
    sets = [[measure(s, 400, seed=i, snr=snr) for i, s in enumerate(scenes)] for snr in SNRS]
    print(f"Mean SSIM of {len(scenes)} scenes from 400 masks, at signal-to-noise", *SNRS)
    print(f"  {'none, correct=False':<22}", *(f"{score(s, 'none', False):.3f}" for s in sets))
    for fault in FAULTS:
        print(f"  {fault:<22}", *(f"{score(s, fault):.3f}" for s in sets), flush=True)
    large = [measure("stencil", 8192, optics=paper_optics(128))]
    for fault in ("none", "ramp, lag, spikes"):
        print(f"128 x 128 from 8,192 masks, {fault}: {score(large, fault):.3f}")
