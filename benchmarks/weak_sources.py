"""How the uncertainty depends on the masks and the noise: the laws behind the advice for a run."""

from itertools import product

import numpy as np
from scenes import measure, paper_optics, ssim, varied
from scipy.optimize import least_squares

import thzcam
from thzcam.workflows.check.advice import LAWS, Law
from thzcam.workflows.parallel import parallel_map

SAMPLES = ("letters", "coin")  # A stencil, and a shaded body.
NOISES = (5, 15, 60, 300)
# Side and count.
RUNS = dict.fromkeys(LAWS, ((28, 49), (28, 196), (28, 784), (28, 3000), (56, 256), (56, 1500)))
RUNS["adaptive"] = ((28, 49), (28, 150), (28, 500), (56, 200))


def trial(job: tuple) -> tuple[float, float, float]:
    """The stated uncertainty, the true error, and SSIM."""
    family, (side, count), snr, seed = job
    # A larger grid is chosen for more detail.
    sample = np.tile(varied()[SAMPLES[seed % len(SAMPLES)]], [side // 28] * 2)
    run, truth = measure(sample, count, family, paper_optics(side), seed, snr=snr)
    result = thzcam.reconstruct(run, correct=False)
    error = np.sqrt(np.mean((result.image - truth) ** 2))
    return result.rms_uncertainty, error, ssim(truth, result.image)


def fit(family: str) -> None:
    cells = [cell for cell in product(RUNS[family], NOISES) for _ in SAMPLES]
    jobs = [(family, *cell, seed) for seed, cell in enumerate(cells)]
    stated, error, _ = np.transpose(list(parallel_map(trial, jobs)))
    pixels, counts, snrs = np.transpose([(side**2, count, snr) for (side, count), snr in cells])

    def misses(law: Law) -> np.ndarray:
        return np.log(Law(*law).uncertainty(pixels, counts, snrs) / error)

    law = least_squares(misses, LAWS[family], bounds=(0, 2)).x
    low, high = np.quantile(error / stated, [0.05, 0.95])
    print(
        f"{family}: Law{tuple(law.round(3).tolist())}, off by a factor of "
        f"{np.exp(misses(law).std()):.2f} (the shipped one: "
        f"{np.exp(np.sqrt(np.mean(misses(LAWS[family]) ** 2))):.2f}). True over stated error: "
        f"{np.median(error / stated):.2f}, and {low:.2f} to {high:.2f} in nine of ten",
        flush=True,
    )


if __name__ == "__main__":
    for family in LAWS:
        fit(family)
