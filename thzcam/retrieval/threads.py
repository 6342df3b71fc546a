"""Keeps NumPy's threads from competing with those of the prior and the mask products."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[object]:
    """OpenBLAS's idle threads spin, and the solvers' products are too small to gain from them."""
    limit: AbstractContextManager[object] = _openblas().limit(limits=1)
    return limit


@cache
def _openblas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")
