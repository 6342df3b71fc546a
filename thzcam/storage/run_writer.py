"""Fills in a run file's datasets where they lie, so that HDF5 itself never writes during a run."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Self

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from thzcam.errors import StorageError
from thzcam.notes import Note
from thzcam.storage.files import StrPath, reporting, write_whole
from thzcam.storage.kept_file import KeptFile
from thzcam.storage.nexus import LIBRARIES
from thzcam.storage.run import COLUMNS, Change, Ending, Flag, Run
from thzcam.storage.run_file import read_header
from thzcam.storage.run_layout import FORMAT_VERSION, NOT_SEALED, append_change, is_intact, seal_of
from thzcam.storage.run_lock import lock_name

_TAKEN = np.uint8(Flag.TAKEN)


class Taken(NamedTuple):
    """The readings of some places. A single one is plain numbers, which is much quicker."""

    start: int
    end: int
    values: float | NDArray[np.float64]
    quadratures: float | NDArray[np.float64]
    flags: np.uint8 | NDArray[np.uint8]
    clock_s: float | NDArray[np.float64]  # By `time.perf_counter`.


class RunWriter:
    """The one writer of a run file. Its `content`, if known, need not be read again.

    Of its `count` places, `chosen` have their masks and `taken` their readings. Replayed masks
    repeat with a `period` below `count`. Mishaps go to `report`.
    """

    def __init__(
        self, path: StrPath, report: Callable[[Note], None], content: memoryview | None = None
    ) -> None:
        self.report = report
        with ExitStack() as held, reporting(f"write to {path}"):
            held.enter_context(lock_name(Path(path)))
            self._open(Path(path), content)
            self._held = held.pop_all()
        self.chosen = self._header.chosen
        self.taken = int(np.argmin(np.append(self._arrays["status"], 0) != 0))
        started_s = datetime.fromisoformat(self._header.info.start_time).timestamp()
        self._clock_zero_s = time.perf_counter() - (time.time() - started_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._held:
            self._file.close()

    @property
    def path(self) -> Path:
        """Where the run is now, which changes if its file has to be rescued."""
        return self._file.path

    def mask(self, place: int) -> NDArray[np.int8]:
        """A copy, since whoever keeps a view keeps the whole file."""
        mask: NDArray[np.int8] = self._arrays["masks"][place % self.period].copy()
        return mask

    def masks(self, start: int, end: int) -> NDArray[np.int8]:
        stored = self._arrays["masks"]
        return (
            stored[start:end] if end <= self.period else stored[np.arange(start, end) % len(stored)]
        )

    def begin(self, position_mm: float | None) -> None:
        """Readings are about to be taken, as a new segment."""
        self.mark(Ending.NOT_YET)
        segment = int(self._arrays["segments"][self.taken - 1]) + 1 if self.taken else 0
        self._put("segments", self.taken, self.count, segment)
        stage_mm = math.nan if position_mm is None else position_mm
        self._put("stage_mm", self.taken, self.count, stage_mm)

    def add_masks(self, masks: NDArray[np.int8], roles: NDArray[np.uint8]) -> None:
        """Store a batch of masks that was chosen during the run, before it is shown."""
        start, end = self.chosen, self.chosen + len(masks)
        batch = self._arrays["batches"][start - 1] + 1
        self._put("masks", start, end, masks)
        self._put("roles", start, end, roles)
        # The first place goes last, so that a kill leaves all of the batch or none.
        self._put("batches", start + 1, end, batch)
        self._put("batches", start, start + 1, batch)
        self.chosen = end

    def record(self, taken: Taken) -> None:
        (start, end, values, quadratures, flags, clock_s), kept = taken, self._kept
        self._file.write(
            start,
            end,
            (kept["intensities"], values),
            (kept["quadratures"], quadratures),
            (kept["times_s"], clock_s - self._clock_zero_s),
            (kept["status"], flags | _TAKEN),  # Last: it is the record of progress.
        )
        self.taken += end - start

    def mark(self, ending: Ending) -> None:
        if "checksum" in self._arrays and self._intact:  # Else it goes on telling of the damage.
            self._put("checksum", 0, 1, seal_of(ending, self._arrays))
        self._put("ending", 0, 1, ending)

    def add_change(self, change: Change) -> None:
        """Keep the new settings of a resumed run. A whole new file takes this one's place."""
        with h5py.File(content := BytesIO(self._file.content), "r+", libver=LIBRARIES) as file:
            file.attrs["format_version"] = FORMAT_VERSION
            append_change(file["entry"], change)
        self._file.close()
        try:
            write_whole(self.path.resolve(), content.getbuffer(), overwrite=True)
        finally:
            with reporting(f"write to {self.path}"):
                self._open(self.path)

    def snapshot(self) -> Run:
        """The run as it is stored now. Any thread may ask, also after the writer has closed."""
        ending = Ending(self._arrays["ending"].item())
        columns = {name: self._arrays[name].copy() for name in COLUMNS}
        header = replace(self._header, path=self.path, ending=ending, columns=columns)
        return header.run(self._arrays["masks"], self._intact)

    def _open(self, path: Path, content: memoryview | None = None) -> None:
        self._header = header = read_header(path)
        if not (layout := header.extents):
            raise StorageError(f"{path} was repacked, so it cannot be resumed.")
        status_at = layout["status"].offset
        content = content or np.fromfile(path, np.uint8).data
        self._file = KeptFile(
            path, content, slice(status_at, status_at + header.count), self.report
        )
        self._kept = {name: self._file.array(extent) for name, extent in layout.items()}
        self._arrays = {name: kept.values for name, kept in self._kept.items()}
        self._intact = is_intact(self._arrays.get("checksum", NOT_SEALED), self._arrays)
        self._arrays["masks"] = self._arrays["masks"].view()
        self._arrays["masks"].flags.writeable = False
        self.count, self.period = header.count, len(self._arrays["masks"])

    def _put(self, name: str, start: int, end: int, values: ArrayLike) -> None:
        self._file.write(start, end, (self._kept[name], values))
