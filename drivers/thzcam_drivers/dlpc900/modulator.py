"""Uploads masks in batches, and shows one by making it the only entry of a looping sequence."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Annotated

import numpy as np
from pydantic import Field

from thzcam.errors import DeviceError
from thzcam.optics.masks import Masks
from thzcam_drivers.dlpc900.images import PLANES, encode
from thzcam_drivers.dlpc900.link import Command, HidLink, Message
from thzcam_drivers.layout import Layout
from thzcam_drivers.light_modulator import LightModulator, Milliseconds
from thzcam_drivers.link import Seconds

_DMDS = {1: ("DLP6500", (1080, 1920), 1), 2: ("DLP9000", (1600, 2560), 2)}  # With controllers.
_IMAGE_COMMANDS = (
    (Command.IMAGE_START, Command.IMAGE_DATA),
    (Command.SECOND_IMAGE_START, Command.SECOND_IMAGE_DATA),
)
_STOP, _START = (Command.RUN, b"\0"), (Command.RUN, b"\2")
_ON_THE_FLY, _FOR_EVER = b"\3", 0
_EXPOSURE_US, _ONE_BIT_ALL_LEDS = 100_000, 0x70  # Never cleared, with no dark time: steady light.
_CHUNK_BYTES = 504
_HEALTH_BITS, _HEALTHY = 0b1111, 0b0001
_FIRST_FIRMWARE_TO_REORDER = 5


class DLPC900(LightModulator):
    def __init__(
        self,
        layout: Layout | None = None,
        *,
        batch: Annotated[int, Field(ge=1, le=400)] = 400,
        copy_rows: bool = True,
        latency_ms: Milliseconds = 5.0,
        timeout_s: Seconds = 5.0,
        emulator_port: Annotated[int, Field(ge=1, le=65535)] | None = None,
    ) -> None:
        """`batch = 1` uploads every mask by itself: slow, but it needs no reordering."""
        super().__init__(layout, latency_ms)
        self._batch, self._copy_rows = batch, copy_rows
        self._link = HidLink(emulator_port, timeout_s)
        self._coming: Masks = np.zeros((0, 0, 0), np.int8)
        self._loaded: dict[bytes, int] = {}
        with ExitStack() as on_failure:
            on_failure.callback(self._link.close)
            self._link.exchange(self._wake)
            on_failure.pop_all()

    def identity(self) -> str:
        return f"DLPC900 with {self._dmd}, firmware {self._firmware}"

    def display_px(self) -> tuple[int, int]:
        return self._display_px

    def prepare(self, masks: Masks) -> None:
        self._coming = np.asarray(masks, np.int8)

    def show(self, mask: Masks) -> None:
        mask = np.asarray(mask, np.int8)
        is_next = len(self._coming) and np.array_equal(self._coming[0], mask)
        batch = self._coming[: self._batch] if is_next else mask[None]
        self._link.exchange(lambda: self._show_first(batch))
        self._coming = self._coming[1:] if is_next else self._coming

    def close(self) -> None:
        rest = [_STOP, (Command.IDLE_MODE, b"\1")]  # Mirrors age if they are left on one side.
        with suppress(DeviceError):
            self._link.exchange(lambda: self._link.send(rest), attempts=1)
        self._link.close()

    def _wake(self) -> None:
        link = self._link
        status, dmd_type = link.ask(Command.HARDWARE_STATUS)[0], link.ask(Command.DMD_TYPE)[0]
        if status & _HEALTH_BITS != _HEALTHY or dmd_type not in _DMDS:
            raise DeviceError(
                f"The {link.name} reports a fault or an unknown DMD (status {status:#04x}, type "
                f"{dmd_type}). Check the DMD's cable with the power off."
            )
        self._dmd, self._display_px, self._controllers = _DMDS[dmd_type]
        patch, minor, major = struct.unpack("<HBB", link.ask(Command.VERSIONS, 4))
        self._firmware = f"{major}.{minor}.{patch}"
        if major < _FIRST_FIRMWARE_TO_REORDER and self._batch > 1:
            raise DeviceError(
                f"The {link.name} has firmware {self._firmware}, which cannot step through a "
                "batch. Update it to 5.0 or later, or set batch = 1 in [modulator]."
            )
        link.send([(Command.IDLE_MODE, b"\0")])

    def _show_first(self, batch: Masks) -> None:
        # After any failure the controller may have lost its patterns, so they count as lost.
        link, loaded, self._loaded = self._link, self._loaded, {}
        link.send([_STOP])
        if (key := batch[0].tobytes()) not in loaded:
            link.send(self._upload(batch))
            link.check("the masks")
            loaded = {mask.tobytes(): index for index, mask in enumerate(batch)}
        if self._batch > 1:
            link.send([(Command.TABLE_ORDER, struct.pack("<HIH", 1, _FOR_EVER, loaded[key]))])
            link.check("to step through a batch (try batch = 1 in [modulator])")
        link.send([_START])
        self._loaded = loaded

    def _upload(self, masks: Masks) -> Iterator[Message]:
        yield Command.DISPLAY_MODE, _ON_THE_FLY
        exposure = _EXPOSURE_US.to_bytes(3, "little")
        for index in range(len(masks)):
            image, plane = divmod(index, PLANES)
            entry = struct.pack("<H3sB4xH", index, exposure, _ONE_BIT_ALL_LEDS, image | plane << 11)
            yield Command.TABLE_ENTRY, entry
        yield Command.TABLE_SIZE, struct.pack("<HI", len(masks), _FOR_EVER)
        width = self._display_px[1] // self._controllers
        for first in reversed(range(0, len(masks), PLANES)):  # The controller wants this order.
            patterns = self._light(masks[first : first + PLANES])
            for half, (start, data) in enumerate(_IMAGE_COMMANDS[: self._controllers]):
                encoded = encode(patterns, range(half * width, (half + 1) * width), self._copy_rows)
                yield start, struct.pack("<HI", first // PLANES, len(encoded))
                for at in range(0, len(encoded), _CHUNK_BYTES):
                    chunk = encoded[at : at + _CHUNK_BYTES]
                    yield data, struct.pack("<H", len(chunk)) + chunk
