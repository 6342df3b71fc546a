"""Images random samples on random benches, and counts the wrong images that give no warning.

`--refit` also prints the thresholds and the factor of the error bars that these runs call for.
"""

import argparse
import time
from collections import defaultdict
from functools import partial

import numpy as np
from benches import TROUBLES, draw
from scenes import ssim
from scipy.optimize import minimize

import thzcam
from thzcam.control import Control
from thzcam.imaging.judge.risk import Signs
from thzcam.imaging.pipeline import run_pipeline
from thzcam.imaging.request import Request
from thzcam.workflows.parallel import parallel_map

WRONG, GOOD = 0.75, 0.9
FAULTS = {"drift", "lag", "spikes"}


def trial(seed: int, method: str) -> dict:
    """A fifth of the benches are right, half have one trouble, and the rest two.

    Half of the right ones have a larger grid, on which a fit of the bench would take long.
    """
    rng, troubles = np.random.default_rng([seed, 1]), list(TROUBLES)[1:]
    chosen = rng.choice(troubles, rng.choice(3, p=[0.2, 0.5, 0.3]), replace=False).tolist()
    large = {} if chosen or seed % 2 else {"side": 64, "count": int(rng.choice([250, 500, 1000]))}
    case, started_s = draw(seed, *chosen or ["none"], **large), time.process_time()
    stages = run_pipeline([case.run], Request(method), Control())
    result, quick = stages.result, stages.corrected.quick
    scale = np.vdot(result.image, case.truth) / np.vdot(result.image, result.image)
    kinds = {note.kind for note in result.corrections}
    found = {
        "seed": seed,
        "label": case.label,
        "troubles": chosen or ["none"],
        "ssim": ssim(case.truth, scale * result.image),
        "warnings": [warning.kind for warning in result.warnings],
        "corrections": sorted(kinds),
        "invented": result.phase is not None or bool(kinds & FAULTS and "faults" not in chosen),
        "unexplained": quick.unexplained,
        "cpu_s": time.process_time() - started_s,
    }
    if (estimate := stages.estimate).amplitude_sd is not None and estimate.phase is None:
        found["signs"] = Signs.of(stages.corrected, estimate.amplitude, estimate.amplitude_sd)
        found["error_over_sd"] = np.std(result.image - case.truth / scale) / result.rms_uncertainty
    return found


def report(trials: list[dict]) -> None:
    groups = defaultdict(list)
    for one in trials:
        for name in (*one["troubles"], "all"):
            groups[name].append(one)
    print("| Trouble | Runs | Mean SSIM | Wrong in silence | Good but warned | Invented faults |")
    print("|---|---|---|---|---|---|")
    for name in filter(groups.__contains__, (*TROUBLES, "all")):
        group = groups[name]
        silent = sum(one["ssim"] < WRONG and not one["warnings"] for one in group)
        good = [bool(one["warnings"]) for one in group if one["ssim"] > GOOD]
        quality, invented = np.mean([t["ssim"] for t in group]), sum(t["invented"] for t in group)
        cells = (
            name,
            len(group),
            f"{quality:.3f}",
            silent,
            f"{sum(good)} of {len(good)}",
            invented,
        )
        print("|", " | ".join(map(str, cells)), "|")
    for one in trials:
        if one["ssim"] < WRONG and not one["warnings"]:
            print(f"Silent: seed {one['seed']}, {one['label']}, SSIM {one['ssim']:.2f}")


def refit(trials: list[dict]) -> None:
    """The power law of the signs that best parts wrong images from good ones, scaled to 1 - SSIM,
    and a limit that lets 8 % of the good ones warn.
    """
    good = [one["unexplained"] for one in trials if one["ssim"] > GOOD]
    print(f"UNEXPLAINED_WITHOUT_PRIOR, with --method tv: {np.quantile(good, 0.93):.2f}")
    if judged := [one for one in trials if "signs" in one]:
        signs = np.array([[*one["signs"].logarithms, 1] for one in judged])
        quality = np.array([one["ssim"] for one in judged])
        sides = (quality < WRONG) * 1.0 - (quality > GOOD)  # Those between do not count.
        parting = minimize(lambda w: np.logaddexp(0, -sides * (signs @ w)).sum(), 0 * signs[0]).x
        risks = signs[:, :-1] @ parting[:-1]
        power, log_scale = np.polyfit(risks, np.log(1 - quality.clip(0.5, 0.99)), 1)
        least = np.quantile(1 - np.exp(power * risks[quality > GOOD] + log_scale), 0.08)
        powers = (power * parting[:-1]).round(2)
        print(f"ERROR_SCALE: {np.exp(log_scale):.3f}, ERROR_POWERS: {powers}")
        print(f"LEAST_EXPECTED_SSIM: {least:.3f}")
    if ratios := [one["error_over_sd"] for one in trials if "signs" in one and not one["warnings"]]:
        low, median, high = np.quantile(ratios, [0.05, 0.5, 0.95])
        print(f"True over stated error: {median:.2f}, and {low:.2f} to {high:.2f} in nine of ten")


def timing() -> None:
    thzcam.reconstruct(draw(0, "ruler", count=100).run)  # Loads the libraries.
    for troubles in (["none"], ["ruler"], ["ruler", "echo", "faults"]):
        times_s = []
        for seed in range(5):
            run = draw(seed, *troubles, count=400, masks="bernoulli", snr=300).run
            started_s = time.perf_counter()
            thzcam.reconstruct(run)
            times_s.append(time.perf_counter() - started_s)
        print(f"28 x 28, {'+'.join(troubles)}: median {np.median(times_s):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--method", default="deepinit-pnp")
    parser.add_argument("--refit", action="store_true")
    parser.add_argument("--time", action="store_true", help="Time a few benches instead.")
    options = parser.parse_args()
    if options.time:
        timing()
    else:
        seeds = range(options.first_seed, options.first_seed + options.runs)
        trials = list(parallel_map(partial(trial, method=options.method), seeds))
        report(trials)
        if options.refit:
            refit(trials)
