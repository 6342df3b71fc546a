"""Are the errors of measurements true, and does `compare` find faults and only faults?

    python benchmarks/measuring.py [means] [holes] [compare] [cost] [fit] [--parts 12]

`fit` prints new constants for `PriorErrors`. Run it after any change to the prior or the sampler.
Results that carry a warning are left out, and counted.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import astuple, replace
from functools import partial

import numpy as np
from scenes import COL, ROW, measure, paper_optics, varied
from scipy.optimize import minimize

import thzcam
from thzcam.imaging import presenting
from thzcam.results import data, error_model
from thzcam.results.error_model import FITTED, PriorErrors, draw_errors

BENCHES = {
    "paper": {},
    "few masks": {"rate": 0.25},
    "many masks": {"rate": 1.2},
    "noisy": {"snr": 80},
    "quiet": {"snr": 2000},
    "near": {"standoff_mm": 2},
    "far": {"standoff_mm": 22},
    "smooth masks": {"masks": "smooth"},
    "hadamard": {"masks": "hadamard"},
    "bucket": {"detection": "bucket", "standoff_mm": 2, "snr": 1000},
    "48 x 48": {"side": 48, "rate": 0.35},
    "drift and lag": {"drift": 0.05, "lag": 0.1},
    "narrow beam": {"beam_waist_mm": 9},
    "gain unknown": {"gain": None},
    "plastic: phase": {"plastic": True},
}
KINDS = ("pixel", "small box", "large box", "grey area", "0 or 1", "whole")
FIELD_MM = 7  # Half of it, at 28 pixels.


def plate(rng):
    """Discs and boxes of any level, on any ground."""
    scene = np.full(ROW.shape, rng.choice([0, 0, 1, rng.uniform(0.3, 0.8)]))
    if rng.random() < 0.5:
        inside = (abs(ROW) < rng.uniform(0.6, 0.9)) & (abs(COL) < rng.uniform(0.6, 0.9))
        scene[inside] = rng.uniform(0.05, 0.97)
    for _ in range(rng.integers(2, 5)):
        turn = np.exp(1j * rng.uniform(0, 3) * rng.integers(2))
        places = (COL + 1j * ROW - complex(*rng.uniform(-0.6, 0.6, 2))) * turn
        a, b = rng.uniform(0.12, 0.4, 2)
        shape = (
            abs(places) < a if rng.integers(2) else (abs(places.real) < a) & (abs(places.imag) < b)
        )
        scene[shape] = rng.choice([0, 1, *rng.uniform(0.03, 0.97, 2)])
    return scene if scene.mean() > 0.05 and np.ptp(scene) > 0.3 else plate(rng)


def imaged(scene, seed, side=28, rate=0.5, masks="bernoulli", plastic=False, **bench):
    """A result, the name of its map, and the truth of that map."""
    stated = {key: bench.pop(key) for key in bench.keys() & vars(paper_optics())}
    optics, count = replace(paper_optics(side), **stated), int(rate * side**2)
    if plastic:
        delay = 1.5 * scene * (np.maximum(abs(ROW), abs(COL)) < 0.75)
        runs = [
            measure(np.exp(1j * delay), count, masks, optics.at_standoff(mm), seed + mm, **bench)
            for mm in (4, 12)
        ]
        result = thzcam.reconstruct([run for run, _ in runs], scene="complex")
        return result, "phase", np.angle(runs[0][1])
    run, truth = measure(scene, count, masks, optics, seed, **bench)
    result = thzcam.reconstruct(run)
    unit = np.median(truth[result.error_models["image"].anchor]) if result.relative else 1
    return result, "image", truth / unit


def regions_of(truth, rng):
    """The weights of random boxes of each kind."""
    side, found = len(truth), {kind: [] for kind in KINDS} | {"whole": [np.ones_like(truth)]}

    def box(least, most):
        chosen, size = np.zeros_like(truth), rng.integers(least, most, 2)
        top, left = rng.integers(0, side - size + 1)
        chosen[top : top + size[0], left : left + size[1]] = 1
        return chosen

    for kind, sizes in zip(KINDS, [(1, 2), (2, 6), (6, side // 2 + 3)], strict=False):
        found[kind] = [box(*sizes) for _ in range(20)]
    for chosen in (box(3, 12) for _ in range(600)):
        if np.ptp(values := truth[chosen > 0]) < 1e-6:
            found["0 or 1" if round(values[0], 2) in (0, 1) else "grey area"].append(chosen)
    return {
        kind: np.array([w / w.sum() for w in each[:20]]) for kind, each in found.items() if each
    }


def cases_of(parts, seed):
    rng, cases = np.random.default_rng(seed), []
    others = [scene for scene in varied().values() if not isinstance(scene, str)]
    for name, bench in BENCHES.items():
        for part in range(parts):
            scene = others[rng.integers(len(others))] if part % 4 == 3 else plate(rng)
            result, of, truth = imaged(scene, rng.integers(10**6), **bench)
            if not result.warnings:
                cases.append((name, result, of, truth, regions_of(truth, rng)))
    return cases


def misses(cases):
    """For each bench and kind of region, the true and the stated errors."""
    found = defaultdict(list)
    for name, result, of, truth, regions in cases:
        draws = replace(result).error_draws(of)  # A copy has forgotten its earlier draws.
        for kind, weights in regions.items():
            stated = np.sqrt(np.mean(np.tensordot(weights, draws, ([1, 2], [1, 2])) ** 2, axis=1))
            true = np.tensordot(weights, result.maps[of] - truth)
            for group in (name, "all"):
                found[group, kind] += zip(true, stated, strict=True)
    return {key: np.array(pairs).T for key, pairs in found.items()}


def truthfulness(true, stated):
    return f"{np.sqrt(np.mean((true / stated) ** 2)):4.2f} {np.mean(abs(true) < 2 * stated):4.0%}"


def means(parts, cases=None):
    cases = cases or cases_of(parts, seed=2)
    found = misses(cases)
    print("A region's mean: rms of true over stated error, and the share within two errors")
    print(f"{'':16}parts", *(f"{kind:>10}" for kind in KINDS))
    for name in [*BENCHES, "all"]:
        cells = (truthfulness(*found[name, k]) if (name, k) in found else "" for k in KINDS)
        count = sum(name in (case[0], "all") for case in cases)
        print(f"{name:16}{count:5}", *(f"{cell:>10}" for cell in cells))


def holes_of(runs, seed):
    """A hole of 4 mm, anywhere within a pixel."""
    rng = np.random.default_rng(seed)
    for name, inside, ground in (("foil", 1, 0), ("grey plate", 1, 0.5), ("metal disc", 0, 0.8)):
        for y_mm, x_mm in rng.uniform(-1.5, 1.5, (runs, 2)):
            hole = np.hypot(ROW * FIELD_MM - y_mm, COL * FIELD_MM - x_mm) < 2
            result, _, truth = imaged(np.where(hole, inside, ground) * 1.0, rng.integers(10**6))
            yield name, result, replace(result, image=truth, uncertainty=None), (y_mm, x_mm)


def hole_misses(cases):
    """The simulator draws in ninths of a pixel, so the truth is measured on its own picture."""
    found = defaultdict(list)
    for name, result, truth, (y_mm, x_mm) in cases:
        result = replace(result)
        hole, exact = (each.hole((y_mm, x_mm)) for each in (result, truth))
        found[name, "diameter"].append(
            (hole.diameter_mm - exact.diameter_mm, hole.diameter_error_mm)
        )
        found[name, "centre"].append(
            (hole.centre_mm[0] - exact.centre_mm[0], hole.centre_error_mm[0])
        )
        width, exact = (r.distance((y_mm, x_mm - 4), (y_mm, x_mm + 4)) for r in (result, truth))
        found[name, "edge to edge"].append((width.length_mm - exact.length_mm, width.error_mm))
    return {key: np.array(pairs).T for key, pairs in found.items()}


def holes(parts, cases=None):
    found = hole_misses(cases or holes_of(round(50 * parts / 12), seed=3))
    print("A 4 mm hole, in mm: bias, rms and worst error; stated error; share within one and two")
    for (name, what), (true, stated) in found.items():
        print(
            f"{name:11}{what:13} {true.mean():+.3f} {np.sqrt(np.mean(true**2)):.3f} "
            f"{abs(true).max():.3f}  {np.median(stated):.3f}  "
            f"{np.mean(abs(true) < stated):4.0%} {np.mean(abs(true) < 2 * stated):4.0%}"
        )


def fit(parts, cases=None, hole_cases=None):
    """Bring the rms of true over stated error near 1 in every group, on parts of its own."""
    cases, hole_cases = (
        cases or cases_of(parts, seed=1),
        hole_cases or list(holes_of(parts, seed=5)),
    )

    def cost(logs):
        data.draw_errors = partial(draw_errors, prior=PriorErrors(*np.exp(logs)))
        found = misses(cases)
        groups = [found[key] for key in found if key[1] in KINDS[1:4] or key == ("all", "0 or 1")]
        groups += hole_misses(hole_cases).values()
        factors = np.log([np.mean((true / stated) ** 2) for true, stated in groups])
        return np.mean(factors**2 * np.where(factors > 0, 2, 1))  # Too small an error is worse.

    start = np.log(astuple(FITTED))
    simplex = start + 0.5 * np.vstack([0 * start, -np.eye(len(start))])
    best = minimize(
        cost, start, method="Nelder-Mead", options={"initial_simplex": simplex, "maxfev": 40}
    )
    print(PriorErrors(*np.exp(best.x).round(3).tolist()), f"cost {best.fun:.3f}")


def pairs_of(parts):
    """A plate; then it again, and with a crack of 0.5 x 3 mm; each in place, and moved."""
    rng = np.random.default_rng(4)
    for name in ("paper", "few masks", "noisy", "quiet", "near", "smooth masks", "gain unknown"):
        for _ in range(parts):
            scene, middle = plate(rng), complex(*rng.uniform(-0.5, 0.5, 2))
            places = (COL + 1j * ROW - middle) * np.exp(1j * rng.uniform(0, 3)) * FIELD_MM
            crack = (abs(places.real) < 1.5) & (abs(places.imag) < 0.25)
            cracked = np.where(crack, scene[crack].mean() < 0.55, scene)
            # Beyond the field of view the simulator continues the scene's rim.
            moved = {"shift_mm": tuple(rng.uniform(-1, 1, 2)), "rotation_deg": rng.uniform(-6, 6)}
            good = imaged(scene, rng.integers(10**6), **BENCHES[name])[0]
            for lies, pose in (("in place", {}), ("moved", moved)):
                for flawed, part in enumerate((scene, cracked)):
                    other = imaged(part, rng.integers(10**6), **BENCHES[name], **pose)[0]
                    if not good.warnings and not other.warnings:
                        yield name, lies, flawed, good, other


def compare(parts, pairs=None):
    found = defaultdict(list)
    for name, lies, flawed, good, other in pairs or pairs_of(parts):
        differs = thzcam.compare(good, other).differs
        for group in (name, "all"):
            found[group, lies, flawed].append(differs)
    print("False alarms and cracks found: in place, then moved")
    for name in sorted({key[0] for key in found}, key=[*BENCHES, "all"].index):
        cells = (found[name, lies, flawed] for lies in ("in place", "moved") for flawed in (0, 1))
        print(f"{name:16}", *(f"{sum(cell):3} of {len(cell):<3}" for cell in cells))


def cost(parts):
    """What the error model adds to a reconstruction, and what the first measurement takes."""
    spent, build = [], presenting.error_models

    def timed(*arguments):
        started_s = time.perf_counter()
        models = build(*arguments)
        spent.append(time.perf_counter() - started_s)
        return models

    presenting.error_models = timed
    imaged("stencil", 0)[0].error_draws()
    for side, count in ((28, 392), (64, 1024), (128, 2048), (256, 4096))[: max(1, parts // 3)]:
        run, _ = measure("stencil", count, optics=paper_optics(side))
        clock = [time.perf_counter()]
        result = thzcam.reconstruct(run)
        clock.append(time.perf_counter())
        for _ in range(2):
            result.measure(thzcam.Circle((0, 0), 3))
            clock.append(time.perf_counter())
        thzcam.compare(result, replace(result, image=np.roll(result.image, 1, 0)))
        whole, first, later, compared = np.diff([*clock, time.perf_counter()])
        print(
            f"{side} x {side}: {spent[-1] / whole:.1%} of {whole:.2f} s; {error_model.DRAWS} draws "
            f"and a first mean {first:.2f} s, the next {later:.3f} s; compare {compared:.2f} s"
        )


if __name__ == "__main__":
    groups = {group.__name__: group for group in (means, holes, compare, cost, fit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(groups)[:-1])
    parser.add_argument("--parts", type=int, default=12, help="for each bench")
    arguments = parser.parse_args()
    for group in arguments.groups:
        groups[group](arguments.parts)
