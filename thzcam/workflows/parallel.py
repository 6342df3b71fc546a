"""Spreads independent pieces of work over this machine's cores, or over a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import TypeVar

from thzcam.errors import Error, InputError, require_whole

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_CONNECT_TIMEOUT_S = 10
_DIED = "A worker process died, most likely for lack of memory. Try again with fewer at a time."


def parallel_map(
    function: Callable[[Item], Outcome],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Outcome]:
    """`function` of each item, in order, each as soon as it is ready.

    `jobs` is the number of processes, by default one for each core. `scheduler` is the address of
    a Dask scheduler to use instead. Workers have a current folder of their own, so give them
    absolute paths. An exception ends the whole map; return it instead if the rest should go on.
    """
    if jobs is not None:
        require_whole("The number of jobs", jobs, at_least=1)
    work, on_one_thread = list(items), partial(_on_one_thread, function)
    if scheduler is not None:
        return _on_cluster(on_one_thread, work, scheduler)
    if len(work) <= 1:
        return map(function, work)
    return _on_cores(on_one_thread, work, jobs)


def _on_one_thread(function: Callable[[Item], Outcome], item: Item) -> Outcome:
    """Threads would compete for the cores, and their number would change the rounding."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return function(item)


def _on_cores(
    function: Callable[[Item], Outcome], work: list[Item], jobs: int | None
) -> Iterator[Outcome]:
    from joblib import Parallel, cpu_count, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(min(jobs or cpu_count(), len(work)), return_as="generator", max_nbytes=None)
    try:
        yield from pool(map(delayed(function), work))
    except BrokenExecutor as error:
        raise Error(_DIED) from error


def _on_cluster(
    function: Callable[[Item], Outcome], work: list[Item], scheduler: str
) -> Iterator[Outcome]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('A cluster needs Dask: pip install "thzcam[cluster]"') from error
    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r}. Give the address that `dask scheduler` "
            "prints, which starts with tcp://, or give none to work on this machine."
        ) from error
    with client:
        try:
            for future in client.map(function, work, key="thzcam", pure=False):
                yield future.result()
        except KilledWorker as error:
            raise Error(_DIED) from error
