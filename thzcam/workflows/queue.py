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
from thzcam.acquisition.devices import Reading
from thzcam.control import Control
from thzcam.errors import AcquisitionError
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
    paths: tuple[Path, ...] = ()  # Its files so far; of a continuous job, the last two.
    began_s: float = 0.0  # By `time.perf_counter`; 0 while it waits.


class RunQueue:
    """A stop or a failure ends `run`, and leaves the jobs that wait in the queue."""

    def __init__(self, control: Control | None = None) -> None:
        self.control = control or Control()
        self._entries: dict[int, Entry] = {}
        self._numbers, self._lock = count(1), RLock()
        self._running: dict[int, Control] = {}

    @property
    def entries(self) -> list[Entry]:
        with self._lock:
            return list(self._entries.values())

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
        if control := self._running.get(number):
            control.stop(good_enough=True)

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
                state = State.FAILED
                try:
                    state = self._take(camera, entry)
                finally:
                    self._change(entry.number, state=state)

    def _next(self, only: int | None) -> Entry | None:
        waiting = (entry for entry in self.entries if entry.state == State.WAITING)
        return next((entry for entry in waiting if only in (None, entry.number)), None)

    def _claim(self, entry: Entry) -> bool:
        with self._lock:
            if still_waits := self._entries.get(entry.number) is entry:
                self._change(entry.number, state=State.RUNNING, began_s=time.perf_counter())
        return still_waits

    def _take(self, camera: Camera, entry: Entry) -> State:
        paths, control = list[Path](), Control(self.control)
        self._running = {entry.number: control}

        def note_file() -> None:
            if (run := camera.latest_run()) and run.path and run.path not in paths:
                paths.append(run.path)
                if isinstance(entry.job, Continuous):
                    del paths[:-2]
                self._change(entry.number, paths=tuple(paths))

        def on_reading(index: int, reading: Reading) -> None:
            if index == 0 or not paths:
                note_file()

        try:
            return State[entry.job.take(camera, on_reading=on_reading, stop=control).name]
        except AcquisitionError:
            note_file()  # It may have failed on its first mask.
            raise

    def _change(self, number: int, **changes: Any) -> None:
        with self._lock:
            self._entries[number] = replace(self._entries[number], **changes)
