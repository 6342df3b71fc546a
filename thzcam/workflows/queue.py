"""Runs that are taken one after the other, while other threads watch and add more."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Any

from thzcam.acquisition.camera import Camera
from thzcam.control import Control
from thzcam.errors import StoppedError
from thzcam.storage.run import Ending, Run
from thzcam.validation import checked
from thzcam.workflows.jobs import Continuous, Job

_ENDED_KEPT = 50


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    FINISHED = "finished"
    GOOD_ENOUGH = "good enough"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass(frozen=True)
class Entry:
    number: int
    job: Job
    state: State = State.WAITING
    paths: tuple[Path, ...] = ()  # The files of its newest image. Of a recording, the last two.
    began_s: float = 0.0  # By `time.perf_counter`; 0 while it waits.


@dataclass
class _UnderWay:
    camera: Camera
    control: Control
    runs: Sequence[Run] = ()  # That have ended.

    def paths(self) -> tuple[Path, ...]:
        """The open file is asked for only when somebody looks, so it costs a fast run nothing."""
        runs, begun = self.runs, self.control.progress[1] > 0  # Before, it is another job's.
        if begun and (latest := self.camera.latest_run()):
            runs = _newest_image(runs, latest)
        return tuple(run.path for run in runs if run.path)


class RunQueue:
    """A stop or a failure ends `run`, and leaves the jobs that wait in the queue."""

    def __init__(self, control: Control | None = None) -> None:
        self.control = control or Control()
        self._entries: dict[int, Entry] = {}
        self._numbers, self._lock = count(1), RLock()
        self._running: dict[int, _UnderWay] = {}

    @property
    def entries(self) -> list[Entry]:
        with self._lock:
            return [
                replace(entry, paths=self._running[number].paths())
                if number in self._running
                else entry
                for number, entry in self._entries.items()
            ]

    @checked()
    def add(self, job: Job) -> int:
        """Put a job at the end, and return its number."""
        with self._lock:
            ended = [e for e in self.entries if e.state not in (State.WAITING, State.RUNNING)]
            for entry in ended[:-_ENDED_KEPT]:
                self.remove(entry.number)
            number = next(self._numbers)
            self._entries[number] = Entry(number, job)
        return number

    def remove(self, number: int) -> None:
        """Drop a job from the list, unless it is running. No file is touched."""
        with self._lock:
            if number in self._entries and self._entries[number].state != State.RUNNING:
                del self._entries[number]

    def enough(self, number: int) -> None:
        """End that job early, if it is still running, and go on with the next."""
        if running := self._running.get(number):
            running.control.stop(good_enough=True)

    @checked()
    def run(
        self,
        camera: Camera,
        only: int | None = None,
        *,
        on_new_sample: Callable[[str], object] | None = None,
    ) -> None:
        """Take every job that waits, or `only` the one with that number.

        Between two jobs whose samples differ, `on_new_sample(name)` is called. It should return
        once that sample is in place. Without it, the queue runs on.
        """
        mounted = None
        while not self.control.stopped and (entry := self._next(only)):
            before, mounted = mounted, entry.job.sample.strip()
            if on_new_sample and before not in (None, mounted):
                on_new_sample(mounted)  # Meanwhile the queue may be stopped or changed.
            elif self._claim(entry):
                self._take(camera, entry.number, entry.job)

    def _next(self, only: int | None) -> Entry | None:
        waiting = (entry for entry in self.entries if entry.state == State.WAITING)
        return next((entry for entry in waiting if only in (None, entry.number)), None)

    def _claim(self, entry: Entry) -> bool:
        with self._lock:
            if still_waits := self._entries.get(entry.number) is entry:
                self._change(entry.number, state=State.RUNNING, began_s=time.perf_counter())
        return still_waits

    def _take(self, camera: Camera, number: int, job: Job) -> None:
        state = State.FAILED
        self._running[number] = taking = _UnderWay(camera, Control(self.control))
        try:
            for run in job.take(camera, taking.control):
                taking.runs = _newest_image(taking.runs, run)
            state = State.STOPPED if isinstance(job, Continuous) else _state_after(taking.runs)
        except StoppedError:  # While its masks were being made.
            state = State.STOPPED
        finally:
            with self._lock:
                self._change(number, state=state, paths=self._running.pop(number).paths())

    def _change(self, number: int, **changes: Any) -> None:
        with self._lock:
            self._entries[number] = replace(self._entries[number], **changes)


def _newest_image(earlier: Sequence[Run], run: Run) -> list[Run]:
    """`run`, after those of the `earlier` ones that belong in its image."""
    others = [other for other in earlier if other.info.uuid != run.info.uuid]
    match run.info.series_plan and run.info.series_plan.kind:
        case "recording":
            return [*others[-1:], run]
        case "time-lapse":
            return [*(other for other in others if other.info.slot == run.info.slot), run]
    return [*others, run]


def _state_after(runs: Sequence[Run]) -> State:
    """A series that was stopped between two runs has only whole ones."""
    if not runs or not all(run.complete for run in runs):
        return State.STOPPED
    if runs[-1].ending == Ending.FINISHED and runs[-1].info.series_goes_on:
        return State.STOPPED
    return State[runs[-1].ending.name]
