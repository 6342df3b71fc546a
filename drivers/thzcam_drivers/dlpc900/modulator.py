"""Uploads masks in batches. It plays one, or steps by looping over a single entry of it."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from thzcam.acquisition.timed import Pace, Player, Pulse
from thzcam.control import Control
from thzcam.errors import DeviceError, InputError
from thzcam.optics.masks import Masks
from thzcam.validation import checked
from thzcam_drivers.dlpc900.controller import Controller
from thzcam_drivers.dlpc900.link import HidCommand, HidLink
from thzcam_drivers.dlpc900.sequencer import STEADY, Sequencer, trigger_edges_us
from thzcam_drivers.dlpc900.upload import PatternExposure
from thzcam_drivers.layout import Layout, Tiles, darkness
from thzcam_drivers.light_modulator import LightModulator, Milliseconds
from thzcam_drivers.link import Seconds

_FIRST_FIRMWARE_TO_REORDER = (5, 0, 0)
_MOST_PATTERNS, _LONGEST_EXPOSURE_US = 400, 2**24 - 1


class DLPC900(LightModulator):
    @checked()
    def __init__(
        self,
        layout: Layout | None = None,
        *,
        batch: Annotated[int, Field(ge=1, le=_MOST_PATTERNS)] = _MOST_PATTERNS,
        copy_rows: bool = True,
        latency_ms: Milliseconds = 5.0,
        invert_trigger: bool = False,
        trigger_bit: Literal[0, 1] = 0,
        idle_on_close: bool = False,
        timeout_s: Seconds = 5.0,
        emulator_port: Annotated[int, Field(ge=1, le=65535)] | None = None,
    ) -> None:
        """`batch = 1` steps by uploading every mask: slow, but it needs no reordering.

        `trigger_bit` turns TRIG_OUT_2 on. TI's guide says 0, but its library seems to send 1.
        """
        super().__init__(layout, latency_ms)
        self._batch, self._idle_on_close = batch, idle_on_close
        self._invert_trigger, self._trigger_bit = invert_trigger, trigger_bit
        self._link = HidLink(emulator_port, timeout_s)
        self._coming: Masks = np.zeros((0, 0, 0), np.int8)
        self._places: dict[bytes, int] = {}  # Of the masks in the batch that is stepped through.
        with ExitStack() as on_failure:
            on_failure.callback(self._link.close)
            self._controller = self._link.exchange(lambda: Controller(self._link))
            self._firmware = ".".join(map(str, self._controller.firmware))
            if self._controller.firmware < _FIRST_FIRMWARE_TO_REORDER and batch > 1:
                raise DeviceError(
                    f"The {self._link.name} has firmware {self._firmware}, which cannot step "
                    "through a batch. Update it to 5.0 or later, or set batch = 1 in [modulator]."
                )
            self._link.exchange(self._controller.stop_for_patterns)
            on_failure.pop_all()
        self._sequencer = Sequencer(self._link, self._controller, copy_rows)

    def identity(self) -> str:
        return f"DLPC900 with {self._controller.dmd.name}, firmware {self._firmware}"

    def display_px(self) -> tuple[int, int]:
        return self._controller.dmd.display_px

    def prepare(self, masks: Masks) -> None:
        self._coming = np.asarray(masks, np.int8)

    def show(self, mask: Masks) -> None:
        mask = np.asarray(mask, np.int8)
        is_next = len(self._coming) and np.array_equal(self._coming[0], mask)
        if (key := mask.tobytes()) not in self._places:
            batch = self._coming[: self._batch] if is_next else mask[None]
            self._patterns = self._light(batch)
            self._places = {mask.tobytes(): index for index, mask in enumerate(batch)}
        self._sequencer.start(
            self._patterns, STEADY, self._places[key] if self._batch > 1 else None
        )
        self._coming = self._coming[1:] if is_next else self._coming

    def fastest_hz(self) -> float:
        return 1e6 / self._controller.dmd.shortest_us

    def player(self, pace: Pace, pulse: Pulse) -> Player:
        if (period_us := round(1e6 * pace.period_s)) > _LONGEST_EXPOSURE_US:
            raise InputError(
                "A DLPC900 shows a mask for 16 s at most. Raise rate_hz, or remove it."
            )
        edges_us = trigger_edges_us(pulse.inverted() if self._invert_trigger else pulse)
        exposure = PatternExposure(period_us, self._trigger_bit, for_ever=False)
        return _SequencePlayer(self._sequencer, self._light, exposure, edges_us)

    def close(self) -> None:
        with suppress(DeviceError), Control().in_force():  # No stop may cut this short.
            self._sequencer.stop()  # One try, which tells whether it still answers.
            self._sequencer.start(darkness(self.display_px()), STEADY)  # A stop may hold a pattern.
            self._sequencer.stop()
            if self._idle_on_close:
                self._link.exchange(lambda: self._link.send([(HidCommand.IDLE_MODE, b"\1")]))
        self._link.close()


class _SequencePlayer(Player):
    capacity = _MOST_PATTERNS

    def __init__(
        self,
        sequencer: Sequencer,
        light: Callable[[Masks], Tiles],
        exposure: PatternExposure,
        edges_us: tuple[int, int],
    ) -> None:
        self._sequencer, self._light = sequencer, light
        self._exposure, self._edges_us = exposure, edges_us

    def load(self, masks: Masks) -> None:
        self._patterns = self._light(masks)
        self._sequencer.load(self._patterns, self._exposure)
        self._sequencer.set_trigger(*self._edges_us)

    def play(self) -> float:
        return self._sequencer.start(self._patterns, self._exposure)

    def finish(self) -> None:
        self._sequencer.await_end()

    def halt(self) -> None:
        self._sequencer.stop()
