"""Image quality against the number of masks, and time, beside the peer. Needs deepinv.

Usage: python benchmarks/masks.py [FIGURE.png]
"""

import sys
import time

import numpy as np
import peer
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scenes import measure, paper_optics, ssim, unfamiliar, varied

import thzcam

COUNTS = (49, 98, 196, 392)
CURVES = (
    ("peer", "bernoulli"),
    ("tv", "bernoulli"),
    ("deepinit-pnp", "bernoulli"),
    ("deepinit-pnp", "hadamard"),
    ("deepinit-pnp", "smooth"),
    ("deepinit-pnp", "adaptive"),
)


def solve(method: str, run: thzcam.Run) -> tuple[np.ndarray, float]:
    """The image and the seconds. The peer is handed its matrix, and has no corrections."""
    matrix = run.optics.matrix(run.masks) if method == "peer" else None
    started = time.perf_counter()
    if method == "peer":
        image = peer.solve(matrix, run.intensities, run.optics.shape)
    else:
        image = thzcam.reconstruct(run, method, correct=method != "tv").image
    return image, time.perf_counter() - started


def coding(run: thzcam.Run, count: int) -> thzcam.Run:
    """Without the references, so that every solver gets the same readings."""
    return run[run.roles == thzcam.Role.CODING][:count]


def quality() -> dict[str, np.ndarray]:
    print(f"Mean SSIM of {len(varied())} scenes at 28 x 28, from", *COUNTS, "masks")
    curves = {}
    for method, family in CURVES:
        runs = [measure(s, COUNTS[-1], family, seed=i) for i, s in enumerate(varied().values())]
        scores = [[ssim(t, solve(method, coding(r, n))[0]) for n in COUNTS] for r, t in runs]
        curves[label := f"{method}, {family}"] = np.mean(scores, axis=0)
        print(f"  {label:<26}", *(f"{score:.3f}" for score in curves[label]), flush=True)
    return curves


def speed() -> None:
    print("Median time and mean SSIM, from Bernoulli masks")
    for side, count in ((28, 196), (64, 512)):
        results: dict[str, list[tuple[float, float]]] = {}
        for seed, scene in enumerate(varied().values()):
            run, truth = measure(scene, count, optics=paper_optics(side), seed=seed)
            for method in ("tv", "deepinit-pnp", "peer"):
                image, seconds = solve(method, coding(run, count))
                results.setdefault(method, []).append((seconds, ssim(truth, image)))
        for method, rows in results.items():
            seconds, scores = np.transpose(rows)
            figures = f"{1000 * np.median(seconds):6.1f} ms  SSIM {scores.mean():.3f}"
            print(f"  {side} x {side}, {count} masks  {method:<13} {figures}")


def choosing() -> None:
    for count in (98, 392):
        started = time.perf_counter()
        measure("stencil", count, "adaptive")
        rate = count / (time.perf_counter() - started)
        print(f"A run of {count} adaptive masks: {rate:.0f} a second")


def strangers() -> None:
    print("SSIM of patterns that fill the field: the default / tv, from 98, 196 and 392 masks")
    for seed, (name, scene) in enumerate(unfamiliar().items()):
        run, truth = measure(scene, 392, seed=seed)
        pairs = (
            "/".join(
                f"{ssim(truth, solve(m, coding(run, n))[0]):.2f}" for m in ("deepinit-pnp", "tv")
            )
            for n in COUNTS[1:]
        )
        print(f"  {name:<13}", *pairs, sep="  ")


def draw(curves: dict[str, np.ndarray], path: str) -> None:
    axes = Figure(figsize=(6.4, 4), layout="constrained").subplots()
    for label, scores in curves.items():
        axes.plot(COUNTS, scores, "ks--" if label.startswith("peer") else "o-", label=label)
    axes.set(xscale="log", xlabel="Masks", ylabel="Mean SSIM", ylim=(None, 1))
    axes.set_xticks(COUNTS, labels=map(str, COUNTS))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.3)
    axes.legend()
    axes.figure.savefig(path, dpi=110)


if __name__ == "__main__":
    speed()
    choosing()
    strangers()
    curves = quality()
    if len(sys.argv) > 1:
        draw(curves, sys.argv[1])
