"""Codes masks as 0, 1 and -1, or as shades of grey, whichever numbers they were stored with."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import InputError

_PIXELS_AT_ONCE = 2**22
_ROUNDING = 1e-6


def coded(
    values: NDArray[Any], name_of: Callable[[int], str], ripple: float, grey: bool
) -> tuple[NDArray[Any], str]:
    """The masks, and how their values were taken.

    `ripple` is by what share of their range a picture's black and white may be off. It is 0 for
    an array, whose black is exactly 0.
    """
    if values.dtype.kind == "c":
        raise InputError("Masks must be real numbers, and these are complex.")
    lows, highs = (np.asarray(end(values, (1, 2)), float) for end in (np.min, np.max))
    sizes = np.maximum(highs, -lows)
    if not np.isfinite(sizes).all():
        odd = int(np.isfinite(sizes).argmin())
        raise InputError(f"{name_of(odd)} holds {sizes[odd]:g}, where a number is needed.")
    patterned = lows < highs
    if not patterned.any():
        if ripple and values[0].size > 1:
            raise InputError("Each picture is of one shade throughout, so none shows a mask.")
        patterned = sizes >= sizes.max()

    # The levels are those of most masks, so that a stray one stands out.
    white = float(np.quantile(sizes[patterned], 0.5, method="lower")) or 1.0
    black = max(0.0, float(np.median(lows[patterned]))) if ripple else 0.0
    lowest = -1 if np.median(lows[patterned]) < 0 or not ripple else 0
    masks, strays = np.empty(values.shape, np.int8), np.zeros(len(values))
    for start in range(0, len(values), step := _PIXELS_AT_ONCE // values[0].size):
        part = slice(start, start + step)
        shares = (values[part].astype(np.float32) - black) / ((white - black) or white)
        masks[part] = shares.round().clip(lowest, 1)
        strays[part] = abs(shares - masks[part]).max((1, 2))
    shaded = strays > max(ripple, _ROUNDING)

    if grey or shaded.sum() > len(values) / 2:
        full = 1.0 if sizes.max() <= 1 and not ripple else float(sizes.max())
        return np.asarray(values / np.float32(full), np.float32), "in shades of grey"
    if shaded.any():
        odd = int(shaded.argmax())
        off = abs((values[odd] - black) / ((white - black) or white) - masks[odd])
        what = "has other shades" if ripple else f"holds {values[odd].flat[off.argmax()]:g}"
        raise InputError(
            f"{name_of(odd)} {what}, so it is not a black and white pattern like the others. "
            "Remove it if it is no mask, or give --grey if the shades are meant."
        )
    return masks, "as ±1" if masks.min() < 0 else "as open and closed"


def with_negatives(masks: NDArray[Any], interleaved: bool) -> NDArray[Any]:
    """What the modulator showed: for each mask, its positive part and its negative part."""
    parts = [masks.clip(0), (-masks).clip(0)] if masks.min() < 0 else [masks, 1 - masks]
    return np.stack(parts, 1 if interleaved else 0).reshape(-1, *masks.shape[1:])
