"""`Desk`: what the bench's process holds, and what its commands do there."""

from importlib import import_module
from pathlib import Path
from threading import Thread

from thzcam.acquisition.camera import Camera
from thzcam.control import Control
from thzcam.errors import InputError
from thzcam.gui.backend.overview import Overview, overview_of
from thzcam.storage.naming import next_run_path
from thzcam.workflows.check import BenchReport, RunAdvice, advise, check_bench
from thzcam.workflows.jobs import EmptyBeam, Job, Resumption
from thzcam.workflows.monitor import Monitor
from thzcam.workflows.queue import RunQueue, State
from thzcam.workflows.resuming import remainder


class Desk:
    def __init__(self) -> None:
        self.queue, self.source = RunQueue(), ""
        self.monitor: Monitor | None = None
        self.pattern = ""  # The mask that the monitor reads under whenever there is no task.
        self.awaited: str | None = None  # The sample that the operator is to put in.

    @property
    def control(self) -> Control:
        return self.queue.control

    @property
    def camera(self) -> Camera:
        if (monitor := self.monitor) is None:
            raise InputError("No bench is connected. Open one in the step Connect.")
        return monitor.camera

    def connect(self, source: str) -> None:
        self.disconnect()
        self.monitor, self.source = Monitor(Camera.open(source)), source

    def disconnect(self) -> None:
        monitor, self.monitor = self.monitor, None
        if monitor:
            monitor.camera.close()

    def look_again(self) -> Overview:
        if self.monitor:
            self.monitor.disturb()
        return overview_of(self.camera, self.source)

    def check(self, move_stage: bool) -> BenchReport:
        return check_bench(self.camera, move_stage=move_stage, stop=self.control)

    def advise(self, seconds: float) -> RunAdvice:
        return advise(self.camera, seconds, stop=self.control)

    def jog(self, step_mm: float) -> None:
        positioner = self.camera.positioner
        positioner.move_to((positioner.position_mm() or 0.0) + step_mm, self.control)

    def go_to(self, standoff_mm: float) -> None:
        positioner = self.camera.positioner
        positioner.move_to(positioner.position_for(standoff_mm), self.control)

    def home(self) -> None:
        self.camera.positioner.home(self.control)

    def measure_empty_beam(self, folder: Path, count: int) -> Path | None:
        (run,) = EmptyBeam(folder, count=count).take(self.camera, self.control)
        self.control.checkpoint()
        return run.path

    def measure_target(self, folder: Path, count: int) -> list[Path]:
        from thzcam.workflows.calibrating import measure_target

        path = next_run_path(folder, "calibration target")
        runs = measure_target(self.camera, path, count=count, stop=self.control)
        self.control.checkpoint()
        return [run.path for run in runs if run.path]

    def run_queue(self, if_empty: Job | None = None) -> None:
        if if_empty and all(entry.state != State.WAITING for entry in self.queue.entries):
            self.queue.add(if_empty)
        self.queue.run(self.camera, on_new_sample=self._await_sample)

    def run_job(self, job: Job) -> None:
        self.queue.run(self.camera, only=self.queue.add(job))

    def resume(self, job: Resumption) -> str:
        """What cannot be known of an old scan, if anything."""
        caveat = remainder(job.path).caveat
        self.run_job(job)
        return caveat

    def add(self, job: Job) -> None:
        self.queue.add(job)

    def remove(self, number: int) -> None:
        self.queue.remove(number)

    def enough(self, number: int) -> None:
        self.queue.enough(number)

    def pause(self, paused: bool) -> None:
        self.control.pause(paused)

    def stop(self) -> None:
        self.control.stop()

    def watch(self, pattern: str) -> None:
        self.pattern = pattern

    def reset_peak(self) -> None:
        if self.monitor:
            self.monitor.reset_peak()

    def place(self, scene: str) -> None:
        from thzcam_sim.devices import virtual_bench_of

        if virtual := virtual_bench_of(self.camera):
            virtual.place(scene)

    def preload_solver(self) -> None:
        """Ahead of a run that needs it, in which the import could not be stopped."""
        Thread(target=import_module, args=["thzcam.imaging.reconstruction"]).start()

    def _await_sample(self, sample: str) -> None:
        self.control.pause()
        self.awaited = sample
        self.control.wait()
        self.awaited = None
