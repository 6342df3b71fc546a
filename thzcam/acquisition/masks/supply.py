"""Keeps a run file supplied with masks, choosing each batch while the last one is measured."""

from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thzcam.acquisition.masks.references import with_references
from thzcam.acquisition.masks.sources import MaskSource, coding_count, open_source
from thzcam.control import Control
from thzcam.errors import InputError
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.storage.run import Ending, Flag, MaskPlan, Role, Run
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

    def __init__(self, writer: RunWriter, plan: MaskPlan, source: MaskSource | None) -> None:
        self._writer, self._plan, self._source = writer, plan, source
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="mask source")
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
        self._writer.add_masks(*self._coming.result(), self._batch + 1)
        self._look_ahead()
        return True

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _look_ahead(self) -> None:
        run, self._coming = self._writer.snapshot(), None
        self._batch = int(run.batches[-1])
        if run.roles[-1] == Role.CLOSED_REFERENCE:
            finished = coding_count(run) == self._plan.count
            self.ending = Ending.FINISHED if finished else Ending.GOOD_ENOUGH
            return
        # After a resume, some of the last batch is measured. The source must not see that.
        hidden = run.batches == self._batch
        run.status = np.where(hidden, Flag.NONE, run.status).astype(np.uint8)
        run.intensities = np.where(hidden, np.nan, run.intensities)
        run.quadratures = np.where(hidden, np.nan, run.quadratures)
        self._source = self._source or open_source(run.optics, self._plan)
        self._coming = self._pool.submit(next_batch, self._source, run)
