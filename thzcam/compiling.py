"""Compiles the inner loops with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Without the interpreter's lock, and kept on disk if there is any place to keep it."""

    def decorate(function: Function) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # A read-only install, and no home to write to.
            return numba.njit(nogil=True, **options)(function)

    return decorate
