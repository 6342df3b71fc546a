"""Keeps a run file supplied with masks, choosing each batch while the last one is measured."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thzcam.acquisition.masks.references import with_references
from thzcam.acquisition.masks.sources import MaskSource, coding_count
from thzcam.control import Control
from thzcam.errors import InputError
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.storage.run import Ending, Flag, Role, Run
from thzcam.storage.run_writer import RunWriter

Batch = tuple[Masks, NDArray[np.uint8]]


def next_batch(source: MaskSource, run: Run) -> Batch:
    """The source's next masks with their references; only the closing pair if it has no more."""
    before, count = coding_count(run), source.plan.count
    proposed = source.next_batch(run)
    coding = run.masks[:0] if proposed is None else showable(run.optics, proposed)
    coding = coding[: count - before]
    return with_references(coding, before, last=len(coding) in (0, count - before))


def showable(optics: Optics, masks: ArrayLike) -> Masks:
    checked = optics.checked_masks(masks)
    if checked.min(initial=0) < 0:
        raise InputError("A modulator cannot show a ±1 mask. Give its two 0/1 halves instead.")
    if checked.dtype.kind == "f":
        raise InputError("A modulator cannot show a grey mask. Give masks of 0 and 1.")
    return checked.astype(np.int8, copy=False)


class MaskSupply:
    """The batches of one run file, from wherever it stands."""

    def __init__(self, writer: RunWriter, source: Callable[[], MaskSource]) -> None:
        self._writer, self._source = writer, cache(source)  # Not opened if all masks are chosen.
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="mask source")
        self._choosing = Control()  # Ends a source's solver along with the run.
        self._coming: Future[Batch] | None = None
        self.ending: Ending | None = None  # Known once the closing references are stored.
        self._look_ahead()

    def advance(self, stop: Control) -> bool:
        """Store the next batch. False if there is none, or if stopped while waiting for it."""
        if self._coming is None:
            return False
        while not wait([self._coming], timeout=0.05).done:
            if stop.stopped:
                return False
        self._writer.add_masks(*self._coming.result())
        self._look_ahead()
        return True

    def end(self) -> None:
        """Store the closing references now, unless they are there."""
        if self.ending is None:
            self._writer.add_masks(*with_references(self._writer.masks(0, 0), 0, last=True))
            self.ending = Ending.GOOD_ENOUGH

    def close(self) -> None:
        self._choosing.stop()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _look_ahead(self) -> None:
        run, self._coming = self._writer.snapshot(), None
        assert run.info.plan is not None
        if run.roles[-1] == Role.CLOSED_REFERENCE:
            finished = coding_count(run) == run.info.plan.count * run.info.plan.passes
            self.ending = Ending.FINISHED if finished else Ending.GOOD_ENOUGH
            return
        # After a resume, some of the last batch is measured. The source must not see that.
        hidden = run.batches == run.batches[-1]
        run.status = np.where(hidden, Flag.NONE, run.status).astype(np.uint8)
        run.intensities = np.where(hidden, np.nan, run.intensities)
        run.quadratures = np.where(hidden, np.nan, run.quadratures)
        self._coming = self._pool.submit(self._choose, self._source(), run)

    def _choose(self, source: MaskSource, run: Run) -> Batch:
        with self._choosing.in_force():
            return next_batch(source, run)
