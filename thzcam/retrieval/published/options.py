"""Checks the options of the published methods, and hands each step those that it takes."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from thzcam.errors import require_choice
from thzcam.validation import valid

_FROM_SOLVE = {"problem", "x", "rng", "shape", "prior"}


def checked_options(
    method: str, options: Mapping[str, object], *steps: Callable[..., object]
) -> dict[str, Any]:
    known = {n: p for step in steps for n, p in inspect.signature(step).parameters.items()}
    for name in options:
        require_choice(f"option of {method}", name, known.keys() - _FROM_SOLVE)
    return {name: valid(name, value, known[name].annotation) for name, value in options.items()}


def taken_by(step: Callable[..., object], settings: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(step).parameters
    return {name: value for name, value in settings.items() if name in parameters}
