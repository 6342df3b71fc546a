"""Times the commands from a cold start, at small, large and ten times the usual size."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import tomli_w

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.results.result_file import load_result

SIZES = {"usual": (28, 400), "ten times": (28, 4_000), "large": (64, 2_048)}
LONGEST_LOG = 100_000


def report(label: str, seconds: float, target_s: float | None = None) -> None:
    verdict = (
        f"under {target_s:g} s: {'met' if seconds < target_s else 'MISSED'}" if target_s else ""
    )
    print(f"{label:52}{seconds:7.2f} s  {verdict}", flush=True)


def command(label: str, line: str, target_s: float | None = None, repeats: int = 1) -> None:
    """Report the best time of a command, each time in a new process."""
    times_s = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "thzcam", *line.split()], check=True, stdout=subprocess.DEVNULL
        )
        times_s.append(time.perf_counter() - start_s)
    report(label, min(times_s), target_s)


def write_scan(side: int, count: int) -> str:
    """Save a ring's scan as a spreadsheet would, and return the command that imports it."""
    optics = thzcam.Optics((side, side), 0.5, 0.856, 10.0, 175.0)
    radius = np.hypot(*(np.indices(optics.shape) - side / 2)) / side
    masks = bernoulli(optics.shape, count)
    readings = optics.predict(masks, abs(radius - 0.25) < 0.08)
    readings += np.random.default_rng(0).normal(0, readings.mean() / 300, count)
    rows = (f"{n};{n / 50:.2f};{x:.7g};{x / 3:.7g}\n" for n, x in enumerate(readings))
    Path("scan.csv").write_text("Mask;Time;X (V);Y (V)\n" + "".join(rows).replace(".", ","))
    Path("bench.toml").write_text(tomli_w.dumps({"optics": optics.settings()}))
    np.save("masks.npy", masks)
    return "import scan.csv --masks masks.npy --bench bench.toml"


def main() -> None:
    command("demo", "demo", 10)
    command("--help", "--help", 0.5, repeats=3)
    command("info", "info demo.h5", 0.5, repeats=3)
    for index, (name, (side, count)) in enumerate(SIZES.items()):
        size = f"{name} ({side} x {side}, {count:,} masks)"
        command(f"import, {size}", f"{write_scan(side, count)} -o {index}.h5")
        command(f"reconstruct, {size}", f"reconstruct {index}.h5 -o {index}.png -o image{index}.h5")
    command(f"import, {LONGEST_LOG:,} masks", f"{write_scan(28, LONGEST_LOG)} -o long.h5")
    command(f"info, {LONGEST_LOG:,} masks", "info long.h5", 0.5, repeats=3)
    Path("batch").mkdir()
    for index in range(10):
        Path(f"batch/{index}.h5").write_bytes(Path("0.h5").read_bytes())
    command(f"reconstruct, ten usual runs on {os.cpu_count()} cores", "reconstruct batch")

    result = load_result("image2.h5")
    for suffix in ("png", "pdf", "npy", "csv", "tiff", "h5"):
        result.save(f"first.{suffix}")  # The commands above include the imports.
        start_s = time.perf_counter()
        result.save(f"second.{suffix}")
        report(f"Result.save, large, {suffix}", time.perf_counter() - start_s)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
