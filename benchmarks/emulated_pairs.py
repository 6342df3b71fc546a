"""Each pair of modulator and triggered detector, through its real driver against the emulators.

First the masks a second that a run reaches, beside what the instruments allow. The emulators share
this process, and their wires are quicker than real ones: a DLPC900's USB carries about 125 new
masks a second. Then the image's SSIM under each fault of the trigger, beside the stepped run's.
"""

import argparse
import logging
import tempfile
import time
from itertools import product
from pathlib import Path
from uuid import uuid4

from skimage.metrics import structural_similarity

import thzcam
from thzcam.acquisition.batches import Batches, fastest_hz
from thzcam.control import Control
from thzcam_sim.emulators import serve

PAIRS = list(product(["dlpc900", "alp"], ["sr830", "sr860", "nidaq"]))
FAULTS = [[], ["drop:50"], ["double:50"], ["delay:50"], ["drop:10", "double:60"]]
REPLAYED = 380  # With their references, they fit a DLPC900.


def served(folder, modulator, detector, rate_hz, faults=()):
    faults = [f"trigger:{fault}" for fault in faults]
    pair = {"modulator": modulator, "detector": detector, "stage": "none"}
    return serve(folder / "bench.toml", **pair, rate_hz=rate_hz, faults=faults)


def limit_hz(folder, *pair):
    with served(folder, *pair, 100) as bench, thzcam.Camera.open(bench.path) as camera:
        return fastest_hz(camera.modulator, camera.detector, camera.pace().settle_s)


def reached_hz(folder, camera, count, **options):
    started_s = time.perf_counter()
    run = camera.acquire(folder / f"{uuid4()}.h5", count, **options)
    assert run.complete
    return len(run) / (time.perf_counter() - started_s)


def rates(folder, pair, rate_hz, seconds):
    with served(folder, *pair, rate_hz) as bench, thzcam.Camera.open(bench.path) as camera:
        passes = Batches(camera.modulator, camera.detector, camera.pace(), Control()).passes
        count = round(seconds * rate_hz / passes)
        fresh = reached_hz(folder, camera, min(count, round(2000 * seconds)))
        replayed = reached_hz(folder, camera, REPLAYED, passes=max(2, count // REPLAYED))
    return passes, fresh, replayed


def ssim(folder, pair, rate_hz, faults, count):
    with served(folder, *pair, rate_hz, faults) as bench, thzcam.Camera.open(bench.path) as camera:
        run = camera.acquire(folder / f"{uuid4()}.h5", count)
        truth = bench.beam.virtual.truth()
    return structural_similarity(thzcam.reconstruct(run).image, truth, data_range=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4.0, help="of play, in each timed run")
    parser.add_argument("--count", type=int, default=400, help="masks in each image")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # Of the batches that are taken again.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        limits_hz = {pair: limit_hz(folder, *pair) for pair in PAIRS}
        print(f"{'masks a second':16}{'limit':>8}{'passes':>8}{'new':>8}{'replayed':>10}")
        for pair, rate_hz in limits_hz.items():
            passes, fresh, replayed = rates(folder, pair, rate_hz, options.seconds)
            print(f"{' + '.join(pair):16}{rate_hz:8.0f}{passes:8}{fresh:8.0f}{replayed:10.0f}")
        names = ["+".join(fault.split(":")[0] for fault in faults) or "sound" for faults in FAULTS]
        print(f"\n{'SSIM':16}" + "".join(f"{name:>12}" for name in ["stepped", *names]))
        for pair, rate_hz in limits_hz.items():
            cases = [(None, []), *((rate_hz, faults) for faults in FAULTS)]
            scores = [ssim(folder, pair, *case, options.count) for case in cases]
            print(f"{' + '.join(pair):16}" + "".join(f"{score:12.3f}" for score in scores))


if __name__ == "__main__":
    main()
