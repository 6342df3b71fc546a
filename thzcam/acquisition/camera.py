"""`Camera`: the devices of a bench, and the runs that are taken with them."""

import itertools
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, Self

from numpy.typing import ArrayLike
from pydantic import InstanceOf

from thzcam.acquisition.batches import Batches, check_rate
from thzcam.acquisition.bench import Bench, Timing, Travel
from thzcam.acquisition.connecting import AnyDetector, AnyModulator, as_device, connect
from thzcam.acquisition.devices import Detector, Device, Modulator, Reading, Stage
from thzcam.acquisition.file_ahead import FileAhead, NewFile
from thzcam.acquisition.filling import Filling, OnReading
from thzcam.acquisition.masks.planning import RunRequest, plan_run
from thzcam.acquisition.masks.references import total_masks
from thzcam.acquisition.masks.sources import Judge, MaskSource, open_source
from thzcam.acquisition.masks.supply import MaskSupply
from thzcam.acquisition.positioning import Positioner
from thzcam.acquisition.resuming import change_since, check_unfinished
from thzcam.acquisition.settings import read_settings
from thzcam.acquisition.timed import Pace
from thzcam.control import Control, Stop
from thzcam.errors import InputError, StoppedError
from thzcam.notes import Note
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath, check_new, stamp_of
from thzcam.storage.run import Change, OwnTiming, Run, Settings
from thzcam.storage.run_file import save_run
from thzcam.storage.run_lock import lock_name
from thzcam.storage.run_writer import RunWriter
from thzcam.validation import Count, checked


