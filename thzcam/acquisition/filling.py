"""The acquisition loop: fills a run file, batch by batch, from its first missing reading."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event
from typing import TypeVar

import numpy as np

from thzcam.acquisition.batches import Batches
from thzcam.acquisition.devices import Detector, Modulator, Reading
from thzcam.acquisition.masks.references import CLOSING
from thzcam.acquisition.masks.supply import MaskSupply
from thzcam.acquisition.timed import BatchReadings, Pace, TriggerError
from thzcam.control import Control
from thzcam.errors import AcquisitionError, Error, StoppedError
from thzcam.notes import Note
from thzcam.optics.masks import Masks
from thzcam.storage.run import Ending
from thzcam.storage.run_writer import RunWriter, Taken

OnReading = Callable[[int, Reading], object]
Answer = TypeVar("Answer")
TRIES = 4  # Of a batch with a trigger fault; as many as a driver gives an exchange.
_BATCH_S = 0.2  # Short enough for a live image, and long beside the arming of a detector.
_LONGEST_OVERRUN_S = 0.4  # Twice that, to confirm it, still lets a stop act within a second.
_BATCH_STEP = 24  # The masks in one of a DLPC900's images.


class Filling:
    """One go at a run. Stepped masks are the plain case, in batches of one."""

    def __init__(
        self,
        writer: RunWriter,
        modulator: Modulator,
        detector: Detector,
        pace: Pace,
        on_reading: OnReading | None,
        control: Control,
    ) -> None:
        self._writer, self._modulator, self._detector = writer, modulator, detector
        self._pace, self._on_reading, self._control = pace, on_reading, control
        self._closing = Event()  # The closing references ignore a stop: drift is judged by them.
        self._prepared, self._retakes = 0, 0

    def fill(self, supply: MaskSupply) -> None:
        """Measure to the end or to a stop, and mark which it was."""
        writer = self._writer
        self._control.report(writer.taken, writer.count)
        with closing(supply):
            with suppress(StoppedError):
                self._measure(supply)
            if writer.taken == writer.chosen and supply.ending:
                writer.mark(supply.ending)
            elif self._control.good_enough and writer.taken > CLOSING:
                self._close_early(supply)
            else:
                writer.mark(Ending.STOPPED)
        self._report_retakes()

    def _measure(self, supply: MaskSupply) -> None:
        writer, control = self._writer, self._control
        take = self._ask(self._connect)
        while writer.taken < writer.chosen or (not control.stopped and supply.advance(control)):
            if writer.taken >= writer.chosen - CLOSING and supply.ending:
                self._closing.set()
            elif control.wait():
                return
            writer.record(taken := self._ask(take, writer.taken))
            self._announce(taken)

    def _close_early(self, supply: MaskSupply) -> None:
        """Skip to the closing references. The masks in between stay in the file, not taken."""
        writer, self._prepared = self._writer, 0
        self._closing.set()
        supply.end()
        take = self._ask(self._connect)  # The stop has ended the other batches for good.
        skipped = writer.chosen - CLOSING - writer.taken
        references, place = [], writer.chosen - CLOSING
        while place < writer.chosen:
            references.append(self._ask(take, place))
            place = references[-1].end
        for taken in references:
            writer.record(taken)
        writer.mark(Ending.GOOD_ENOUGH)
        for taken in references:
            self._announce(taken, skipped)

    def _ask(self, work: Callable[..., Answer], *arguments: object) -> Answer:
        """However an instrument fails, also a lab's own, say how the run goes on."""
        try:
            return work(*arguments)
        except StoppedError:
            raise
        except Exception as error:
            raise self._interrupted(error) from error

    def _connect(self) -> Callable[[int], Taken]:
        """Gives what takes the batch that begins at a place."""
        at_end, control = self._closing, self._control  # A cycle with self would keep the file.
        self._stop = Control(lambda: control.stopped and not at_end.is_set())
        self._batches = Batches(self._modulator, self._detector, self._pace, self._stop)
        steps = max(1, round(_BATCH_S * (self._pace.rate_hz or 0) / _BATCH_STEP))
        self._length = min(self._batches.capacity, steps * _BATCH_STEP)
        return self._step if self._pace.rate_hz is None else self._play

    def _step(self, place: int) -> Taken:
        if place >= self._prepared:
            period = self._writer.period
            self._prepared = min(self._writer.chosen, place - place % period + period)
            with self._stop.in_force():
                self._modulator.prepare(self._writer.masks(place, self._prepared))
        value, quadrature, flags = self._batches.step(self._writer.mask(place))
        return Taken(place, place + 1, value, quadrature, np.uint8(flags), time.perf_counter())

    def _play(self, place: int) -> Taken:
        masks, end = self._writer.masks, self._end_of_batch(place)
        read = self._persist(masks(place, end), masks(end, self._end_of_batch(end)), TRIES)
        kept = min(end, self._writer.chosen) - place
        clock_s = self._batches.started_s + np.arange(1, kept + 1) * self._pace.period_s
        columns = read.values[:kept], read.quadratures[:kept], read.flags[:kept]
        return Taken(place, place + kept, *columns, clock_s)

    def _end_of_batch(self, place: int) -> int:
        """Replayed masks are cut at the same places in each pass, so a device may hold them."""
        writer, period, length = self._writer, self._writer.period, self._length
        if (replays := period < writer.count) and period <= self._batches.capacity:
            period = length = period * max(1, length // period)
        within = place % period
        end = place + min(length - within % length, period - within)
        # Playing on past the run's end spares an upload, and another for a recording's next file.
        overruns = replays and (end - writer.chosen) * self._pace.period_s <= _LONGEST_OVERRUN_S
        return end if overruns else max(place, min(end, writer.chosen))

    def _persist(self, masks: Masks, following: Masks, tries: int) -> BatchReadings:
        try:
            return self._batches.take(masks, following)
        except TriggerError as error:
            if tries == 1:
                raise TriggerError(f"A batch failed {TRIES} times. {error}") from error
        self._retakes += 1
        return self._persist(masks, following, tries - 1)

    def _announce(self, taken: Taken, skipped: int = 0) -> None:
        if self._on_reading:
            columns = (np.ravel(c).tolist() for c in (taken.values, taken.quadratures, taken.flags))
            for index, reading in enumerate(map(Reading, *columns), taken.start - skipped):
                self._on_reading(index, reading)
        self._control.report(self._writer.taken, self._writer.count)

    def _interrupted(self, error: Exception) -> AcquisitionError:
        writer = self._writer
        cause = str(error) if isinstance(error, Error) else f"An instrument failed: {error!r}"
        return AcquisitionError(
            f"{cause.rstrip('.')}. That was on mask {writer.taken + 1} of {writer.count}; "
            f"{writer.taken} readings are saved.",
            f'To go on, run: thzcam resume "{writer.path}"',
        )

    def _report_retakes(self) -> None:
        if self._retakes:
            text = (
                f"Trigger faults voided {self._retakes} of the batches of {self._writer.path}, "
                "which were taken again. Check the trigger cable."
            )
            self._writer.report(Note(text, "batch-retaken"))
