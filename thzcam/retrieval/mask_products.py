"""Products with the stack of masks, straight from their 8 bits and on every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from thzcam.retrieval.compiling import compiled

Masks = NDArray[np.int8]  # (count, pixels)
Reals = NDArray[np.float32]
Complexes = NDArray[np.complex64]

_CORES = os.cpu_count() or 1
_MIN_WORK_PER_THREAD = 12_000_000  # About a millisecond, or ten times the start of a thread.
_TILE = 8192  # Pixels, so that the weights stay in the cache while the masks stream past.


def sum_under_masks(masks: Masks, weights: Complexes) -> Complexes:
    """(batch, pixels) -> (batch, count): `weights @ masks.T`."""
    sums = np.zeros((len(weights), len(masks)), np.complex64)
    real, imag = weights.real.copy(), weights.imag.copy()
    work = masks.size * len(weights)
    _spread(len(masks), work, lambda start, stop: _sum_under(masks, real, imag, sums, start, stop))
    return sums


def combine_masks(masks: Masks, factors: Complexes) -> Complexes:
    """(batch, count) -> (batch, pixels): `factors @ masks`."""
    combined = np.empty((len(factors), masks.shape[1]), np.complex64)
    work = masks.size * len(factors)
    _spread(
        masks.shape[1], work, lambda start, stop: _combine(masks, factors, combined, start, stop)
    )
    return combined


def _spread(length: int, work: int, job: Callable[[int, int], None]) -> None:
    # Numba's own pool aborts when two threads call into it, as a live view and a script may.
    threads = max(1, min(work // _MIN_WORK_PER_THREAD, _CORES))
    if threads == 1:
        return job(0, length)
    first, *others = pairwise(length * part // threads for part in range(threads + 1))
    with ThreadPoolExecutor(threads - 1) as pool:
        jobs = [pool.submit(job, *span) for span in others]
        job(*first)
    for finished in jobs:
        finished.result()
    return None


# Both kernels take four masks at a time, which loads each weight once for all four.
@compiled(fastmath=True)
def _sum_under(
    masks: Masks, real: Reals, imag: Reals, sums: Complexes, start: int, stop: int
) -> None:
    for left in range(0, masks.shape[1], _TILE):
        tile = slice(left, left + _TILE)
        for i in range(start, stop, 4):
            j, k, last = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)
            a, b, c, d = masks[i, tile], masks[j, tile], masks[k, tile], masks[last, tile]
            for item in range(len(real)):
                re, im = real[item, tile], imag[item, tile]
                a_re = a_im = b_re = b_im = c_re = c_im = d_re = d_im = np.float32(0)
                for p in range(len(a)):
                    a_re, a_im = a_re + np.float32(a[p]) * re[p], a_im + np.float32(a[p]) * im[p]
                    b_re, b_im = b_re + np.float32(b[p]) * re[p], b_im + np.float32(b[p]) * im[p]
                    c_re, c_im = c_re + np.float32(c[p]) * re[p], c_im + np.float32(c[p]) * im[p]
                    d_re, d_im = d_re + np.float32(d[p]) * re[p], d_im + np.float32(d[p]) * im[p]
                four = (
                    complex(a_re, a_im),
                    complex(b_re, b_im),
                    complex(c_re, c_im),
                    complex(d_re, d_im),
                )
                for offset in range(min(4, stop - i)):
                    sums[item, i + offset] += four[offset]


@compiled(fastmath=True)
def _combine(masks: Masks, factors: Complexes, combined: Complexes, start: int, stop: int) -> None:
    count, zero = len(masks), np.complex64(0)
    for left in range(start, stop, _TILE):
        width = min(_TILE, stop - left)
        tile, sums = slice(left, left + width), np.zeros((len(factors), 2, width), np.float32)
        for i in range(0, count, 4):
            j, k, last = min(i + 1, count - 1), min(i + 2, count - 1), min(i + 3, count - 1)
            a, b, c, d = masks[i, tile], masks[j, tile], masks[k, tile], masks[last, tile]
            for item in range(len(factors)):
                re, im, row = sums[item, 0], sums[item, 1], factors[item]
                w, x = row[i], row[j] if j > i else zero
                y, z = row[k] if k > j else zero, row[last] if last > k else zero
                for p in range(width):
                    e, f, g, h = (
                        np.float32(a[p]),
                        np.float32(b[p]),
                        np.float32(c[p]),
                        np.float32(d[p]),
                    )
                    re[p] += e * w.real + f * x.real + g * y.real + h * z.real
                    im[p] += e * w.imag + f * x.imag + g * y.imag + h * z.imag
        for item in range(len(factors)):
            for p in range(width):
                combined[item, left + p] = complex(sums[item, 0, p], sums[item, 1, p])
