"""Fills in a run file through a memory map, so that HDF5 itself never writes during a run."""

import mmap
import os
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thzcam.errors import StorageError
from thzcam.storage.files import StrPath, reporting
from thzcam.storage.nexus import open_entry
from thzcam.storage.run import Ending, Flag, Run
from thzcam.storage.run_file import FORMAT_VERSION, PATHS, load, run_from, save_run
from thzcam.storage.run_lock import keep_editors_out, sole_writer

_FLUSH_INTERVAL_S = 1.0
_TAKEN = int(Flag.TAKEN)


class RunWriter:
    """The one writer of a run file: a new one made from `start`, or else an existing one.

    `chosen` counts the masks stored so far, and `taken` the readings.
    """

    def __init__(self, path: StrPath, start: Run | None = None, capacity: int = 0) -> None:
        self.path = Path(path)
        with ExitStack() as held, reporting(f"write to {path}"):
            self.path.parent.stat()  # Or the lock would make a misspelt folder.
            held.enter_context(sole_writer(self.path))
            if start is not None:
                save_run(start, path, capacity)
            run = load(path) if start is None else start
            self._file = held.enter_context(self.path.open("r+b"))
            keep_editors_out(self._file)
            self._map = mmap.mmap(self._file.fileno(), 0)
            self._arrays = self._mapped_arrays()
            self._held = held.pop_all()
        self.optics, self.info = run.optics, run.info
        self.chosen, self.taken = len(run), int(np.argmin(np.append(run.taken, False)))
        # Snapshots share this copy, so they outlive the map.
        self.masks = np.zeros_like(self._arrays["masks"])
        self.masks[: self.chosen] = run.masks
        self._segment = int(run.segments[self.taken - 1]) + 1 if self.taken else 0
        started_s = datetime.fromisoformat(run.info.start_time).timestamp()
        self._clock_zero_s = time.perf_counter() - (time.time() - started_s)
        self._closing, self._flush_error = Event(), list[OSError]()
        self._flusher = Thread(target=self._flush_regularly, name="run flusher", daemon=True)
        self._flusher.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._flusher.join()
        # The map closes with the last array that looks into it.
        self._arrays = {name: array.copy() for name, array in self._columns().items()}
        with self._held, reporting(f"write to {self.path}"):
            self._flush()
            del self._map

    def add_masks(self, masks: NDArray[np.int8], roles: NDArray[np.uint8], batch: int) -> None:
        """Store masks that were chosen during the run, before they are shown."""
        places = slice(self.chosen, self.chosen + len(masks))
        self._arrays["masks"][places] = self.masks[places] = masks
        self._arrays["roles"][places] = roles
        # The first place goes last, so that a kill leaves all of the batch or none.
        self._arrays["batches"][places][1:] = batch
        self._arrays["batches"][self.chosen] = batch
        self.chosen = places.stop

    def record(self, value: float, quadrature: float, flags: int, stage_mm: float) -> None:
        """Store the next reading. Its status goes last, since that is the record of progress."""
        index, arrays = self.taken, self._arrays
        arrays["intensities"][index] = value
        arrays["quadratures"][index] = quadrature
        arrays["times_s"][index] = time.perf_counter() - self._clock_zero_s
        arrays["stage_mm"][index] = stage_mm
        arrays["segments"][index] = self._segment
        arrays["status"][index] = _TAKEN | int(flags)
        self.taken += 1
        if self._flush_error:
            with reporting(f"write to {self.path}"):
                raise self._flush_error[0]

    def mark(self, ending: Ending) -> None:
        self._arrays["ending"][...] = ending

    def snapshot(self) -> Run:
        """The run as it is stored now. Any thread may ask, also after the writer has closed."""
        arrays = {name: array.copy() for name, array in self._columns().items()}
        return run_from(arrays | {"masks": self.masks}, self.optics, self.info, self.path)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {name: array for name, array in self._arrays.items() if name != "masks"}

    def _mapped_arrays(self) -> dict[str, NDArray[Any]]:
        with open_entry(self.path, "run", FORMAT_VERSION) as entry:
            datasets = {name: entry[where] for name, where in PATHS.items()}
            if any(dataset.id.get_offset() is None for dataset in datasets.values()):
                raise StorageError(f"{self.path} was repacked, so it cannot be resumed.")
            return {
                name: np.ndarray(dataset.shape, dataset.dtype, self._map, dataset.id.get_offset())
                for name, dataset in datasets.items()
            }

    def _flush(self) -> None:
        self._map.flush()
        os.fsync(self._file.fileno())  # On Windows, the former does not wait for the disk.

    def _flush_regularly(self) -> None:
        try:
            while not self._closing.wait(_FLUSH_INTERVAL_S):
                self._flush()
        except OSError as error:
            self._flush_error.append(error)
