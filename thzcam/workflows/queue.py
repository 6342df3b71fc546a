"""Runs that are taken one after the other, while other threads watch and add more."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Any

from thzcam.acquisition.camera import Camera
from thzcam.control import Control
from thzcam.storage.run import Run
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
    paths: tuple[Path, ...] = ()  # Its files; of a continuous job, the last two or three.
    began_s: float = 0.0  # By `time.perf_counter`; 0 while it waits.


class RunQueue:
    """A stop or a failure ends `run`, and leaves the jobs that wait in the queue."""

    def __init__(self, control: Control | None = None) -> None:
        self.control = control or Control()
        self._entries: dict[int, Entry] = {}
        self._numbers, self._lock = count(1), RLock()
        self._running: dict[int, tuple[Camera, Control]] = {}

    @property
    def entries(self) -> list[Entry]:
        with self._lock:
            return [self._with_open_file(entry) for entry in self._entries.values()]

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
            running[1].stop(good_enough=True)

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
        control, state = Control(self.control), State.FAILED
        self._running[number], runs = (camera, control), list[Run]()
        try:
            for run in job.take(camera, control):
                runs = [*runs[-1:], run] if isinstance(job, Continuous) else [*runs, run]
                self._change(number, paths=tuple(each.path for each in runs))
            state = State.STOPPED if isinstance(job, Continuous) else _state_after(runs)
        finally:
            with self._lock:
                self._change(
                    number, state=state, paths=self._with_open_file(self._entries[number]).paths
                )
                del self._running[number]

    def _with_open_file(self, entry: Entry) -> Entry:
        """Asked for only when somebody looks, so that it costs a fast run nothing."""
        if entry.number not in self._running:
            return entry
        camera, control = self._running[entry.number]
        run = camera.latest_run() if control.progress[1] else None  # Else it is another job's.
        if not (run and run.path) or run.path in entry.paths:
            return entry
        return replace(entry, paths=(*entry.paths, run.path))

    def _change(self, number: int, **changes: Any) -> None:
        with self._lock:
            self._entries[number] = replace(self._entries[number], **changes)


def _state_after(runs: list[Run]) -> State:
    """A scan that was stopped between two stand-offs has only whole runs."""
    last = runs[-1].info if runs else None
    if last is None or last.series_goes_on:
        return State.STOPPED
    return State[runs[-1].ending.name] if all(run.complete for run in runs) else State.STOPPED
