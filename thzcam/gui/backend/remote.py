"""Keeps an object in a process of its own, where it cannot hold up the caller's interpreter."""

import atexit
import logging
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.managers import BaseManager
from threading import Lock, Thread
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from thzcam.errors import Error

Kept = TypeVar("Kept")
Reply = TypeVar("Reply")
Arguments = ParamSpec("Arguments")


class ProcessEndedError(Error):
    """The object is gone with its process. The next call makes a new one."""


class Remote(Generic[Kept]):
    """`remote.call(Class.method, ...)` runs the method there, and gives a future."""

    def __init__(self, factory: Callable[[], Kept], purpose: str) -> None:
        self._factory, self._purpose = factory, purpose
        self._work, self._asides = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._starting, self._closed = Lock(), False
        self._manager: _Manager | None = None
        self._keeper: Any = None

    def call(
        self,
        method: Callable[Concatenate[Kept, Arguments], Reply],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Reply]:
        """After the calls and asides before it, and always on the same thread."""
        earlier_asides = self._asides.submit(bool)

        def in_turn() -> Any:
            earlier_asides.result()
            return self._apply(method, args, kwargs)

        return self._work.submit(in_turn)

    def aside(
        self,
        method: Callable[Concatenate[Kept, Arguments], Reply],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Reply]:
        """On a second thread, without waiting for a call: for a quick question, or to stop one."""
        return self._asides.submit(self._apply, method, args, kwargs)

    def close(self) -> None:
        """End the process, whatever it is doing."""
        for executor in (self._work, self._asides):
            executor.shutdown(wait=False, cancel_futures=True)
        with self._starting:
            self._closed = True
            if self._manager:
                self._manager.shutdown()

    def _apply(self, method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        keeper = self._started()
        try:
            return keeper.apply(method, args, kwargs)
        except (EOFError, OSError) as error:
            with self._starting:
                if self._keeper is keeper:
                    self._keeper = None
            raise ProcessEndedError(
                f"The process for {self._purpose} ended unexpectedly, perhaps for lack of memory. "
                "The readings taken so far are saved. Try again."
            ) from error

    def _started(self) -> Any:
        with self._starting:
            if self._closed:
                raise ProcessEndedError(f"The process for {self._purpose} is closed.")
            if self._keeper is None:
                self._manager = _Manager(ctx=multiprocessing.get_context("spawn"))
                self._manager.start()
                self._keeper = self._manager.keeper(self._factory)
            return self._keeper


class _Keeper:
    def __init__(self, factory: Callable[[], object]) -> None:
        Thread(target=_end_with_parent, daemon=True).start()
        # A normal exit aborts if it finds another thread inside torch.
        atexit.register(os._exit, 0)
        self._kept = factory()

    def apply(self, method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        try:
            return method(self._kept, *args, **kwargs)
        except Error:
            raise
        except Exception as error:  # Its traceback would not survive the way back.
            logging.getLogger(__name__).exception("%s failed", method.__qualname__)
            raise RuntimeError(f"{type(error).__name__}: {error}") from None


class _Manager(BaseManager):
    keeper: Callable[..., Any]


_Manager.register("keeper", _Keeper)


def _end_with_parent() -> None:
    """An orphan would go on holding the instruments and the run file's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
