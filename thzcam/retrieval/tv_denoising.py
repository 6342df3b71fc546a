"""The proximal step of total variation, by projected ascent on its dual."""

import numpy as np
from numpy.typing import NDArray

from thzcam.compiling import compiled

Maps = NDArray[np.float32]
# The dual's strongest mode, the chequerboard, has a curvature of 8. Longer steps overshoot it, and
# the solver's momentum then keeps it ringing, so the last step is the one that cancels it exactly.
_RATES = (0.33, 0.2, 1 / 8)


def new_dual(maps: Maps) -> Maps:
    """The dual field, down and across. Its leading row and column of zeros spare the edge cases."""
    count, rows, cols = maps.shape
    return np.zeros((2, count, rows + 1, cols + 1), np.float32)


def denoise(noisy: Maps, dual: Maps, weight: float, floor: float, ceiling: float) -> Maps:
    """Denoise (maps, rows, cols) that share their edges, within bounds. `dual` is kept warm."""
    count, rows, cols = noisy.shape
    clean, sizes = np.empty((count, rows, cols + 1), np.float32), np.empty(cols, np.float32)
    _ascend(noisy, dual, clean, sizes, float(weight), float(floor), float(ceiling))
    return clean[..., :cols]


# Plain loops and no allocation: array expressions take seconds to compile at a first start.
@compiled(fastmath={"contract", "nsz", "nnan"}, error_model="numpy")
def _ascend(
    noisy: Maps, dual: Maps, clean: Maps, sizes: Maps, weight: float, floor: float, ceiling: float
) -> None:
    count, rows, cols = noisy.shape
    strength = np.float32(weight)
    low, high = np.float32(floor), np.float32(ceiling)
    one = np.float32(1)
    for turn in range(len(_RATES) + 1):
        for k in range(count):
            for r in range(rows):
                source, row = noisy[k, r], clean[k, r]
                below, above = dual[0, k, r + 1, 1:], dual[0, k, r, 1:]
                right, left = dual[1, k, r + 1, 1:], dual[1, k, r + 1, :-1]
                for c in range(cols):
                    value = source[c] + strength * (below[c] - above[c] + right[c] - left[c])
                    row[c] = min(max(value, low), high)
                row[cols] = row[cols - 1]
        if turn == len(_RATES):
            break
        rate = np.float32(_RATES[turn] / weight)
        for r in range(rows):
            for k in range(count):
                row, lower, next_to = clean[k, r], clean[k, min(r + 1, rows - 1)], clean[k, r, 1:]
                down, across = dual[0, k, r + 1, 1:], dual[1, k, r + 1, 1:]
                for c in range(cols):
                    fall, rise = lower[c] - row[c], next_to[c] - row[c]
                    a, b = down[c] + rate * fall, across[c] + rate * rise
                    down[c], across[c] = a, b
                    sizes[c] = a * a + b * b + (sizes[c] if k else np.float32(0))
            for c in range(cols):
                sizes[c] = one / np.sqrt(max(sizes[c], one))
            for k in range(count):
                down, across = dual[0, k, r + 1, 1:], dual[1, k, r + 1, 1:]
                for c in range(cols):
                    down[c] *= sizes[c]
                    across[c] *= sizes[c]


def total_variation(maps: Maps) -> float:
    down, across = np.diff(maps, axis=1, append=maps[:, -1:]), np.diff(maps, append=maps[..., -1:])
    return float(np.sqrt((down**2 + across**2).sum(axis=0)).sum())
