"""A DLPC900 that takes its 64-byte HID reports on a socket, and lights the virtual wafer."""

import math
import struct
import time

import numpy as np

from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.dlpc900.patterns import (
    BAD_DELAY,
    BAD_PARAMETER,
    UNKNOWN,
    WRONG_MODE,
    PatternMemory,
    RefusedError,
)
from thzcam_sim.emulators.instrument import Instrument
from thzcam_sim.emulators.trigger import Burst

_REPORT, _LONGEST_MESSAGE = 64, 512
_READ, _REPLY_WANTED, _FAILED = 0x80, 0x40, 0x20
_VIDEO, _PRE_STORED, _ON_THE_FLY, _START = 0, 1, 3, 2
_DMDS = {  # By type: rows and columns, controllers, and the shortest exposure in µs.
    1: ((1080, 1920), 1, 105),
    2: ((1600, 2560), 2, 105),
    3: ((1600, 2716), 2, 100),
    4: ((1200, 2048), 2, 62),
    5: ((768, 1024), 1, 94),
}
_LEAST_IDLE_S = 3.0


class EmulatedDLPC900(Instrument):
    """It starts as a board does, playing a sequence from its flash memory."""

    stale_replies = b"\xc0\x77\x01\x00\x03".ljust(_REPORT, b"\0")

    def __init__(self, beam: Beam) -> None:
        super().__init__(beam)
        self.dmd_type, self.firmware, self.mode = 1, (6, 0, 0), _PRE_STORED
        self.cell_px, self.memory = beam.cell_px(_DMDS[1][0]), PatternMemory()
        self.idle_since_s: float | None = None
        self._error, self._trigger = 0, (False, 0, 20)  # Inverted, and its delays in µs.
        self._looping, self._parked, self._frozen, self._failed = True, False, False, False
        self._burst: Burst | None = None

    @property
    def running(self) -> bool:
        return self._looping or time.perf_counter() < (self._burst.end_s if self._burst else 0)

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
                raise RefusedError(BAD_PARAMETER)
            if flags & _READ:
                data = self._read(command)
            else:
                self._write(command, request[6:])
        except RefusedError as refusal:
            error = refusal.args[0]
        except (ValueError, IndexError, struct.error):
            error = BAD_PARAMETER
        self._error = error
        reply = struct.pack("<BBH", flags | _FAILED * bool(error), sequence, len(data)) + data
        return reply.ljust(_REPORT, b"\0") if flags & _REPLY_WANTED else b""

    def garble(self, reply: bytes) -> bytes:
        return bytes(byte ^ 0x5A for byte in reply)

    def _read(self, command: int) -> bytes:
        major, minor, patch = self.firmware
        is_dual = _DMDS[self.dmd_type][1] == 2
        values: dict[int, list[int]] = {
            0x0100: [self._error],
            0x0201: [self.idle_since_s is not None],
            0x0205: [patch, 0, minor, major] * 4,
            0x0206: [self.dmd_type],
            0x1A0A: [0x01 | 0x10 * is_dual | 0x40 * (not self.running) | 0x80 * self._failed],
            0x1A0C: [self._parked | 2 * self.running],
            0x1A1B: [self.mode],
        }
        if command not in values:
            raise RefusedError(UNKNOWN)
        return bytes(values[command])

    def _write(self, command: int, data: bytes) -> None:
        if command == 0x1A1B:
            # Advisory DLPT028: until a park, a block of mirrors no longer follows.
            self._frozen |= data[0] != self.mode and (4, 1, 0) <= self.firmware <= (5, 0, 0)
            self.mode = data[0]
        elif command == 0x0609 and self.firmware >= (4, 1, 0):
            self._parked, self._frozen = bool(data[0]), False
        elif self.mode == _VIDEO or (command != 0x1A24 and self.running):
            raise RefusedError(WRONG_MODE)
        elif command == 0x1A24:
            self._start() if data[0] == _START else self._stop()
        elif command == 0x0201:
            self._idle(bool(data[0]))
        elif command == 0x1A1E:
            self._set_trigger(*struct.unpack("<?hh", data))
        elif self.mode != _ON_THE_FLY:
            raise RefusedError(WRONG_MODE)
        elif command == 0x1A32 and self.firmware < (5, 0, 0):
            raise RefusedError(UNKNOWN)
        elif command != 0x1A32 or not self.has("unordered"):
            self.memory.define(command, data, _DMDS[self.dmd_type][2])

    def _idle(self, turn_on: bool) -> None:
        now_s = time.monotonic()
        if not turn_on and now_s - (self.idle_since_s or -math.inf) < _LEAST_IDLE_S:
            raise RefusedError(WRONG_MODE)
        self.idle_since_s = now_s if turn_on else None

    def _set_trigger(self, inverted: bool, rising_us: int, falling_us: int) -> None:
        begin_us, end_us = (falling_us, rising_us) if inverted else (rising_us, falling_us)
        if not -20 <= begin_us <= end_us - 20 <= 20_000 - 20:
            raise RefusedError(BAD_DELAY)
        self._trigger = inverted, begin_us, end_us
        self.beam.trigger.source_idles_high = inverted

    def _start(self) -> None:
        if self._parked or self.idle_since_s is not None or self.mode != _ON_THE_FLY:
            raise RefusedError(WRONG_MODE)
        display_px, halves, _ = _DMDS[self.dmd_type]
        entries = self.memory.sequence()
        lit = self.memory.lit(entries, halves, *self.beam.middles_px(display_px, self.cell_px))
        lit[:, : lit.shape[1] // 4] &= not self._frozen
        self.count_events(len(entries))
        self._failed = self.suffers("sequencer")
        if self._failed:
            self._stop()
        elif self.memory.total:
            first, (_, begin_us, end_us) = entries[0], self._trigger
            pulse_s = (begin_us / 1e6, end_us / 1e6) if first.triggers else None
            self._burst = self.beam.play(lit, first.exposure_us / 1e6, pulse_s, lit[0] & False)
        else:
            self._looping = True
            self.beam.light(lit[0])

    def _stop(self) -> None:
        if self._burst:
            self._burst.halted_s = time.perf_counter()
        self._looping, self._burst = False, None
        self.beam.light(np.zeros(self.beam.virtual.mask.shape, bool))
