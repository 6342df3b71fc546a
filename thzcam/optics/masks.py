"""The fixed mask families. Each gives exactly `count` masks of 0 (blocks) and 1 (transmits)."""

import math

import numpy as np
from numpy.typing import NDArray

from thzcam.control import checkpoint

Masks = NDArray[np.int8]
_QUICK_PIXELS = 1_000_000  # About 0.1 s of smooth masks. No stop keeps so few from their file.
# Of smooth masks, searched on the scenes of benchmarks/masks.py at signal-to-noise 4 to 300. Their
# edges supply finer detail than the band, which in noise would only dilute what can be seen.
_BAND_PER_MASK, _FINEST_BAND, _FOR_PHASE = 0.22, 0.2, 0.15
_OPEN_SHARE = 0.65  # A brighter field lifts a change further over a detector's noise.


def bernoulli(shape: tuple[int, int], count: int, seed: int = 0) -> Masks:
    """Every pixel open with a probability of one half. A longer series starts like a shorter."""
    pixels = count * math.prod(shape)
    random_bytes = np.frombuffer(np.random.default_rng(seed).bytes(pixels // 8 + 1), np.uint8)
    return np.unpackbits(random_bytes, count=pixels).view(np.int8).reshape(count, *shape)


def smooth(shape: tuple[int, int], count: int, seed: int = 0, fresnel_px2: float = 0.0) -> Masks:
    """Thresholded noise, from coarse to fine, so that every prefix is a good series.

    `fresnel_px2` is the wavelength times the stand-off. Over that way some periods turn into pure
    phase, which a coherent detector hardly sees behind a real scene, so those get less weight.
    """
    rng, masks = np.random.default_rng(seed), np.empty((count, *shape), np.int8)
    cycles_per_pixel = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    seen = np.sqrt(_FOR_PHASE + np.cos(np.pi * fresnel_px2 * cycles_per_pixel**2) ** 2)
    for index in range(count):
        if index * math.prod(shape) > _QUICK_PIXELS:
            checkpoint()
        # The band lies just beyond the modes that the masks so far have settled.
        cutoff = min(math.sqrt(_BAND_PER_MASK * (index + 8) / math.prod(shape)), _FINEST_BAND)
        passed = np.exp(-((cycles_per_pixel / cutoff) ** 2))
        spectrum = np.fft.rfft2(rng.standard_normal(shape, np.float32))
        field = np.fft.irfft2(spectrum * seen * passed * (1 - passed**4), shape)
        masks[index] = field >= np.quantile(field, 1 - _OPEN_SHARE)
    return masks


def hadamard(shape: tuple[int, int], count: int) -> Masks:
    """Walsh-Hadamard patterns from coarse to fine, then their complements, then all again."""
    down, across = (_walsh(side) for side in shape)
    fineness = np.hypot(*np.indices(shape)).ravel()
    turn, place = np.divmod(np.arange(count), math.prod(shape))
    row, col = np.unravel_index(np.argsort(fineness, kind="stable")[place], shape)
    complemented = (turn % 2 == 1)[:, None]
    return np.asarray((down[row] ^ complemented)[:, :, None] == across[col, None, :]).view(np.int8)


def _walsh(side: int) -> NDArray[np.bool_]:
    """The coarsest `side` Walsh functions, as signs, at `side` evenly spread points."""
    bits = (side - 1).bit_length()
    index = np.arange(2**bits)
    natural = np.bitwise_count(index[:, None] & index) % 2 == 1
    by_sequency = natural[np.argsort(np.diff(natural).sum(axis=1))]
    return np.asarray(by_sequency[:side, (2 * np.arange(side) + 1) * 2**bits // (2 * side)])


def raster(shape: tuple[int, int], count: int) -> Masks:
    """One opening that scans the grid, as small as `count` allows, and then scans it again."""
    rows, cols = shape
    cells = min(count, rows * cols)
    bands = min(rows, cells, max(round(math.sqrt(cells * rows / cols)), math.ceil(cells / cols)))
    masks = np.zeros((count, *shape), np.int8)
    band_rows, band_cells = (np.array_split(np.arange(size), bands) for size in (rows, cells))
    for band, members in zip(band_rows, band_cells, strict=True):
        for cell, span in zip(members, np.array_split(np.arange(cols), len(members)), strict=True):
            masks[cell::cells, band[0] : band[-1] + 1, span[0] : span[-1] + 1] = 1
    return masks
