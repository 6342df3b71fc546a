"""Kills acquisitions and resumes at random instants, and checks that nothing is lost.

Every fourth run goes through the real drivers, to emulators that outlive the kill.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

import thzcam
from thzcam_sim.emulators import serve
from thzcam_sim.emulators.wires import HAS_TERMINALS
from thzcam_sim.presets import bench_text

KILLS_PER_RUN = 3
# Forking saves the imports, which are most of a child's life.
CONTEXT = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")


def acquire_or_resume(bench, path, count, pipe=None):
    report = pipe and (lambda index, reading: pipe.send((index, reading.value)))
    with thzcam.Camera.open(bench) as camera:
        if pipe:
            pipe.send("connected")
        if path.exists():
            return camera.resume(path, on_reading=report)
        return camera.acquire(path, count, on_reading=report)


def run_child(bench, path, count, kill_after_s):
    """The readings that a child process reported before it ended, and how long it ran."""
    ours, theirs = CONTEXT.Pipe(duplex=False)
    child = CONTEXT.Process(target=acquire_or_resume, args=(bench, path, count, theirs))
    child.start()
    theirs.close()
    ours.recv()
    reported, start_s = {}, time.perf_counter()
    with suppress(EOFError, OSError):
        while True:
            if time.perf_counter() - start_s > kill_after_s:
                child.kill()
            if ours.poll(0.0002):
                reported.update([ours.recv()])
    child.join()
    assert child.exitcode != 1, "The child failed by itself."
    return reported, time.perf_counter() - start_s


def check_in_plain_h5py(path, reported):
    """Whether the run says that it is finished."""
    with h5py.File(path) as file:
        status, values = file["entry/data/status"][()], file["entry/data/intensity"][()]
        finished = file["entry/ending"][()] != 0
    taken = np.count_nonzero(status)
    assert (status[:taken] == 1).all(), "There is a gap in the readings."
    assert all(index < taken and values[index] == v for index, v in reported.items()), "Lost."
    assert taken == len(status) or not finished, "A run with readings missing says it is finished."
    assert thzcam.load(path).complete == finished
    return finished


def stress(bench, path, whole, duration_s, rng):
    """Kill one run a few times, resume it to the end, and count what happened."""
    tally, reported, count = Counter(), {}, whole.info.plan.count
    for _ in range(KILLS_PER_RUN):
        share_left = 1 - len(reported) / len(whole)
        now_reported, _ = run_child(bench, path, count, rng.uniform(0, duration_s * share_left))
        assert not now_reported.keys() & reported.keys(), "A mask was repeated."
        reported |= now_reported
        if not path.exists():
            assert not reported
            tally["kills before the file existed"] += 1
        elif check_in_plain_h5py(path, reported):
            break
        else:
            tally["kills"] += 1
    else:
        acquire_or_resume(bench, path, count)
    assert check_in_plain_h5py(path, reported)
    run = thzcam.load(path)
    assert np.array_equal(run.masks, whole.masks)
    tolerance = 0.01 * np.median(whole.intensities)  # A tenth of what two masks differ by.
    assert np.allclose(run.intensities, whole.intensities, 0, tolerance), "On the wrong mask."
    path.unlink()
    return tally + Counter({"runs resumed to the end": 1, "readings checked": len(reported)})


def main(kills, seed):
    drivers = ["thzcam_sim.devices", "thzcam_drivers.sr830", "thzcam_drivers.dlpc900", "pyvisa_py"]
    CONTEXT.set_forkserver_preload(
        ["__main__", "thzcam_sim.emulators", "charset_normalizer", *drivers]
    )
    rng, tally = np.random.default_rng(seed), Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        quiet = folder / "quiet.toml"
        quiet.write_text(bench_text() + "snr = 1e6\n")
        with serve(
            folder / "wired.toml", quiet, stage="none", use_terminals=HAS_TERMINALS
        ) as wired:
            cases = []
            for bench, count, share in ((wired.path, 40, 1), (quiet, 2000, 3)):
                _, duration_s = run_child(bench, path := folder / f"{count}.h5", count, np.inf)
                cases += [(bench, thzcam.load(path), duration_s)] * share
            while tally["kills"] < kills:
                bench, whole, duration_s = cases[tally["runs resumed to the end"] % len(cases)]
                tally += stress(bench, folder / "run.h5", whole, duration_s, rng)
    for what, number in tally.items():
        print(f"{what:32}{number:8,}")
    print("Every check passed: no reading was lost, repeated or put on another mask.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
