"""Shares a compiled loop among the cores, and keeps NumPy's threads from competing with it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise

from threadpoolctl import ThreadpoolController

_CORES = os.cpu_count() or 1
_LEAST_WORK = 1_500_000  # Vector operations: about half a millisecond, or five starts of a thread.


def on_all_cores(length: int, work: int, loop: Callable[..., None], *arrays: object) -> None:
    """Call `loop(*arrays, start, stop)` on parts of `range(length)`, if the `work` is worth it."""
    # Numba's own pool aborts when two threads call into it, as a live view and a script may.
    threads = min(work // _LEAST_WORK, _CORES)
    if threads <= 1:
        return loop(*arrays, 0, length)
    first, *others = pairwise(length * part // threads for part in range(threads + 1))
    with ThreadPoolExecutor(threads - 1) as pool:
        jobs = [pool.submit(loop, *arrays, *span) for span in others]
        loop(*arrays, *first)
    for finished in jobs:
        finished.result()
    return None


def one_blas_thread() -> AbstractContextManager[object]:
    """OpenBLAS's idle threads spin, and the solvers' products are too small to gain from them."""
    limit: AbstractContextManager[object] = _openblas().limit(limits=1)
    return limit


@cache
def _openblas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")
