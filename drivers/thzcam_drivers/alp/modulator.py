"""Plays batches on an ALP, and uploads the next one meanwhile."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Literal

from pydantic import PositiveInt

from thzcam.acquisition.timed import Pace, Player, Pulse
from thzcam.control import Control
from thzcam.errors import DeviceError, InputError
from thzcam.optics.masks import Masks
from thzcam.validation import checked
from thzcam_drivers.alp.board import Board
from thzcam_drivers.layout import Layout, Tiles, darkness
from thzcam_drivers.light_modulator import LightModulator, Milliseconds

_STEADY_US = 1000  # A looping picture is steady light. A halt may wait for its end.
_LONGEST_PICTURE_S = 10


class ALP(LightModulator):
    @checked()
    def __init__(
        self,
        layout: Layout | None = None,
        *,
        version: Literal["4.1", "4.2", "4.3", "4.4", "5.0", "5.1"] = "4.3",
        library_folder: str | None = None,
        serial: PositiveInt | None = None,
        latency_ms: Milliseconds = 2.0,
        invert_trigger: bool = False,
    ) -> None:
        """`version` is that of Vialux's library. Without `serial`, any free board is taken."""
        super().__init__(layout, latency_ms)
        self._version, self._invert_trigger = version, invert_trigger
        self._board = Board(version, library_folder, serial)
        with ExitStack() as opened:
            opened.callback(self._board.release)
            self._shortest_us = self._board.shortest_us(self._board.hold(self._dark()))
            opened.callback(self._go_dark)
            self._opened = opened.pop_all()

    def identity(self) -> str:
        return f"Vialux ALP-{self._version}, serial number {self._board.serial}"

    def display_px(self) -> tuple[int, int]:
        return self._board.display_px

    def show(self, mask: Masks) -> None:
        self._start(self._light(mask[None]), for_ever=True)

    def fastest_hz(self) -> float:
        return 1e6 / self._shortest_us

    def player(self, pace: Pace, pulse: Pulse) -> Player:
        if pace.period_s > _LONGEST_PICTURE_S:
            raise InputError("An ALP shows a mask for 10 s at most. Raise rate_hz, or remove it.")
        pulse = pulse.inverted() if self._invert_trigger else pulse
        return _BoardPlayer(self._board, self._light, pace, pulse)

    def close(self) -> None:
        with suppress(DeviceError), Control().in_force():  # No stop may cut this short.
            self._opened.close()

    def _dark(self) -> Tiles:
        return darkness(self.display_px())

    def _go_dark(self) -> None:
        """With no dark phase, the last picture stays on."""
        self._start(self._dark(), for_ever=False)
        self._board.await_end()

    def _start(self, picture: Tiles, for_ever: bool) -> None:
        sequence = self._board.hold(picture)
        self._board.halt()
        self._board.set_timing(sequence, _STEADY_US, _STEADY_US // 2, pulse_high=True)
        self._board.start(sequence, for_ever)


class _BoardPlayer(Player):
    def __init__(
        self, board: Board, light: Callable[[Masks], Tiles], pace: Pace, pulse: Pulse
    ) -> None:
        self._board, self._light, self.capacity = board, light, board.memory // 2
        period_us, delay_us = round(1e6 * pace.period_s), round(1e6 * pulse.delay_s)
        # The pulse begins with the picture, so a delayed edge must be the one that ends it.
        pulse_us = min(delay_us or round(1e6 * pulse.width_s), period_us - 1)
        self._timing = period_us, pulse_us, (pulse.edge == "rising") == (delay_us == 0)

    def load(self, masks: Masks) -> None:
        self._board.halt()
        self._sequence = self._board.hold(self._light(masks))
        self._board.set_timing(self._sequence, *self._timing)

    def play(self) -> float:
        started_s = time.perf_counter()
        self._board.start(self._sequence, for_ever=False)
        return started_s

    def preload(self, masks: Masks) -> None:
        self._board.hold(self._light(masks))

    def finish(self) -> None:
        self._board.await_end()

    def halt(self) -> None:
        self._board.halt()
