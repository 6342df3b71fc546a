"""How long does a series take, in how much memory, and how good are its frames?

    python benchmarks/series.py [scale] [quality] [--frames 200 2000] [--jobs N]

`scale` solves recordings of a swinging part from their files, each in a new process. Its time
includes the start of the workers, and its memory is the peak of all processes together.
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from skimage.metrics import structural_similarity

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.workflows.continuous import acquire_continuously
from thzcam_sim.bench import VirtualBench
from thzcam_sim.presets import bench_tables
from thzcam_sim.settings import SimSettings

EVERY, MASKS_IN_FILE = 50, 1000
SAMPLES = {
    "still": {"scene": "phantom"},
    "slides": {"scene": "stencil", "speed_mm_per_reading": (0.004, 0.008)},
    "swings": {"scene": "letter-f", "swing_deg": 15.0},
    "turns": {"scene": "phantom", "turn_deg_per_reading": 0.1},
    "swings, with faults": {
        "scene": "letter-f",
        "swing_deg": 15.0,
        "drift": 0.08,
        "lag": 0.15,
        "spike_rate": 0.02,
    },
    "dries": {"scene": "leaf", "drying_readings": 700.0},
}
SOLVE = """
import sys, time, thzcam
solve, started = thzcam.reconstruct_series, time.perf_counter()
series = solve(sys.argv[3:], int(sys.argv[1]), jobs=int(sys.argv[2]) or None)
print(time.perf_counter() - started, len(series), sum(bool(f.warnings) for f in series))
"""


def scale(lengths, jobs):
    with TemporaryDirectory() as folder, thzcam.Camera.open("sim:swinging:letter-f") as camera:
        recording = acquire_continuously(camera, Path(folder, "part.h5"), MASKS_IN_FILE)
        paths = [run.path for run in islice(recording, -(-max(lengths) * EVERY // MASKS_IN_FILE))]
        for frames in lengths:
            files = paths[: -(-frames * EVERY // MASKS_IN_FILE)]
            command = [sys.executable, "-c", SOLVE, str(EVERY), str(jobs), *files]
            child, peak = psutil.Popen(command, stdout=subprocess.PIPE, text=True), 0
            while child.poll() is None:
                with suppress(psutil.Error):
                    peak = max(
                        peak, sum(p.memory_info().rss for p in (child, *child.children(True)))
                    )
                time.sleep(0.2)
            seconds, count, warned = child.stdout.read().split()
            print(f"{count} frames: {float(seconds):.1f} s, {peak / 1e6:.0f} MB, {warned} warned")


def quality():
    optics = thzcam.Optics.from_settings(bench_tables()["optics"])
    masks = bernoulli(optics.shape, MASKS_IN_FILE)
    print(f"{'sample':22}{'SSIM':>6}{'error / stated':>16}{'of a mean':>11}  corrections; warnings")
    for name, settings in SAMPLES.items():
        bench = VirtualBench(optics, SimSettings(**settings))
        series = thzcam.reconstruct_series(
            thzcam.Run(masks, bench.read_many(masks).real, optics), EVERY
        )
        truths = np.array([bench.truth(EVERY * (k + 0.5)) for k in range(len(series))])
        pairs = zip(truths, series.images, strict=True)
        ssim = np.mean([structural_similarity(*pair, data_range=1) for pair in pairs])
        ratio = np.linalg.norm(series.images - truths) / np.linalg.norm(series.stack("uncertainty"))
        middle = np.pad(np.ones((16, 16), bool), 6)
        curve = series.measure(middle)
        of_mean = np.sqrt(
            np.mean(((curve.mean - truths[:, middle].mean(axis=1)) / curve.error) ** 2)
        )
        notes = (
            ", ".join(n.kind for n in each) or "none"
            for each in (series.corrections, series.warnings)
        )
        print(f"{name:22}{ssim:6.3f}{ratio:16.1f}{of_mean:11.1f}  {'; '.join(notes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scale", "quality"])
    parser.add_argument("--frames", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--jobs", type=int, default=0)
    arguments = parser.parse_args()
    if "scale" in arguments.parts:
        scale(arguments.frames, arguments.jobs)
    if "quality" in arguments.parts:
        quality()
