"""Time and peak memory of importing a raw trace: `python benchmarks/importing.py [SAMPLES]`.

Each import runs in a process of its own, whose start is included.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

MASKS = 1000
BENCH = """[optics]
shape = [32, 32]
pixel_mm = 0.5
wavelength_mm = 0.856
standoff_mm = 10.0
detector_mm = 175.0
"""


def write_traces(folder: Path, each: int) -> None:
    """Mask by mask: a child process starts with its parent's peak memory."""
    rng, phase = np.random.default_rng(0), np.arange(each)
    header = {"descr": "<f8", "fortran_order": False, "shape": (MASKS * each, 3)}
    with (folder / "trace.csv").open("w") as text, (folder / "trace.npy").open("wb") as binary:
        text.write("time (s),signal (V),sync (V)\n")
        np.lib.format.write_array_header_1_0(binary, header)
        for mask in range(MASKS):
            signal = rng.uniform(1, 2) + rng.normal(0, 0.01, each)
            block = np.c_[(mask * each + phase) * 1e-6, signal, 3.3 * (phase < each / 4)]
            text.write("%.6f,%.6e,%.2f\n" * each % tuple(block.ravel().tolist()))
            block.tofile(binary)


def time_import(folder: Path, *arguments: str) -> tuple[float, float]:
    """Seconds, and megabytes."""
    (folder / "run.h5").unlink(missing_ok=True)
    command = [sys.executable, __file__, "import", *arguments, "--bench", "bench.toml"]
    command += ["--masks", "bernoulli", "--count", str(MASKS), "-o", "run.h5"]
    start = time.perf_counter()
    printed = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - start, float(printed.split()[-1])


def import_and_print_peak() -> None:
    from thzcam.cli.main import main

    try:
        main(sys.argv[1:])
    finally:
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)  # Linux counts in kB.


def main(samples: int = 10_000_000) -> None:
    each = samples // MASKS
    with tempfile.TemporaryDirectory() as scratch:
        write_traces(folder := Path(scratch), each)
        (folder / "bench.toml").write_text(BENCH)
        print(f"{MASKS * each:,} samples of time, signal and trigger, for {MASKS} masks")
        for name in ("trace.csv", "trace.npy"):
            for cut in (["--samples-per-mask", str(each), "--column", "2"], ["--trigger", "3"]):
                seconds, megabytes = time_import(folder, name, *cut)
                print(f"{name} {cut[0]:20} {seconds:5.1f} s {megabytes:5.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["import"]:
        import_and_print_peak()
    else:
        main(*map(int, sys.argv[1:]))
