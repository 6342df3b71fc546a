"""`Session`: everything that an operator does at a bench, from connecting to the queue of runs."""

from dataclasses import dataclass
from pathlib import Path

from thzcam.acquisition import plugins
from thzcam.acquisition.bench_editing import bench_text, save_bench, with_calibration
from thzcam.acquisition.camera import Camera
from thzcam.acquisition.devices import Reading
from thzcam.acquisition.masks.references import total_masks
from thzcam.control import Control
from thzcam.errors import InputError
from thzcam.gui.backend.glance import Glance, glance_at
from thzcam.gui.backend.overview import Overview, overview_of
from thzcam.storage.files import free_name
from thzcam.storage.naming import next_run_path
from thzcam.workflows.check import BenchReport, check_bench
from thzcam.workflows.jobs import Job
from thzcam.workflows.monitor import Monitor, Strip
from thzcam.workflows.queue import Entry, RunQueue, State


@dataclass(frozen=True)
class Status:
    entries: list[Entry]
    glance: Glance | None  # Of the run in progress, or else the last one.
    paused: bool
    steps: tuple[int, int]  # Done and total, of a check or of a target's measurement.


class Session:
    """One thread works with it. Any other may call the methods from `status` on."""

    def __init__(self) -> None:
        self._control = Control()
        self._queue = RunQueue(self._control)
        self._connected: tuple[Camera, Monitor] | None = None
        self._source = ""
        self._steps = (0, 0)

    @property
    def camera(self) -> Camera:
        return self._connection()[0]

    def connect(self, source: str) -> Overview:
        """Let go of the present bench, and open a bench file or a name such as "sim"."""
        self.disconnect()
        camera = Camera.open(source)
        self._connected = camera, Monitor(camera, lambda: self._control.stopped)
        self._source = source
        return self.overview()

    def disconnect(self) -> None:
        connected, self._connected = self._connected, None
        if connected:
            connected[0].close()

    def overview(self) -> Overview:
        return overview_of(self.camera, self._source)

    def bench_text(self, source: str) -> str:
        return bench_text(source)

    def save_bench(self, text: str, path: Path, overwrite: bool = False) -> None:
        save_bench(text, path, overwrite)

    def adopt_calibration(self, calibration: Path) -> str:
        """Name a calibration in the bench file, and return that file, to be connected afresh.

        A ready-made bench has no file, so it is given one beside the calibration.
        """
        path = Path(self._source).absolute()
        if not path.is_file():
            path = free_name(calibration.with_name("simulator.toml"))
        text = with_calibration(bench_text(self._source), calibration, path.parent)
        save_bench(text, path, overwrite=True)
        return str(path)

    def place(self, scene: str) -> None:
        """Put another sample on a simulated bench."""
        from thzcam_sim.devices import virtual_bench_of

        if (virtual := virtual_bench_of(self.camera)) is None:
            raise InputError("Only a simulated bench can change its own sample.")
        virtual.place(scene)

    def check(self, move_stage: bool = False) -> BenchReport:
        return check_bench(
            self._taken_over(), move_stage=move_stage, on_progress=self._step, stop=self._control
        )

    def monitor(self, pattern: str) -> Strip:
        return self._connection()[1].read(pattern)

    def reset_peak(self) -> None:
        self._connection()[1].reset_peak()

    def jog(self, step_mm: float) -> None:
        positioner = self._taken_over().positioner
        positioner.move_to((positioner.position_mm() or 0.0) + step_mm)

    def go_to(self, standoff_mm: float) -> None:
        positioner = self._taken_over().positioner
        positioner.move_to(positioner.position_for(standoff_mm))

    def measure_target(self, folder: Path, count: int) -> list[Path]:
        """The run files of the calibration target; none if it was stopped."""
        from thzcam.workflows.calibrating import measure_target

        def on_reading(index: int, reading: Reading) -> None:
            self._step(index + 1, total_masks(count))

        path = next_run_path(folder, "calibration target")
        runs = measure_target(
            self._taken_over(), path, count=count, on_reading=on_reading, stop=self._control
        )
        return [] if self._control.stopped else [run.path for run in runs if run.path]

    def preload(self, kind: str, name: str) -> None:
        """Import a plug-in ahead of a run, in which the import could not be stopped."""
        plugins.find(kind, name, kind)

    def run_queue(self, if_empty: Job | None = None) -> None:
        camera = self._taken_over()
        if if_empty and all(entry.state != State.WAITING for entry in self._queue.entries):
            self.add(if_empty)
        self._queue.run(camera)

    def run_job(self, job: Job) -> None:
        """Take one job, and leave the others waiting."""
        self._queue.run(self._taken_over(), only=self.add(job))

    def status(self) -> Status:
        entries, connected = self._queue.entries, self._connected
        run = connected and connected[0].latest_run()
        return Status(entries, glance_at(run) if run else None, self._control.paused, self._steps)

    def add(self, job: Job) -> int:
        return self._queue.add(job)

    def remove(self, number: int) -> None:
        self._queue.remove(number)

    def enough(self, number: int) -> None:
        self._queue.enough(number)

    def pause(self, paused: bool = True) -> None:
        self._control.pause(paused)

    def stop(self) -> None:
        """Stop whatever is going on, a move of the stage too. It stays stopped until `reset`."""
        self._control.stop()
        if (connected := self._connected) and (stage := connected[0].stage):
            stage.stop()

    def reset(self) -> None:
        self._control = self._queue.control = Control()
        self._steps = (0, 0)

    def _step(self, done: int, total: int) -> None:
        self._steps = (done, total)

    def _taken_over(self) -> Camera:
        camera, monitor = self._connection()
        monitor.disturb()
        return camera

    def _connection(self) -> tuple[Camera, Monitor]:
        if self._connected is None:
            raise InputError("No bench is connected. Open one in the step Connect.")
        return self._connected
