"""The time and the accuracy of a calibration, on simulated benches with every fault."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import thzcam
from thzcam.validation import build
from thzcam.workflows.calibrating import measure_empty_beam, measure_target
from thzcam_calibration import calibrate
from thzcam_sim.devices import simulated_camera, virtual_bench_of
from thzcam_sim.presets import bench_tables
from thzcam_sim.settings import SimSettings

CASES = ((28, 400), (64, 1024))  # The side and the masks.
SEEDS = 5


def measured(side, count, seed, folder):
    """The target and the empty beam on `sim:realistic` with another grid, and the true optics."""
    tables = bench_tables("realistic")
    optics = thzcam.Optics.from_settings(tables["optics"] | {"shape": (side, side)})
    settings = build(SimSettings, tables["sim"] | {"seed": seed, "ripple_seed": seed}, "sim")
    with simulated_camera(optics, settings) as camera:
        empty = measure_empty_beam(camera, folder, count)
        runs = measure_target(camera, folder / "target.h5", count=count, seed=seed)
        return runs, empty, virtual_bench_of(camera).optics


def beam_error(fit, truth):
    found, true = fit.beam_map(), truth.transfer.beam
    nearest = found * np.vdot(found, true) / np.vdot(found, found)
    return np.linalg.norm(nearest - true) / np.linalg.norm(true)


def main():
    print("grid      masks  median s  slowest s  worst miss mm  stated error mm  beam error")
    for side, count in CASES:
        seconds, misses_mm, errors_mm, beam_errors = [], [], [], []
        for seed in range(SEEDS):
            with tempfile.TemporaryDirectory() as folder:
                runs, empty, truth = measured(side, count, seed, Path(folder))
            start = time.perf_counter()
            fit = calibrate(runs, empty=empty)
            seconds.append(time.perf_counter() - start)
            misses_mm.append(abs(fit.optics.standoff_mm - truth.standoff_mm))
            errors_mm.append(fit.errors["standoff_mm"])
            beam_errors.append(beam_error(fit, truth))
        print(
            f"{side} x {side}  {count:6}  {statistics.median(seconds):8.2f}  {max(seconds):9.2f}  "
            f"{max(misses_mm):13.3f}  {statistics.median(errors_mm):15.3f}  "
            f"{statistics.median(beam_errors):10.1%}"
        )


if __name__ == "__main__":
    main()
