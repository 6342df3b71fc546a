"""Kills acquisitions and resumes at random instants, and checks that nothing is lost.

Runs are stepped, triggered or replayed. Some go through the real drivers, to emulators that
outlive the kill. A time-lapse is killed in its frames and between them.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path

import h5py
import numpy as np

import thzcam
from thzcam.workflows.catalogue import list_runs
from thzcam.workflows.resuming import resume
from thzcam.workflows.time_lapse import time_lapse
from thzcam_sim.emulators import serve
from thzcam_sim.emulators.wires import HAS_TERMINALS
from thzcam_sim.presets import bench_text

KILLS_PER_RUN = 3
# Forking saves the imports, which are most of a child's life.
CONTEXT = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")


def acquire_or_resume(bench, path, size, pipe=None):
    report = pipe and (lambda index, reading: pipe.send((index, reading.value)))
    with thzcam.Camera.open(bench) as camera:
        if pipe:
            pipe.send("connected")
        if path.exists():
            return camera.resume(path, on_reading=report)
        return camera.acquire(path, **size, on_reading=report)


def lapse_or_resume(bench, folder, size, pipe):
    def report(index, reading):
        pipe.send(((camera.latest_run().path, index), reading.value))

    with thzcam.Camera.open(bench) as camera:
        pipe.send("connected")
        if list_runs(folder):
            return resume(camera, folder, on_reading=report)
        return list(time_lapse(camera, folder, **size, on_reading=report))


def run_child(bench, path, size, kill_after_s, work=acquire_or_resume):
    """The readings that a child process reported before it ended, and how long it ran."""
    ours, theirs = CONTEXT.Pipe(duplex=False)
    child = CONTEXT.Process(target=work, args=(bench, path, size, theirs))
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
    tally, reported, plan = Counter(), {}, whole.info.plan
    size = {"count": plan.count, "passes": plan.passes}
    for _ in range(KILLS_PER_RUN):
        share_left = 1 - len(reported) / len(whole)
        now_reported, _ = run_child(bench, path, size, rng.uniform(0, duration_s * share_left))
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
        acquire_or_resume(bench, path, size)
    assert check_in_plain_h5py(path, reported)
    run = thzcam.load(path)
    assert np.array_equal(run.masks, whole.masks)
    assert not run.warnings
    tolerance = 0.01 * np.median(whole.intensities)  # A tenth of what two masks differ by.
    assert np.allclose(run.intensities, whole.intensities, 0, tolerance), "On the wrong mask."
    path.unlink()
    assert not any(path.parent.glob("*.partial")) or sys.platform != "linux", "A file was left."
    return tally + Counter({"runs resumed": 1, "readings checked": len(reported)})


def stress_time_lapse(bench, folder, frames, rng, every_s=0.5):
    """Kill it up to once for each frame, and then let it finish."""
    folder.mkdir()
    size, reported, kills = {"repeat": frames, "every_s": every_s, "count": 20}, {}, 0
    while not (listed := list_runs(folder)) or listed[0].unfinished:
        kill_after_s = rng.uniform(0, 3 * every_s) if kills < frames else np.inf
        now_reported, _ = run_child(bench, folder, size, kill_after_s, lapse_or_resume)
        assert not now_reported.keys() & reported.keys(), "A mask was repeated."
        reported, kills = reported | now_reported, kills + 1
    runs = {path: thzcam.load(path) for path in folder.glob("*.h5")}
    assert all(runs[path].intensities[i] == v for (path, i), v in reported.items()), "Lost."
    whole = [runs[path] for path in listed[0].paths]
    assert [(run.info.frame, run.complete) for run in whole] == [(k, True) for k in range(frames)]
    assert (np.diff([run.info.slot for run in whole]) > 0).all(), "Two frames share a slot."
    return Counter({"kills": kills - 1, "runs resumed": 1, "readings checked": len(reported)})


def cases(folder, servers):
    """By name: a bench file, and the size of a run."""
    (stepped := folder / "stepped.toml").write_text(bench_text() + "snr = 1e6\n")
    triggered = folder / "triggered.toml"
    triggered.write_text(stepped.read_text() + "[acquisition]\nrate_hz = 10000\n")

    def wired(name, **options):
        served = serve(folder / name, stepped, stage="none", **options)
        return servers.enter_context(served).path

    return {
        "stepped": (stepped, {"count": 1500}),
        "triggered": (triggered, {"count": 4500}),
        "stepped DLPC900, SR830": (wired("a.toml", use_terminals=HAS_TERMINALS), {"count": 40}),
        "replayed": (triggered, {"count": 150, "passes": 30}),
        "triggered DLPC900, SR860": (
            wired("b.toml", detector="sr860", rate_hz=500),
            {"count": 200},
        ),
        "triggered DLPC900, SR830": (wired("c.toml", rate_hz=200), {"count": 100}),
    }


def main(kills, seed):
    drivers = [f"thzcam_drivers.{name}" for name in ("sr830", "sr860", "dlpc900")]
    others = ["__main__", "thzcam_sim.devices", "thzcam_sim.emulators", "chardet", "pyvisa_py"]
    CONTEXT.set_forkserver_preload([*others, *drivers])
    rng, tallies, unbroken = np.random.default_rng(seed), defaultdict(Counter), {}
    with tempfile.TemporaryDirectory() as name, ExitStack() as servers:
        folder = Path(name)
        for case, (bench, size) in cycle(cases(folder, servers).items()):
            if sum(tally["kills"] for tally in tallies.values()) >= kills:
                break
            if case not in unbroken:
                _, duration_s = run_child(bench, path := folder / f"{case}.h5", size, np.inf)
                unbroken[case] = thzcam.load(path), duration_s
            tallies[case] += stress(bench, folder / "run.h5", *unbroken[case], rng)
        frames = max(6, kills // 10)
        tallies["time-lapse"] = stress_time_lapse("sim", folder / "lapse", frames, rng)
    counted = "kills", "kills before the file existed", "runs resumed", "readings checked"
    print(f"{'':26}" + "  ".join(counted))
    for case, tally in tallies.items():
        print(f"{case:26}" + "  ".join(f"{tally[what]:{len(what)},}" for what in counted))
    print("Every check passed: no reading was lost, repeated or put on another mask.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
