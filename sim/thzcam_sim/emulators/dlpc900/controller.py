"""A DLPC900 that takes its 64-byte HID reports on a socket, and lights the virtual wafer."""

import struct

import numpy as np
from numpy.typing import NDArray

from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.dlpc900.images import Row, decode
from thzcam_sim.emulators.instrument import Instrument

_REPORT, _LONGEST_MESSAGE = 64, 512
_READ, _REPLY_WANTED, _FAILED = 0x80, 0x40, 0x20
_UNKNOWN, _WRONG_MODE, _BAD_PARAMETER, _ITEM_MISSING = 3, 5, 6, 7
_ON_THE_FLY, _STOP, _START = 3, 0, 2
_DISPLAYS_PX = {1: (1080, 1920), 2: (1600, 2560)}  # By type, which is also how many controllers.


class _Refused(Exception):
    pass


class EmulatedDLPC900(Instrument):
    """The middle of the DMD is imaged onto the wafer, `cell_px` mirrors to a pixel."""

    stale_replies = b"\xc0\x77\x01\x00\x03".ljust(_REPORT, b"\0")

    def __init__(self, beam: Beam) -> None:
        super().__init__(beam)
        self.dmd_type, self.firmware, self.uploads = 1, 6, 0
        self.cell_px = int(min(np.floor_divide(_DISPLAYS_PX[1], beam.virtual.mask.shape)))
        self._mode, self._error, self._order = 0, 0, [0]
        self._table: dict[int, tuple[int, int]] = {}  # The image and plane of each pattern.
        self._images: dict[tuple[int, int], list[Row]] = {}  # By index and controller.
        self._loading, self._size, self._data = 0, 0, bytearray()
        self._showing: tuple[int, int] | None = None

    def split(self, received: bytes) -> tuple[list[bytes], bytes]:
        messages, at = [], 0
        while len(received) - at >= _REPORT:
            size = 4 + int.from_bytes(received[at + 2 : at + 4], "little")
            if (end := at + size + -size % _REPORT) > len(received):
                break
            messages.append(received[at : at + max(size, 6)])
            at = end
        return messages, received[at:]

    def answer(self, request: bytes) -> bytes:
        flags, sequence, _, command = struct.unpack_from("<BBHH", request)
        data, error = b"", 0
        try:
            if len(request) > _LONGEST_MESSAGE:
                raise _Refused(_BAD_PARAMETER)
            data = self._read(command) if flags & _READ else self._write(command, request[6:])
        except _Refused as refusal:
            error = refusal.args[0]
        except (ValueError, IndexError, struct.error):
            error = _BAD_PARAMETER
        self._error = error
        reply = struct.pack("<BBH", flags | _FAILED * bool(error), sequence, len(data)) + data
        return reply.ljust(_REPORT, b"\0") if flags & _REPLY_WANTED else b""

    def garble(self, reply: bytes) -> bytes:
        return bytes(byte ^ 0x5A for byte in reply)

    def lit(self, rows: NDArray[np.int64], cols: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which of these mirrors send light to the wafer."""
        if self._showing is None:
            return np.zeros((len(rows), len(cols)), bool)
        image, plane = self._showing
        halves = [self._images[image, controller] for controller in range(self.dmd_type)]
        pixels = [np.concatenate([half[row] for half in halves])[cols] for row in rows.tolist()]
        return np.asarray(np.array(pixels) >> plane & 1, bool)

    def _read(self, command: int) -> bytes:
        values = {
            0x0100: [self._error],
            0x0205: [0, 0, 0, self.firmware] * 4,
            0x0206: [self.dmd_type],
            0x1A0A: [0x01 | 0x10 * (self.dmd_type == 2)],
            0x1A0C: [2 * (self._showing is not None)],
            0x1A1B: [self._mode],
        }
        if command not in values:
            raise _Refused(_UNKNOWN)
        return bytes(values[command])

    def _write(self, command: int, data: bytes) -> bytes:
        if command == 0x1A24:
            self._run(data[0])
        elif command == 0x1A1B:
            self._mode = data[0]
        elif command != 0x0201:
            if self._mode != _ON_THE_FLY or self._showing is not None:
                raise _Refused(_WRONG_MODE)
            self._define(command, data)
        return b""

    def _define(self, command: int, data: bytes) -> None:
        match command:
            case 0x1A34:
                index, place = struct.unpack("<H8xH", data)
                self._table[index] = place & 0x7FF, place >> 11
            case 0x1A31:
                entries, _ = struct.unpack("<HI", data)
                if not 1 <= entries <= 400:
                    raise _Refused(_BAD_PARAMETER)
                self._table = {i: place for i, place in self._table.items() if i < entries}
                self._order, self._images, self._loading = list(range(entries)), {}, 17
                self.uploads += 1
            case 0x1A32 if self.firmware >= 5:
                self._order = list(
                    struct.unpack(f"<{int.from_bytes(data[:2], 'little')}H", data[6:])
                )
            case 0x1A2A | 0x1A2C:
                index, self._size = struct.unpack("<HI", data)
                if index > self._loading:  # The highest index goes first.
                    raise _Refused(_BAD_PARAMETER)
                self._loading, self._data = index, bytearray()
            case 0x1A2B | 0x1A2D:
                self._data += data[2 : 2 + int.from_bytes(data[:2], "little")]
                if len(self._data) == self._size:
                    self._images[self._loading, int(command == 0x1A2D)] = decode(bytes(self._data))
            case _:
                raise _Refused(_UNKNOWN)

    def _run(self, action: int) -> None:
        """A sequence of several patterns is not played: its first stays on."""
        if action == _START:
            place = self._table.get(self._order[0])
            if not place or any((place[0], c) not in self._images for c in range(self.dmd_type)):
                raise _Refused(_ITEM_MISSING)
            self._showing = place
            self.count_event()
        elif action == _STOP:
            self._showing = None
        with self.beam.changing() as virtual:
            middles = (
                (side - cells * self.cell_px) // 2
                + self.cell_px // 2
                + np.arange(cells) * self.cell_px
                for side, cells in zip(_DISPLAYS_PX[self.dmd_type], virtual.mask.shape, strict=True)
            )
            virtual.show((~self.lit(*middles)).view(np.int8))  # Light blocks the beam.
