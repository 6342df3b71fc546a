"""Time and peak memory of `reconstruct` from small to large runs, each in a fresh process."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from threading import Event, Thread

import numpy as np
import psutil
from scenes import measure, paper_optics, ssim

import thzcam

JOBS = (  # Side, masks, method, stand-offs.
    (28, 392, "deepinit", 1),
    (28, 392, "deepinit-pnp", 1),
    (28, 3920, "deepinit-pnp", 1),
    (64, 2048, "deepinit-pnp", 1),
    (128, 4096, "tv", 1),
    (128, 4096, "deepinit-pnp", 1),
    (128, 4096, "rough", 1),
    (256, 8192, "deepinit-pnp", 1),
    (28, 392, "deepinit-pnp", 2),
    (64, 2048, "deepinit-pnp", 2),
)
ROUGH = {
    "drift": 0.05,
    "lag": 0.1,
    "true": {
        "standoff_mm": 11,
        "beam_tilt_deg": (0.5, -0.3),
        "beam_radius_mm": 3000,
        "leak": 0.2,
        "echo": 0.3,
    },
}


def timed(runs: list[thzcam.Run], method: str) -> tuple[thzcam.Result, float, float]:
    """The result, the seconds once the libraries are loaded, and the peak memory in GB."""
    thzcam.reconstruct(measure("star", 100)[0], method)
    sizes, done = [0], Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(psutil.Process().memory_info().rss)

    Thread(target=watch).start()
    started = time.perf_counter()
    result = thzcam.reconstruct(runs, method, scene="complex" if len(runs) > 1 else "auto")
    seconds = time.perf_counter() - started
    done.set()
    return result, seconds, max(sizes) / 1e9


if __name__ == "__main__":
    for side, count, method, standoffs in JOBS:
        scene, optics = "stencil" if standoffs == 1 else "wedge", paper_optics(side)
        sim = ROUGH if method == "rough" else {}
        measured = [
            measure(scene, count, optics=optics.at_standoff(10 + 4 * i), seed=i, **sim)
            for i in range(standoffs)
        ]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            result, seconds, peak_gb = fresh.submit(
                timed, [run for run, _ in measured], "deepinit-pnp" if sim else method
            ).result()
        truth = measured[0][1]
        if standoffs == 1:
            quality = f"SSIM {ssim(truth, result.image):.3f}"
        else:
            quality = f"phase to {np.std(result.phase - np.angle(truth)):.3f} rad"
        job = f"{side} x {side}, {standoffs} x {count} masks, {method}"
        print(
            f"{job:<42} {seconds:6.2f} s {peak_gb:5.2f} GB  {quality:<20}",
            *(warning.kind for warning in result.warnings),
            flush=True,
        )
