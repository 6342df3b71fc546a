"""Checks the options of the published methods, and hands each step those that it takes."""

import inspect
import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from thzcam.errors import InputError, require_choice, require_whole

_FROM_SOLVE = {"problem", "x", "rng", "shape", "prior"}


def check_options(
    method: str, options: Mapping[str, object], *steps: Callable[..., object]
) -> None:
    known = {name for step in steps for name in inspect.signature(step).parameters} - _FROM_SOLVE
    for name, value in options.items():
        require_choice(f"option of {method}", name, known)
        if name.endswith("iterations"):
            require_whole(name, value, at_least=0)
        elif name == "clip":
            require_flag(name, value)
        elif name != "preprocessing" and not (value is None and name in ("step", "variance")):
            require_number(name, value)


def taken_by(step: Callable[..., object], settings: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(step).parameters
    return {name: value for name, value in settings.items() if name in parameters}


def require_flag(what: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be True or False, not {value!r}.")


def require_number(what: str, value: object, at_most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{what} must be a finite number, 0 or more, not {value!r}.")
    if float(value) > at_most:
        raise InputError(f"{what} is {value}, beyond the limit of {at_most:g}.")
