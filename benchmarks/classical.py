"""The classical solvers and the spectral start against deepinv, to the same error.

deepinv has Wirtinger flow (gradient descent on L2) and the spectral method. It has neither the
truncated flow nor Kaczmarz, so those meet its fastest solver, gradient descent on amplitudes.
Both sides get the same matrix and start, and the fewest iterations that reach the error. deepinv
also gets its best step or shift, and is timed twice: as shipped, and mended so that its adjoint no
longer conjugates the whole matrix at every call. Needs deepinv; see peer.py.
"""

import time
from bisect import bisect_left
from functools import partial

import deepinv
import numpy as np
import torch
from deepinv.optim.phase_retrieval import spectral_methods

import thzcam
from thzcam.studies.study import cos2

SHAPE, RATIO, ERROR, MOST_STEPS = (1, 28, 28), 8, 1e-5, 250

torch.manual_seed(0)
truth = torch.randn(1, *SHAPE, dtype=torch.cfloat) * RATIO**0.5  # The readings' mean is 1.
physics = deepinv.physics.RandomPhaseRetrieval(
    RATIO * truth.numel(), SHAPE, rng=torch.Generator().manual_seed(1)
)
shipped_adjoint = physics.B._A_adjoint
mended_adjoint = physics.B._A_adjoint = shipped_adjoint.resolve_conj()
readings, signal = physics(truth), truth.numpy().ravel()
solve = partial(thzcam.solve, physics.B._A.numpy(), readings.numpy()[0])
start = solve("spectral").astype(np.complex64)


def error(x):
    x = np.asarray(x).ravel()
    return np.linalg.norm(x * np.sign(np.vdot(x, signal)) - signal) / np.linalg.norm(signal)


def seconds(work, repeats=3):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def descend(loss, step, most_steps, watch=False):
    """deepinv's gradient descent. If watched, it gives the number of steps that it needed."""
    x = torch.from_numpy(start).view_as(truth)
    for count in range(1, most_steps + 1):
        x = x - step * loss.grad(x, readings, physics)
        if watch and not ERROR < error(x) < 1:
            return count if error(x) <= ERROR else np.inf
    return np.inf


def peer_descent(loss, steps):
    count, step = min((descend(loss, step, MOST_STEPS, watch=True), step) for step in steps)
    return partial(descend, loss, step, count)


def our_solver(method, counts):
    def run(count):
        return solve(method, start=start, iterations=count)

    return partial(run, counts[bisect_left(counts, True, key=lambda n: error(run(n)) <= ERROR)])


def spectral_pair():
    """Each side comes within 0.002 of the cos² at which deepinv's method ends."""
    guess = torch.randn_like(truth)
    power_method = partial(spectral_methods, readings, physics, guess, early_stop=False)
    courses = {
        shift: np.square(power_method(n_iter=100, lamb=shift, log=True, x_true=truth)[1])
        for shift in (1.5, 1.65, 1.8, 2.0, 3.0)
    }
    goal = courses[3.0][-1] - 0.002
    last_short = {shift: np.flatnonzero(course < goal)[-1] for shift, course in courses.items()}
    shift = min(last_short, key=last_short.get)
    count = last_short[shift] + 2
    ours = (partial(solve, "spectral", tolerance=tolerance) for tolerance in (0.1, 0.01, 0.001))
    first = next(run for run in ours if cos2(run(), signal) >= goal)
    return f"cos² {goal:.3f}", first, partial(power_method, n_iter=count, lamb=shift)


def main():
    on_intensities = peer_descent(deepinv.optim.L2(), (0.16, 0.17, 0.18, 0.19, 0.2))
    on_amplitudes = peer_descent(deepinv.optim.AmplitudeLoss(), (0.6, 0.7, 0.75, 0.8, 0.9))
    goal = f"error {ERROR:g}"
    contests = {
        "spectral": spectral_pair(),
        "wf": (goal, our_solver("wf", range(2, MOST_STEPS, 2)), on_intensities),
        "twf": (goal, our_solver("twf", range(1, MOST_STEPS // 2)), on_amplitudes),
        "rk": (goal, our_solver("rk", range(1000, 200_000, 1000)), on_amplitudes),
    }
    print(f"n = {signal.size}, m/n = {RATIO}, complex64. Target: twice deepinv's speed.")
    print(f"{'method':<10}{'to':<13}{'thzcam':>9}{'deepinv':>20}{'deepinv, mended':>20}")
    for method, (goal, ours, peer) in contests.items():
        our_s, line = seconds(ours), ""
        for adjoint, repeats in ((shipped_adjoint, 1), (mended_adjoint, 3)):
            physics.B._A_adjoint = adjoint
            peer_s = seconds(peer, repeats)
            line += f"{peer_s * 1e3:>9.0f} ms {peer_s / our_s:>6.1f}x"
        print(f"{method:<10}{goal:<13}{our_s * 1e3:>6.0f} ms{line}")


if __name__ == "__main__":
    main()
