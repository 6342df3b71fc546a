"""Settings that an instrument takes only in steps."""

import math
from collections.abc import Sequence

from thzcam.errors import InputError


def series(first: float, mantissas: Sequence[int], count: int) -> tuple[float, ...]:
    """The first `count` steps from `first` upwards of a series such as 1, 2, 5, 10, 20, ..."""
    steps = (float(f"{mantissa}e{power}") for power in range(-9, 5) for mantissa in mantissas)
    return tuple(step for step in steps if step >= first)[:count]


def index_of(key: str, value: float, steps: Sequence[float]) -> int:
    """Where `value` is among `steps`. Any other value is refused, not rounded."""
    for index, step in enumerate(steps):
        if math.isclose(value, step, rel_tol=1e-9):
            return index
    below = max((step for step in steps if step < value), default=min(steps))
    above = min((step for step in steps if step > value), default=max(steps))
    nearest = " or ".join(f"{step:g}" for step in sorted({below, above}))
    raise InputError(f"[detector] {key} = {value:g} is not a setting that it has. Try {nearest}.")
