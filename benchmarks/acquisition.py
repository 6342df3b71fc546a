"""The time that acquisition adds to each mask, beside PyMeasure, and its memory over a long series.

Both loops show a mask, read X, Y and the status, and store them. Nothing waits for settling.
Then the rate that a triggered recording sustains on the simulator, with the gaps between its files,
and how a time-lapse keeps to its schedule.
"""

import argparse
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import numpy as np
import psutil
from pymeasure.experiment import Procedure, Results, Worker
from pymeasure.instruments.srs import SR830 as PyMeasureSR830

import thzcam
from thzcam import Role
from thzcam.acquisition.bench import Bench
from thzcam.acquisition.masks.references import total_masks
from thzcam.optics.masks import bernoulli
from thzcam.storage.run_file import read_header
from thzcam.workflows.continuous import acquire_continuously
from thzcam.workflows.time_lapse import time_lapse
from thzcam_drivers.sr830 import SR830
from thzcam_sim.presets import bench_text

OPTICS = thzcam.Optics((28, 28), 0.5, 0.856, standoff_mm=10.0, detector_mm=175.0)
REPEATS, IN_PROCESS, OVER_LOOPBACK = 3, 10_000, 2_000
MODULATOR_HZ = 22_222  # An ALP's 45 us.


class InstantModulator(thzcam.Modulator):
    def show(self, mask):
        pass


class InstantDetector(thzcam.Detector):
    def read(self):
        return thzcam.Reading(1.0, 0.0)


def thzcam_loop(folder, camera, count):
    run = camera.acquire(folder / f"{uuid4()}.h5", count, settle_ms=0)
    run.path.unlink()
    return len(run)


def pymeasure_loop(folder, read, count):
    class Scan(Procedure):
        DATA_COLUMNS = ("Mask", "X", "Y", "Status")

        def execute(self):
            show = InstantModulator().show
            for index, mask in enumerate(bernoulli(OPTICS.shape, count)):
                show(mask)
                self.emit("results", dict(zip(self.DATA_COLUMNS, (index, *read()), strict=True)))
                if self.should_stop():
                    break

    worker = Worker(Results(scan := Scan(), str(folder / f"{uuid4()}.csv")))
    worker.start()
    worker.join(timeout=60)
    assert scan.status == Procedure.FINISHED
    return count


def bare_loop(port, count):
    """The emulator's own time, and the socket's."""
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for _ in range(count):
            connection.sendall(b"SNAP? 1,2;LIAS?\n")
            connection.recv(100)
    return count


def per_mask_us(loop, *arguments):
    def once():
        start_s = time.perf_counter()
        return 1e6 / loop(*arguments) * (time.perf_counter() - start_s)

    return statistics.median(once() for _ in range(REPEATS))


