"""The time and the accuracy of a calibration, on simulated benches with every fault."""

import statistics
import tempfile
import time
from pathlib import Path

import thzcam
from thzcam.validation import build
from thzcam.workflows.calibrating import measure_target
from thzcam_calibration import calibrate
from thzcam_sim.devices import simulated_camera
from thzcam_sim.presets import bench_tables
from thzcam_sim.settings import SimSettings

CASES = ((28, 400, 2.0), (64, 1024, 15.0))  # The side, the masks, and the target in seconds.
SEEDS = 5


def measured(side, count, seed, folder):
    """A run on `sim:realistic` with another grid, and the true stand-off."""
    tables = bench_tables("realistic")
    optics = thzcam.Optics.from_settings(tables["optics"] | {"shape": (side, side)})
    settings = build(SimSettings, tables["sim"] | {"seed": seed}, "sim")
    with simulated_camera(optics, settings) as camera:
        runs = measure_target(camera, folder / f"{side}-{seed}.h5", count=count, seed=seed)
    return runs, settings.optics["standoff_mm"]


def main():
    print("grid      masks  median s  slowest s  target s  worst miss mm  stated error mm")
    for side, count, target_s in CASES:
        seconds, misses_mm, errors_mm = [], [], []
        for seed in range(SEEDS):
            with tempfile.TemporaryDirectory() as folder:
                runs, standoff_mm = measured(side, count, seed, Path(folder))
            start = time.perf_counter()
            fit = calibrate(runs)
            seconds.append(time.perf_counter() - start)
            misses_mm.append(abs(fit.optics.standoff_mm - standoff_mm))
            errors_mm.append(fit.errors["standoff_mm"])
        print(
            f"{side} x {side}  {count:6}  {statistics.median(seconds):8.2f}  {max(seconds):9.2f}  "
            f"{target_s:8.0f}  {max(misses_mm):13.3f}  {statistics.median(errors_mm):15.3f}"
        )


if __name__ == "__main__":
    main()
