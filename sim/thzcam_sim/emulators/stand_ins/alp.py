"""Vialux's library with an XGA board behind it, as ALP4lib calls it through ctypes."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from thzcam_sim.emulators.beam import Beam, Lit
from thzcam_sim.emulators.faults import Faulty
from thzcam_sim.emulators.trigger import Burst

_OK, _NOT_IDLE, _ALLOCATED, _BAD_PARAMETER, _FULL, _IN_USE, _LINK = (
    0,
    1002,
    1004,
    1005,
    1007,
    1008,
    1011,
)
_POLARITY, _LOW, _BIN_MODE, _UNINTERRUPTED, _FORMAT, _PACKED = 2004, 2007, 2104, 2106, 2110, 2
_ROWS = {1024: (128, 0), 1400: (176, 8), 1920: (256, 0)}  # Bytes in each, and bits to skip.
_SHORTEST_US, _DARK_PHASE_US, _DEFAULT_US, _LONGEST_US = 44, 44, 33_334, 10**7


@dataclass
class _Pictures:
    lit: Lit
    controls: dict[int, int] = field(default_factory=dict)
    period_us: int = _DEFAULT_US
    pulse_us: int = 0
    has_dark_phase: bool = True


class AlpLibrary(Faulty):
    """Each method whose name begins with Alp is a function of the library."""

    def __init__(self, beam: Beam) -> None:
        super().__init__()
        self.beam, self.display_px, self.memory = beam, (768, 1024), 43_690
        self.cell_px, self.pictures_put, self.allocated = beam.cell_px(self.display_px), 0, False
        self._sequences: dict[int, _Pictures] = {}
        self._ids, self._started, self._looping = count(1), 0, False
        self._burst: Burst | None = None

    @contextmanager
    def installed(self) -> Iterator[None]:
        import ALP4

        with patch.object(ALP4, "ct", SimpleNamespace(**vars(ctypes) | {"CDLL": lambda _: self})):
            yield

    @property
    def running(self) -> bool:
        return self._looping or time.perf_counter() < (self._burst.end_s if self._burst else 0)

    def AlpDevAlloc(self, serial: Any, flags: int, device: Any) -> int:
        was_allocated, self.allocated = self.allocated, True
        return _ALLOCATED if was_allocated else _give(device, 1)

    def AlpDevFree(self, device: Any) -> int:
        if self.running:
            return _NOT_IDLE
        self.allocated, self._sequences = False, {}
        return _OK

    def AlpDevInquire(self, device: Any, what: int, answer: Any) -> int:
        rows, cols = self.display_px
        return _give(
            answer, {2000: 1, 2003: self._free(), 2021: 4, 2057: rows, 2058: cols}.get(what)
        )

    def AlpDevControl(self, device: Any, what: int, value: Any) -> int:
        if self.running or what != _POLARITY:
            return _NOT_IDLE if self.running else _BAD_PARAMETER
        self.beam.trigger.source_idles_high = value.value == _LOW
        return _OK

    def AlpDevHalt(self, device: Any) -> int:
        if self._burst:
            self._burst.halted_s = time.perf_counter()
        self._looping, self._burst = False, None
        return _OK

    def AlpSeqAlloc(self, device: Any, depth: Any, pictures: Any, sequence: Any) -> int:
        if depth.value != 1 or not 0 < pictures.value <= self._free():
            return _FULL if pictures.value > self._free() else _BAD_PARAMETER
        lit = np.zeros((pictures.value, *self.beam.virtual.mask.shape), bool)
        self._sequences[number := next(self._ids)] = _Pictures(lit)
        return _give(sequence, number)

    def AlpSeqFree(self, device: Any, sequence: Any) -> int:
        if not (refusal := self._refusal(sequence)):
            del self._sequences[sequence.value]
        return refusal

    def AlpSeqControl(self, device: Any, sequence: Any, what: int, value: Any) -> int:
        if not (refusal := self._refusal(sequence)):
            self._sequences[sequence.value].controls[what] = value.value
        return refusal

    def AlpSeqInquire(self, device: Any, sequence: Any, what: int, answer: Any) -> int:
        return _give(answer, {2211: _shortest_us(self._sequences[sequence.value])}.get(what))

    def AlpSeqTiming(self, device: Any, sequence: Any, *times_us: Any) -> int:
        if refusal := self._refusal(sequence):
            return refusal
        pictures, (_, period_us, _, pulse_us, _) = self._sequences[sequence.value], times_us
        pictures.has_dark_phase = pictures.controls.get(_BIN_MODE) != _UNINTERRUPTED
        period_us, pulse_us = period_us.value or _DEFAULT_US, pulse_us.value
        if not (_shortest_us(pictures) <= period_us <= _LONGEST_US and 0 <= pulse_us < period_us):
            return _BAD_PARAMETER
        pictures.period_us, pictures.pulse_us = period_us, pulse_us or period_us // 2
        return _OK

    def AlpSeqPut(self, device: Any, sequence: Any, first: Any, load: Any, data: Any) -> int:
        if refusal := self._refusal(sequence):
            return refusal
        pictures = self._sequences[sequence.value]
        lit = pictures.lit[first.value :][: load.value or None]
        if pictures.controls.get(_FORMAT) != _PACKED or len(lit) < load.value:
            return _BAD_PARAMETER  # The other formats are not emulated.
        row_bytes, skipped = _ROWS[self.display_px[1]]
        shape = len(lit), self.display_px[0], row_bytes
        packed = np.ctypeslib.as_array(ctypes.cast(data, ctypes.POINTER(ctypes.c_uint8)), shape)
        rows, cols = self.beam.middles_px(self.display_px, self.cell_px)
        lit[:] = np.unpackbits(packed[:, rows], axis=2)[:, :, cols + skipped]
        self.pictures_put += len(lit)
        return _OK

    def AlpProjStart(self, device: Any, sequence: Any) -> int:
        return self._start(sequence, for_ever=False)

    def AlpProjStartCont(self, device: Any, sequence: Any) -> int:
        return self._start(sequence, for_ever=True)

    def AlpProjWait(self, device: Any) -> int:
        if self._burst:
            time.sleep(max(0, self._burst.end_s - time.perf_counter()))
        return _BAD_PARAMETER if self._looping else _OK

    def _start(self, sequence: Any, for_ever: bool) -> int:
        if self.running or (pictures := self._sequences.get(sequence.value)) is None:
            return _NOT_IDLE if self.running else _BAD_PARAMETER
        self.count_events(len(lit := pictures.lit))
        if self.suffers("silent"):
            return _LINK
        self._started, self._looping = sequence.value, for_ever
        if for_ever:
            self.beam.light(lit[0])
        else:
            after, pulse_s = lit[-1] & (not pictures.has_dark_phase), (0, pictures.pulse_us / 1e6)
            self._burst = self.beam.play(lit, pictures.period_us / 1e6, pulse_s, after)
        return _OK

    def _refusal(self, sequence: Any) -> int:
        if sequence.value not in self._sequences:
            return _BAD_PARAMETER
        return _IN_USE if self.running and sequence.value == self._started else _OK

    def _free(self) -> int:
        return self.memory - sum(len(pictures.lit) for pictures in self._sequences.values())


def _shortest_us(pictures: _Pictures) -> int:
    return _SHORTEST_US + _DARK_PHASE_US * pictures.has_dark_phase


def _give(reference: Any, value: int | None) -> int:
    if value is None:
        return _BAD_PARAMETER
    reference._obj.value = value
    return _OK