@contextmanager
def served_bench(path):
    command = [sys.executable, "-m", "thzcam", "sim", "serve", "--write-bench", path]
    with subprocess.Popen([*command, "--stage", "none"], stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            yield tomllib.loads(path.read_text())["detector"]["resource"]
        finally:
            server.kill()


def over_loopback_us(folder):
    with served_bench(bench := folder / "bench.toml") as resource:
        bare = per_mask_us(bare_loop, int(resource.split("::")[2]), OVER_LOOPBACK)
        with thzcam.Camera(OPTICS, InstantModulator(), SR830(resource, visa_library="@py")) as cam:
            ours = per_mask_us(thzcam_loop, folder, cam, OVER_LOOPBACK)
        lockin = PyMeasureSR830(resource, visa_library="@py", read_termination="\r")
        with closing(lockin.adapter):

            def read():
                return *lockin.snap("X", "Y"), int(lockin.ask("LIAS?"))

            theirs = per_mask_us(pymeasure_loop, folder, read, OVER_LOOPBACK)
        with thzcam.Camera.open(bench) as camera:
            whole = per_mask_us(thzcam_loop, folder, camera, OVER_LOOPBACK)
    return ours - bare, theirs - bare, bare, whole


def memory_mb(folder, camera):
    """After the first tenth of a million readings, and after all."""
    sizes_mb = []
    for _ in range(100):
        thzcam_loop(folder, camera, 10_000)
        sizes_mb.append(psutil.Process().memory_info().rss / 1e6)
    return sizes_mb[9], sizes_mb[-1]


def recording(folder, seconds, masks_per_file, replay):
    """Masks a second, readings, and the memory after the second file and after the last."""
    text = bench_text().replace("[28, 28]", "[32, 32]") + f"[acquisition]\nrate_hz = {MODULATOR_HZ}"
    readings, sizes_mb = 0, []
    with thzcam.Camera.open(Bench.parse(text, folder)) as camera:
        start_s = time.perf_counter()
        for run in acquire_continuously(camera, folder / "film.h5", masks_per_file, replay=replay):
            stored = read_header(run.path).columns
            signal, roles = stored["intensities"], stored["roles"]
            assert (stored["status"] == 1).all(), "A reading was lost."
            # Each pair of references stands out, so a reading that slipped would show.
            assert signal[roles == Role.OPEN_REFERENCE].min() > signal[roles == Role.CODING].max()
            assert np.sum(roles == Role.CODING) == masks_per_file
            run.path.unlink()
            readings += len(signal)
            sizes_mb.append(psutil.Process().memory_info().rss / 1e6)
            if (took_s := time.perf_counter() - start_s) > seconds and len(sizes_mb) > 1:
                return readings / took_s, readings, sizes_mb[1], sizes_mb[-1]
    raise AssertionError("The recording ended by itself.")


def print_recordings(seconds):
    print(f"32 x 32 for {seconds:g} s, played at {MODULATOR_HZ:,} masks a second; target 20,000")
    for name, size in {"392 replayed": (392 * 249, 392), "new masks": (50_000, None)}.items():
        with tempfile.TemporaryDirectory() as folder:
            rate_hz, readings, early_mb, late_mb = recording(Path(folder), seconds, *size)
        print(
            f"{name:14}{rate_hz:8,.0f} a second, {readings:,} readings, none lost; "
            f"memory {early_mb:.0f} MB at first and {late_mb:.0f} MB at the end"
        )


def print_time_lapse(frames, every_s=0.15):
    late_ms, sizes_mb = [], []
    with tempfile.TemporaryDirectory() as folder, thzcam.Camera.open("sim") as camera:
        for run in time_lapse(camera, folder, frames, every_s, count=100):
            began_s = datetime.fromisoformat(run.info.start_time).timestamp()
            late_ms.append(1000 * (began_s - run.info.series_plan.due_s(run.info.slot)))
            sizes_mb.append(psutil.Process().memory_info().rss / 1e6)
    print(
        f"Time-lapse of {frames:,} frames, one every {every_s:g} s: "
        f"{run.info.slot - run.info.frame} slots missed; a frame begins "
        f"{statistics.median(late_ms):.1f} ms late, and {max(late_ms):.1f} ms at most; memory "
        f"{sizes_mb[frames // 10]:.0f} MB after a tenth and {sizes_mb[-1]:.0f} MB at the end"
    )


def print_stepping():
    with tempfile.TemporaryDirectory() as name:
        folder, camera = Path(name), thzcam.Camera(OPTICS, InstantModulator(), InstantDetector())
        ours = per_mask_us(thzcam_loop, folder, camera, IN_PROCESS)
        theirs = per_mask_us(pymeasure_loop, folder, InstantDetector().read, IN_PROCESS)
        print(
            f"{'us a mask, beyond the instruments':36}{'thzcam':>8}{'PyMeasure':>11}{'target':>8}"
        )
        print(f"{f'in process, {IN_PROCESS:,} masks':36}{ours:8.1f}{theirs:11.1f}{'< 50':>8}")
        ours, theirs, bare, whole = over_loopback_us(folder)
        print(f"{f'loopback, {OVER_LOOPBACK:,} masks':36}{ours:8.1f}{theirs:11.1f}{'< 1000':>8}")
        print(f"\nThe emulated SR830 itself, on a bare socket: {bare:.0f} us a mask")
        print(f"DLPC900 and SR830, with the emulators' own time: {whole:.0f} us a mask")
        start_ms = per_mask_us(thzcam_loop, folder, camera, 1) * total_masks(1) / 1000
        print(f"Making a run's file, which the table shares out over its masks: {start_ms:.0f} ms")
        early_mb, late_mb = memory_mb(folder, camera)
        print(f"Memory after 100,000 readings {early_mb:.0f} MB, after 1,000,000 {late_mb:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="Of each recording.")
    parser.add_argument("--frames", type=int, default=1000, help="Of the time-lapse.")
    parser.add_argument("--only", choices=["stepping", "recordings", "time-lapse"])
    arguments = parser.parse_args()
    if arguments.only in (None, "stepping"):
        print_stepping()
    if arguments.only in (None, "recordings"):
        print_recordings(arguments.seconds)
    if arguments.only in (None, "time-lapse"):
        print_time_lapse(arguments.frames)
