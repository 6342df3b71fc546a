"""An ALP board and the sequences in its memory, of which the longest unused give way."""

from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from hashlib import sha256
from importlib.util import find_spec
from io import StringIO
from typing import Any

import lazy_loader

from thzcam.control import checkpoint
from thzcam.errors import DeviceError
from thzcam_drivers.alp.pictures import packed
from thzcam_drivers.layout import Tiles

ALP4 = lazy_loader.load("ALP4")  # So that the driver's keys can be listed without it.
_PICTURES_IN_A_PUT = 32  # A put cannot be stopped, and its pictures are in memory here too.
_MOST_SEQUENCES = 256


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except ALP4.ALPError as error:
        raise DeviceError(
            f"The ALP failed: {error} Check its power and cable, and that no other program is "
            "using it."
        ) from error


class Board:
    def __init__(self, version: str, library_folder: str | None, serial: int | None) -> None:
        if find_spec("ALP4") is None:
            raise DeviceError("A Vialux ALP needs ALP4lib: pip install ALP4lib")
        with redirect_stdout(StringIO()), _reporting():  # ALP4lib prints what it finds.
            try:
                self._alp = alp = ALP4.ALP4(version, library_folder)
            except (OSError, ValueError) as error:
                raise DeviceError(
                    f"Vialux's library for ALP-{version} did not load: {str(error).rstrip('.')}. "
                    "Install it, and set version and library_folder in [modulator]."
                ) from None
            alp.Initialize(serial)
            self.display_px: tuple[int, int] = alp.nSizeY, alp.nSizeX
            self.serial: int = alp.DevInquire(ALP4.ALP_DEVICE_NUMBER)
            self.memory: int = alp.DevInquire(ALP4.ALP_AVAIL_MEMORY)  # In pictures.
        self._held: dict[bytes, Any] = {}  # By their pictures, the longest unused first.

    @_reporting()
    def hold(self, patterns: Tiles) -> Any:
        """The sequence of these patterns. The last one that was asked for is kept too."""
        key = sha256(b"".join(array.tobytes() for array in patterns)).digest()
        self._held[key] = self._held.pop(key) if key in self._held else self._upload(patterns)
        return self._held[key]

    @_reporting()
    def shortest_us(self, sequence: Any) -> int:
        return int(self._alp.SeqInquire(ALP4.ALP_MIN_PICTURE_TIME, sequence))

    @_reporting()
    def set_timing(self, sequence: Any, period_us: int, pulse_us: int, pulse_high: bool) -> None:
        """The pulse on the synch output begins with each picture."""
        level = ALP4.ALP_LEVEL_HIGH if pulse_high else ALP4.ALP_LEVEL_LOW
        self._alp.DevControl(ALP4.ALP_SYNCH_POLARITY, level)
        self._alp.SetTiming(sequence, pictureTime=period_us, synchPulseWidth=pulse_us)

    @_reporting()
    def start(self, sequence: Any, for_ever: bool) -> None:
        self._alp.Run(sequence, loop=for_ever)

    @_reporting()
    def await_end(self) -> None:
        """This cannot be stopped. But ALP4lib's ProjInquire passes one argument too many."""
        self._alp.Wait()

    @_reporting()
    def halt(self) -> None:
        self._alp.Halt()

    @_reporting()
    def release(self) -> None:
        self._alp.Halt()
        self._alp.Free()

    def _upload(self, patterns: Tiles) -> Any:
        alp, count = self._alp, len(patterns.values)
        while len(self._held) > 1 and (
            len(self._held) >= _MOST_SEQUENCES or alp.DevInquire(ALP4.ALP_AVAIL_MEMORY) < count
        ):
            alp.FreeSeq(self._held.pop(next(iter(self._held))))
        sequence = alp.SeqAlloc(count, 1)
        try:
            alp.SeqControl(ALP4.ALP_DATA_FORMAT, ALP4.ALP_DATA_BINARY_TOPDOWN, sequence)
            alp.SeqControl(ALP4.ALP_BIN_MODE, ALP4.ALP_BIN_UNINTERRUPTED, sequence)
            alp.SetTiming(sequence)  # Which puts the mode with no dark phase in force.
            for first in range(0, count, _PICTURES_IN_A_PUT):
                checkpoint()
                part = patterns.values[first : first + _PICTURES_IN_A_PUT]
                pictures = packed(patterns._replace(values=part))
                alp.SeqPut(pictures.ctypes.data, sequence, first, len(part), "C")  # With no copy.
        except BaseException:
            alp.FreeSeq(sequence)
            raise
        return sequence
