"""The table of patterns and the images in an emulated DLPC900's memory."""

import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thzcam_sim.emulators.beam import Lit
from thzcam_sim.emulators.dlpc900.images import Row, decode

UNKNOWN, WRONG_MODE, BAD_PARAMETER, ITEM_MISSING, BAD_DELAY, BAD_EXPOSURE = 3, 5, 6, 7, 13, 14
_MOST_ENTRIES, _LAST_IMAGE = 400, 17


class RefusedError(Exception):
    """Its argument is the controller's error code."""


class TableEntry(NamedTuple):
    exposure_us: int
    triggers: bool
    image: int
    plane: int


class PatternMemory:
    def __init__(self) -> None:
        self.uploads, self.order, self.total = 0, [0], 0
        self._table: dict[int, TableEntry] = {}
        self._images: dict[tuple[int, int], list[Row]] = {}  # By index and controller.
        self._loading, self._size, self._data = 0, 0, bytearray()

    def define(self, command: int, data: bytes, shortest_us: int) -> None:
        match command:
            case 0x1A34:
                index, exposure, no_trigger, place = struct.unpack("<H3s4xBH", data)
                if (exposure_us := int.from_bytes(exposure, "little")) < shortest_us:
                    raise RefusedError(BAD_EXPOSURE)
                triggers = not no_trigger & 1
                self._table[index] = TableEntry(exposure_us, triggers, place & 0x7FF, place >> 11)
            case 0x1A31:
                entries, self.total = struct.unpack("<HI", data)
                if not 1 <= entries <= _MOST_ENTRIES:
                    raise RefusedError(BAD_PARAMETER)
                self._table = {i: entry for i, entry in self._table.items() if i < entries}
                self.order, self._images, self._loading = list(range(entries)), {}, _LAST_IMAGE
                self.uploads += 1
            case 0x1A32:
                entries, self.total = struct.unpack_from("<HI", data)
                self.order = list(struct.unpack(f"<{entries}H", data[6:]))
            case 0x1A2A | 0x1A2C:
                index, self._size = struct.unpack("<HI", data)
                if index > self._loading:  # The highest index goes first.
                    raise RefusedError(BAD_PARAMETER)
                self._loading, self._data = index, bytearray()
            case 0x1A2B | 0x1A2D:
                self._data += data[2 : 2 + int.from_bytes(data[:2], "little")]
                if len(self._data) == self._size:
                    self._images[self._loading, int(command == 0x1A2D)] = decode(bytes(self._data))
            case _:
                raise RefusedError(UNKNOWN)

    def sequence(self) -> list[TableEntry]:
        """What a start shows. Of an endless loop that is its first pattern, which stays on."""
        indices = np.resize(self.order, self.total or 1).tolist()
        if not self._table.keys() >= set(indices):
            raise RefusedError(ITEM_MISSING)
        return [self._table[index] for index in indices]

    def lit(
        self,
        entries: list[TableEntry],
        halves: int,
        rows: NDArray[np.int64],
        cols: NDArray[np.int64],
    ) -> Lit:
        """Which of these mirrors each of the patterns turns to the wafer."""
        pixels = {}
        for image in {entry.image for entry in entries}:
            if any((image, half) not in self._images for half in range(halves)):
                raise RefusedError(ITEM_MISSING)
            parts = [self._images[image, half] for half in range(halves)]
            whole = (np.concatenate([part[row] for part in parts]) for row in rows.tolist())
            pixels[image] = np.array([row[cols] for row in whole])
        return np.array([pixels[entry.image] >> entry.plane & 1 for entry in entries], bool)
