"""The largest job that thzcam takes on."""

from thzcam.errors import InputError

MAX_SIDE = 512
MAX_MASKS = 100_000
MAX_MASK_PIXELS = 1_500_000_000
MIN_LENGTH_MM, MAX_LENGTH_MM = 1e-6, 1e9  # A nanometre, and a thousand kilometres.


def check_size(shape: tuple[int, ...], mask_count: int = 0) -> None:
    """Refuse a grid or a run beyond the limits, before anything is allocated for it."""
    rows, cols = shape
    if max(rows, cols) > MAX_SIDE:
        raise InputError(
            f"A grid of {rows} x {cols} pixels is beyond the limit of {MAX_SIDE} x {MAX_SIDE}."
        )
    if mask_count > MAX_MASKS:
        raise InputError(f"{mask_count:,} masks are beyond the limit of {MAX_MASKS:,} in a run.")
    if mask_count * rows * cols > MAX_MASK_PIXELS:
        raise InputError(
            f"{mask_count:,} masks of {rows} x {cols} pixels are beyond the limit of "
            f"{MAX_MASK_PIXELS:,} for masks x pixels. Use fewer masks or a smaller grid."
        )
