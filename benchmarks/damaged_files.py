"""Damages run, calibration and result files of every format, and opens each.

Each 512-byte sector is zeroed in turn, and the end is cut off in 16 places. A file must give a
thzcam.Error, a warning, or what it held before. Format 1 has no checksums, and may not.
"""

import argparse
import faulthandler
import pickle
import tempfile
import time
from collections import Counter
from pathlib import Path

import thzcam
from thzcam.storage.calibration import load_calibration
from thzcam.storage.nexus import kind_of
from thzcam.storage.run import COLUMNS

RELEASED = Path(__file__).parents[1] / "tests/stored/691447a"
SECTOR, CUTS, HUNG_AFTER_S = 512, 16, 20


def contents(path, kind):
    """All that the file holds, and whether opening it gave a warning."""
    if kind == "run":
        run = thzcam.load(path)
        arrays = [getattr(run, name).tobytes() for name in ("masks", *COLUMNS)]
        return (arrays, repr(run.info), run.optics, run.ending), bool(run.warnings)
    opened = load_calibration(path) if kind == "calibration" else thzcam.load_result(path)
    return pickle.dumps(opened), False


def damaged(whole, every):
    for start in range(0, len(whole), SECTOR * every):
        yield whole[:start] + bytes(len(whole[start : start + SECTOR])) + whole[start + SECTOR :]
    for cut in range(0, CUTS, every):
        yield whole[: len(whole) * cut // CUTS]


def sweep(original, scratch, every):
    kind, tally, slowest_s = kind_of(original), Counter(), 0.0
    before, _ = contents(original, kind)
    for content in damaged(original.read_bytes(), every):
        scratch.write_bytes(content)
        faulthandler.dump_traceback_later(HUNG_AFTER_S, exit=True)
        start_s = time.perf_counter()
        try:
            kind_of(scratch)
            after, warned = contents(scratch, kind)
            tally["warned" if warned else "same" if after == before else "unnoticed"] += 1
        except thzcam.Error:
            tally["refused"] += 1
        slowest_s = max(slowest_s, time.perf_counter() - start_s)
    faulthandler.cancel_dump_traceback_later()
    return tally, slowest_s


def present_files(folder):
    with thzcam.Camera.open("sim") as camera:
        camera.acquire(folder / "run.h5", 20, notes="A long note. " * 100)
        camera.acquire(folder / "replayed.h5", 10, passes=20)
    load_calibration(RELEASED / "calibration.h5").save(folder / "calibration.h5")
    thzcam.load_result(RELEASED / "complex-result.h5").save(folder / "result.h5")
    return sorted(folder.iterdir())


def main(every):
    outcomes = "refused", "warned", "same", "unnoticed"
    print(f"{'':30}" + "".join(f"{name:>10}" for name in (*outcomes, "slowest")))
    with tempfile.TemporaryDirectory() as name:
        names = "stopped.h5", "scan-1.h5", "calibration.h5", "complex-result.h5"
        files = [("format 1", RELEASED / name) for name in names]
        for age, path in files + [("today", path) for path in present_files(Path(name))]:
            tally, slowest_s = sweep(path, Path(name, "damaged"), every)
            counts = "".join(f"{tally[outcome]:10}" for outcome in outcomes)
            print(f"{age:10}{path.name:20}{counts}{slowest_s:8.2f} s")
            assert age == "format 1" or not tally["unnoticed"], "Damage changed what was read."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="Try only every so many sectors.")
    main(**vars(parser.parse_args()))
