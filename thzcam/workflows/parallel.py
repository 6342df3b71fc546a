"""Spreads independent pieces of work over this machine's cores, or over a Dask cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

from thzcam.control import Control, Stop
from thzcam.errors import Error, InputError
from thzcam.storage.files import StrPath
from thzcam.validation import Count, valid

Item = TypeVar("Item")
Answer = TypeVar("Answer")
CONNECT_TIMEOUT_S = 10
_POLL_S = 0.01
_DIED = "A worker process died, most likely for lack of memory. Try again with fewer at a time."
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def prior_for_workers(prior: StrPath | None) -> StrPath | None:
    """A trained file by its whole path, as workers may run elsewhere; a shipped name as it is."""
    return Path(prior).absolute() if prior and Path(prior).is_file() else prior


def parallel_map(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    stop: Stop = None,
    if_fatal: Callable[[Item], Answer] | None = None,
) -> Iterator[Answer]:
    """`function` of each item, in order, each as soon as it is ready.

    `jobs` is the number of processes, by default one for each core. `scheduler` is the address of
    a Dask scheduler to use instead. Workers have a current folder of their own, so give them
    absolute paths. An exception ends the whole map; return it instead if the rest should go on.
    So does an item that kills its process, unless `if_fatal` gives an answer for it. A `stop`
    raises `StoppedError` and kills this machine's workers.
    """
    jobs, scheduler = valid("jobs", jobs, Count | None), valid("scheduler", scheduler, str | None)
    work, on_one_thread = list(items), partial(_on_one_thread, function)
    if scheduler is not None:
        return _on_cluster(on_one_thread, work, scheduler, Control(stop), if_fatal)
    if stop is None and (len(work) <= 1 or jobs == 1):  # Only a process can be stopped anywhere.
        return map(function if len(work) <= 1 else on_one_thread, work)
    return _on_cores(on_one_thread, work, jobs, Control(stop), if_fatal)


def _on_one_thread(function: Callable[[Item], Answer], item: Item) -> Answer:
    """Threads would compete for the cores, and their number would change the rounding."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return function(item)


def _on_cores(
    function: Callable[[Item], Answer],
    work: list[Item],
    jobs: int | None,
    control: Control,
    if_fatal: Callable[[Item], Answer] | None,
) -> Iterator[Answer]:
    done, alone = 0, False
    while done < len(work):
        try:
            for answer in _in_pool(function, work[done:][: 1 if alone else None], jobs, control):
                done += 1
                yield answer
            alone = False
        except BrokenExecutor as error:
            if if_fatal is None:
                raise Error(_DIED) from error
            # One death breaks the whole pool, so the next item is tried alone before it is blamed.
            if alone:
                yield if_fatal(work[done])
                done += 1
            alone = not alone


def _in_pool(
    function: Callable[[Item], Answer], work: list[Item], jobs: int | None, control: Control
) -> Iterator[Answer]:
    # Unlike the standard library's, loky's workers do not run the user's script again.
    from joblib.externals.loky import ProcessPoolExecutor, cpu_count

    control.checkpoint()
    lifeline, our_end = Pipe(duplex=False)
    workers = min(jobs or cpu_count(), len(work))
    pool = ProcessPoolExecutor(
        workers, initializer=_end_with_parent, initargs=(lifeline,), env=_ONE_THREAD
    )
    waiting, begun, busy = deque(work), deque[Future[Answer]](), set[Future[Answer]]()
    with lifeline, our_end:
        try:
            # Only free workers get work. So a pause holds, and loky, whose thread crashes if it is
            # shut down with a backlog, has none.
            while waiting or begun:
                control.checkpoint()
                while waiting and len(busy) < workers:
                    begun.append(pool.submit(function, waiting.popleft()))
                    busy.add(begun[-1])
                if begun[0].done():
                    yield begun.popleft().result()
                else:
                    wait(busy, _POLL_S, FIRST_COMPLETED)
                busy = {future for future in busy if not future.done()}
        finally:
            pool.shutdown(kill_workers=True)


def _end_with_parent(lifeline: Connection) -> None:
    """Nothing is ever sent. The system closes the other end, however the parent dies."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    function: Callable[[Item], Answer],
    work: list[Item],
    scheduler: str,
    control: Control,
    if_fatal: Callable[[Item], Answer] | None,
) -> Iterator[Answer]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('A cluster needs Dask: pip install "thzcam[cluster]"') from error
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r}. Give the address that `dask scheduler` "
            "prints, which starts with tcp://, or give none to work on this machine."
        ) from error
    with client:
        futures = client.map(function, work, key="thzcam", pure=False)
        for item, future in zip(work, futures, strict=True):
            while not future.done() and not control.wait(_POLL_S):
                pass
            control.checkpoint()
            try:
                yield future.result()
            except KilledWorker as error:
                if if_fatal is None:
                    raise Error(_DIED) from error
                yield if_fatal(item)
