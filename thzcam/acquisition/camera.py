"""`Camera`: show a mask, wait for it to settle, read, store."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from thzcam.acquisition.bench import Bench, Timing, Travel
from thzcam.acquisition.devices import Detector, Device, Modulator, Reading, Stage
from thzcam.acquisition.filling import OnReading, fill
from thzcam.acquisition.masks.planning import choose_source, plan_run
from thzcam.acquisition.masks.references import total_masks
from thzcam.acquisition.masks.sources import MaskSource
from thzcam.acquisition.meter import Meter
from thzcam.acquisition.positioning import Positioner
from thzcam.acquisition.resuming import check_resumable
from thzcam.control import Control, Stop
from thzcam.errors import InputError, StoppedError
from thzcam.optics.masks import Masks
from thzcam.optics.model import Optics
from thzcam.storage.files import StrPath, check_new
from thzcam.storage.run import Run, RunInfo
from thzcam.storage.run_writer import RunWriter


class Camera:
    """A modulator, a detector and perhaps a stage. Closing the camera closes them."""

    def __init__(
        self,
        optics: Optics,
        modulator: Modulator,
        detector: Detector,
        stage: Stage | None = None,
        *,
        travel: Travel | None = None,
        timing: Timing | None = None,
        bench: Bench | None = None,
    ) -> None:
        self.modulator, self.detector, self.stage = modulator, detector, stage
        self.positioner = Positioner(optics, stage, travel)
        self.timing, self.bench = timing or Timing(), bench
        self._writer: RunWriter | None = None
        self._acquiring, self._turns = Lock(), itertools.count()

    @classmethod
    def open(cls, source: StrPath | Bench) -> Self:
        """Connect to the devices of a bench file, or of "sim"."""
        bench = replace(source, shared={}) if isinstance(source, Bench) else Bench.load(source)
        bench.check_ready_to_acquire()
        drivers = {name: bench.driver(name) for name in bench.devices}
        with ExitStack() as opened:
            devices = {
                name: opened.enter_context(closing(driver.from_bench(bench, name)))
                for name, driver in drivers.items()
            }
            camera = cls(
                bench.optics, **devices, travel=bench.travel, timing=bench.timing, bench=bench
            )
            opened.pop_all()
        return camera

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

    def settle_s(self, settle_ms: float | None = None) -> float:
        """The wait after each mask: as given, else as in the bench file, else as read back."""
        timing = self.timing if settle_ms is None else replace(self.timing, settle_ms=settle_ms)
        if timing.settle_ms is not None:
            return timing.settle_ms / 1000
        return self.modulator.latency_s() + self.detector.settling_time_s()

    def duration_s(self, count: int, settle_ms: float | None = None) -> float:
        """The waiting time of a run of `count` coding masks. The instruments' replies add to it."""
        averaging_s = (self.timing.averages - 1) * self.detector.correlation_time_s()
        return total_masks(count) * (self.settle_s(settle_ms) + averaging_s)

    def meter(self, settle_ms: float | None = None) -> Meter:
        """What measures single masks, with the wait and the averaging of a run."""
        return Meter(self.modulator, self.detector, self.settle_s(settle_ms), self.timing.averages)

    def measurer(
        self, settle_ms: float | None = None, stop: Control | None = None
    ) -> Callable[[Masks], Reading | None]:
        """A function that shows one mask, waits and reads, storing nothing; None if stopped."""
        stop = Control() if stop is None else stop
        return partial(self.meter(settle_ms).measure, stop=stop)

    def acquire(
        self,
        path: StrPath,
        count: int | None = None,
        masks: str | ArrayLike = "bernoulli",
        seed: int = 0,
        *,
        until_uncertainty: float | None = None,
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

        `on_reading(index, reading)` is called once each reading is stored. `stop`, an Event or a
        function, ends the run between two masks. So does Ctrl-C, which is then raised.
        """
        check_new(path)
        with self.exclusively(), (stopping := Control(stop)).catching_ctrl_c():
            position_mm = self.positioner.position_mm()
            optics = self.positioner.optics_at(position_mm)
            source = choose_source(optics, masks, count, seed, until_uncertainty)
            info = RunInfo(
                sample=sample,
                notes=notes,
                series=series,
                series_index=series_index,
                units=self.detector.units,
                settings=self._settings(settle_ms),
                refractive_index=refractive_index,
            )
            start = plan_run(source, optics, self._with_origin(info), position_mm)
            with RunWriter(path, start, total_masks(source.plan.count)) as writer:
                self._fill(writer, source, position_mm, on_reading, stopping)
        return writer.snapshot()

    def resume(
        self,
        path: StrPath,
        *,
        accept_changes: bool = False,
        move_stage: bool = False,
        on_reading: OnReading | None = None,
        stop: Stop = None,
    ) -> Run:
        """Go on with a stopped or killed run at its first missing reading.

        Changed settings are refused unless `accept_changes`. So is a stage that stands elsewhere,
        unless `move_stage` lets it go back.
        """
        with self.exclusively(), RunWriter(path) as writer:
            run = writer.snapshot()
            settle_ms = run.info.settings.get("acquisition", {}).get("settle_ms")
            check_resumable(run, self.positioner.optics, self._settings(settle_ms), accept_changes)
            with (stopping := Control(stop)).catching_ctrl_c(), suppress(StoppedError):
                position_mm = self.positioner.return_to(run, move_stage, stopping)
                self._fill(writer, None, position_mm, on_reading, stopping)
        return writer.snapshot()

    def latest_run(self) -> Run | None:
        """What is stored of the run in progress, or else of the last one. Any thread may ask."""
        writer = self._writer
        return writer.snapshot() if writer else None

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
        source: MaskSource | None,
        position_mm: float | None,
        on_reading: OnReading | None,
        stop: Control,
    ) -> None:
        self._writer = writer
        with self.positioner.standing_still():
            meter = self.meter(writer.info.settings["acquisition"].get("settle_ms"))
            fill(writer, source, meter, position_mm, on_reading, stop)

    def _settings(self, settle_ms: float | None) -> dict[str, dict[str, Any]]:
        settings = {
            name: {"identity": device.identity(), **device.settings()}
            for name, device in self.devices.items()
        }
        timing = {"wait_s": self.settle_s(settle_ms), "averages": self.timing.averages}
        direction = travel.direction if (travel := self.positioner.travel) else None
        chosen = {"settle_ms": settle_ms, "stage_direction": direction}
        tables = settings | {"acquisition": timing | chosen}
        return {name: _as_stored(table) for name, table in tables.items()}

    def _with_origin(self, info: RunInfo) -> RunInfo:
        if (bench := self.bench) is None:
            return info
        info = replace(info, bench_text=bench.text, bench_folder=str(bench.folder))
        return info.with_calibration(bench.calibration) if bench.calibration else info


def _as_stored(table: dict[str, Any]) -> dict[str, Any]:
    """As they will be read back from a run file: no None, and lists for tuples and arrays."""
    return {key: np.asarray(value).tolist() for key, value in table.items() if value is not None}