class Camera:
    """A modulator, a detector and perhaps a stage. Closing the camera closes them.

    A function serves as a modulator if it takes a mask, or as a detector if it gives a reading.
    `incidents` lists what befell its runs and was made good, such as a file that was deleted.
    """

    @checked("modulator", "detector", "stage")
    def __init__(
        self,
        optics: InstanceOf[Optics],
        modulator: AnyModulator,
        detector: AnyDetector,
        stage: Stage | None = None,
        *,
        travel: InstanceOf[Travel] | None = None,
        timing: InstanceOf[Timing] | None = None,
        bench: InstanceOf[Bench] | None = None,
    ) -> None:
        self.modulator: Modulator = as_device("modulator", modulator)
        self.detector: Detector = as_device("detector", detector)
        self.stage: Stage | None = None if stage is None else as_device("stage", stage)
        self.positioner = Positioner(optics, self.stage, travel)
        self.timing, self.bench = timing or Timing(), bench
        self.incidents: list[Note] = []
        self._writer: RunWriter | None = None
        self._acquiring, self._turns = Lock(), itertools.count()

    @classmethod
    @checked("source", "modulator", "detector", "stage")
    def open(
        cls,
        source: StrPath | Bench,
        *,
        modulator: AnyModulator | None = None,
        detector: AnyDetector | None = None,
        stage: Stage | None = None,
    ) -> Self:
        """Connect to the devices of a bench file, or of "sim". One that is given replaces its."""
        bench = replace(source, shared={}) if isinstance(source, Bench) else Bench.load(source)
        devices = connect(bench, {"modulator": modulator, "detector": detector, "stage": stage})
        return cls(bench.optics, **devices, travel=bench.travel, timing=bench.timing, bench=bench)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with ExitStack() as every_one:
            for device in self.devices.values():
                every_one.callback(device.close)

    @property
    def devices(self) -> dict[str, Device]:
        present = {"modulator": self.modulator, "detector": self.detector, "stage": self.stage}
        return {name: device for name, device in present.items() if device is not None}

    @property
    def optics(self) -> Optics:
        """The optics at the stage's present position."""
        return self.positioner.optics_at(self.positioner.position_mm())

    def pace(
        self, settle_ms: float | None = None, averages: int | None = None, *, stepped: bool = False
    ) -> Pace:
        """How a run's masks follow each other, or `stepped` ones even on a triggered bench.

        The time to settle is as given, else as in the bench file, else as the instruments say.
        """
        own = OwnTiming(settle_ms, averages)._asdict()
        given: dict[str, Any] = {key: value for key, value in own.items() if value is not None}
        timing = replace(self.timing, **given)
        rate_hz = None if stepped else timing.rate_hz
        if timing.settle_ms is not None:
            settle_s = timing.settle_ms / 1000
        else:  # A sequence has none of the delay of `show`.
            latency_s = self.modulator.latency_s() if rate_hz is None else 0.0
            settle_s = latency_s + self.detector.settling_time_s()
        return Pace(settle_s, timing.averages, rate_hz, timing.confirm)

    def settle_s(self, settle_ms: float | None = None) -> float:
        """The wait after a mask that is shown by itself."""
        return self.pace(settle_ms, stepped=True).settle_s

    @checked()
    def duration_s(
        self,
        count: Count,
        settle_ms: float | None = None,
        passes: Count = 1,
        averages: Count | None = None,
    ) -> float:
        """The least time of a run. The instruments' replies, uploads and confirming add to it."""
        pace = self.pace(settle_ms, averages)
        return total_masks(count, passes) * (pace.period_s + (pace.averages - 1) * self.repeat_s())

    def repeat_s(self) -> float:
        """What each further reading of a mask takes."""
        pace = self.pace()
        return self.detector.correlation_time_s() if pace.rate_hz is None else pace.period_s

    @checked()
    def measurer(
        self, settle_ms: float | None = None, stop: Stop = None
    ) -> Callable[[Masks], Reading | None]:
        """A function that shows one mask, waits and reads, storing nothing; None if stopped."""
        pace = self.pace(settle_ms, stepped=True)
        return partial(_measure, Batches(self.modulator, self.detector, pace, Control(stop)))

    @checked("count", "masks", "seed", "passes", "averages", "series_index")
    def acquire(
        self,
        path: StrPath,
        count: int | None = None,
        masks: str | ArrayLike = "bernoulli",
        seed: int = 0,
        *,
        passes: int = 1,
        averages: int | None = None,
        until_uncertainty: float | None = None,
        judge: Judge | None = None,
        settle_ms: float | None = None,
        sample: str = "",
        notes: str = "",
        refractive_index: float | None = None,
        series: str = "",
        series_index: int = 0,
        on_reading: OnReading | None = None,
        stop: Stop = None,
    ) -> Run:
        """Measure `count` coding masks (400 by default), of a family or from an array, into `path`.

        `passes` replays them. `averages` readings make each one, in place of the bench file's.
        `until_uncertainty` ends the run once `judge(run)` is that low.
        `on_reading(index, reading)` is called once each reading is stored. `stop`, an Event, a
        function or a `Control`, ends the run between two masks. So does Ctrl-C, which is then
        raised. The run's `path` is another one if something befell its file.
        """
        request = RunRequest(
            count,
            masks,
            seed,
            passes,
            until_uncertainty,
            judge,
            settle_ms,
            sample,
            notes,
            refractive_index,
            series,
            series_index,
            averages=averages,
        )
        return self.take(path, request, on_reading, stop)

    def take(
        self,
        path: StrPath,
        request: RunRequest,
        on_reading: OnReading | None,
        stop: Stop,
        made: FileAhead | None = None,
        following: FileAhead | None = None,
    ) -> Run:
        """`acquire`, with its options in one object. It makes the `following` file meanwhile."""
        with self.exclusively(), (control := Control(stop)).catching_ctrl_c():
            position_mm = self.positioner.position_mm()
            optics = self.positioner.optics_at(position_mm)
            pace = self.checked_pace(request.own_timing)
            settings = self._settings(pace, request.own_timing)
            make = partial(self._new_file, optics, settings, position_mm)
            ready = made.claim(optics, settings) if made else None
            _, source, content, _ = ready or make(path, request, control)
            with RunWriter(path, self.report, content) as writer:
                if following and pace.rate_hz:  # Beside stepped masks, making a file is quick.
                    following.begin(make)
                self._fill(writer, lambda: source, pace, position_mm, on_reading, control)
        return writer.snapshot()

    @checked()
    def resume(
        self,
        path: StrPath,
        *,
        accept_changes: bool = False,
        move_stage: bool = False,
        judge: Judge | None = None,
        on_reading: OnReading | None = None,
        stop: Stop = None,
    ) -> Run:
        """Go on with a stopped or killed run at its first missing reading.

        Changed settings are refused unless `accept_changes`, which records them in the file. So
        is a stage that stands elsewhere, unless `move_stage` lets it go back.
        """
        with self.exclusively(), RunWriter(path, self.report) as writer:
            check_unfinished(run := writer.snapshot())
            assert run.info.plan is not None
            change = self.change_since(run, accept_changes)
            source = partial(open_source, run.optics, run.info.plan, judge)
            with (control := Control(stop)).catching_ctrl_c(), suppress(StoppedError):
                self._writer = writer
                position_mm = self.positioner.return_to(run, move_stage, control)
                if change:
                    writer.add_change(change)
                pace = self.pace(*run.info.own_timing)
                self._fill(writer, source, pace, position_mm, on_reading, control)
        return writer.snapshot()

    def checked_pace(self, own: OwnTiming) -> Pace:
        """`pace`, unless the instruments cannot follow it."""
        check_rate(self.modulator, self.detector, pace := self.pace(*own))
        return pace

    def change_since(self, run: Run, accepted: bool) -> Change | None:
        """How this bench differs from that of `run`. That is refused unless it is `accepted`."""
        settings = self._settings(self.checked_pace(run.info.own_timing), run.info.own_timing)
        there = (
            self.optics if run.position_mm is None else self.positioner.optics_at(run.position_mm)
        )
        return change_since(run, there, settings, accepted)

    def latest_run(self) -> Run | None:
        """What is stored of the run in progress, or else of the last one. Any thread may ask."""
        writer = self._writer
        return writer.snapshot() if writer else None

    def report(self, incident: Note) -> None:
        self.incidents.append(incident)
        logging.getLogger("thzcam").warning("Warning: %s", incident)

    @contextmanager
    def exclusively(self) -> Iterator[int]:
        """Keep others off the instruments. Gives a number that grows by one with each turn."""
        if not self._acquiring.acquire(blocking=False):
            raise InputError("This camera is in the middle of a run. Stop that one first.")
        try:
            yield next(self._turns)
        finally:
            self._acquiring.release()

    def _fill(
        self,
        writer: RunWriter,
        source: Callable[[], MaskSource],
        pace: Pace,
        position_mm: float | None,
        on_reading: OnReading | None,
        control: Control,
    ) -> None:
        self._writer, supply = writer, MaskSupply(writer, source)
        with self.positioner.standing_still():
            writer.begin(position_mm)
            Filling(writer, self.modulator, self.detector, pace, on_reading, control).fill(supply)

    def _settings(self, pace: Pace, own: OwnTiming) -> Settings:
        return read_settings(self.devices, pace, own, self.positioner.travel)

    def _new_file(
        self,
        optics: Optics,
        settings: Settings,
        position_mm: float | None,
        path: StrPath,
        request: RunRequest,
        control: Control,
    ) -> NewFile:
        """It asks no instrument, so any thread may call it."""
        check_new(path)
        info = replace(request.info(), units=self.detector.units, settings=settings)
        if bench := self.bench:
            info = replace(info, bench_text=bench.text, bench_folder=str(bench.folder))
            info = info.with_calibration(bench.calibration) if bench.calibration else info
        with control.in_force():  # Very many masks take long to make.
            start = plan_run(source := request.source(optics), optics, info, position_mm)
        capacity = total_masks(source.plan.count, request.passes)
        with lock_name(Path(path)):  # A run whose file was deleted still holds its name.
            content = save_run(start, path, capacity, request.passes > 1)
        return NewFile(start, source, content, stamp_of(path))


def _measure(batches: Batches, mask: Masks) -> Reading | None:
    with suppress(StoppedError):
        return Reading(*batches.step(mask))
    return None
