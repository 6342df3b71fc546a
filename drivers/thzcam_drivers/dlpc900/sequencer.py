"""Shows and plays what a DLPC900 holds, and uploads only what it does not."""

import struct
import time

import numpy as np

from thzcam.acquisition.timed import Pulse
from thzcam.errors import InputError
from thzcam_drivers.dlpc900.controller import STOP, Controller
from thzcam_drivers.dlpc900.link import HidCommand, HidLink
from thzcam_drivers.dlpc900.upload import FOR_EVER, PatternExposure, upload
from thzcam_drivers.layout import Tiles

# A loop of one pattern is steady light. It is short, in case a stop waits for its end.
STEADY = PatternExposure(1000, trigger_bit=0, for_ever=True)
_NARROWEST_PULSE_US, _LATEST_EDGE_US = 20, 20_000


class Sequencer:
    """Each method is one exchange, which uploads again if it has to be repeated."""

    def __init__(self, link: HidLink, controller: Controller, copy_rows: bool) -> None:
        self._link, self._controller, self._copy_rows = link, controller, copy_rows
        self._held: tuple[Tiles, PatternExposure] | None = None

    def load(self, patterns: Tiles, exposure: PatternExposure) -> None:
        def dialogue() -> None:
            self._stop_with(patterns, exposure)
            self._held = patterns, exposure

        self._link.exchange(dialogue)

    def start(self, patterns: Tiles, exposure: PatternExposure, only: int | None = None) -> float:
        """Play them all, or `only` the one of that index. Gives the time of the start."""

        def dialogue() -> float:
            self._stop_with(patterns, exposure)
            if only is not None:
                self._link.send([(HidCommand.TABLE_ORDER, struct.pack("<HIH", 1, FOR_EVER, only))])
                self._link.check("to step through a batch (try batch = 1 in [modulator])")
            self._controller.start(exposure.for_ever)
            self._held = patterns, exposure
            return time.perf_counter()

        return self._link.exchange(dialogue)

    def await_end(self) -> None:
        self._link.exchange(self._controller.await_end)

    def stop(self) -> None:
        self._link.exchange(lambda: self._link.send([STOP]), attempts=1)

    def set_trigger(self, rising_us: int, falling_us: int) -> None:
        """TRIG_OUT_2, as TRIG_OUT_1 stays high through a sequence with no dark time."""
        message = HidCommand.TRIGGER_OUT_2, struct.pack("<Bhh", 0, rising_us, falling_us)
        self._link.exchange(lambda: self._link.send([STOP, message]))

    def _stop_with(self, patterns: Tiles, exposure: PatternExposure) -> None:
        # After any failure the controller may have lost its patterns, so they count as lost.
        held, self._held = self._held, None
        if held and held[1] == exposure and _same(held[0], patterns):
            self._link.send([STOP])
            return
        self._controller.stop_for_patterns()
        self._link.send(upload(patterns, exposure, self._controller.halves, self._copy_rows))
        self._link.check("the masks")


def trigger_edges_us(pulse: Pulse) -> tuple[int, int]:
    """When TRIG_OUT_2 is to rise and to fall, after each pattern's start."""
    width_us = min(max(_NARROWEST_PULSE_US, round(1e6 * pulse.width_s)), _LATEST_EDGE_US)
    lead_us = width_us * (pulse.edge == "falling")
    rising_us = round(1e6 * pulse.delay_s) - lead_us
    rising_us = min(max(rising_us, -_NARROWEST_PULSE_US), _LATEST_EDGE_US - width_us)
    if rising_us + lead_us < round(1e6 * pulse.earliest_s):
        raise InputError(
            f"A DLPC900 can delay its trigger by 20 ms, but a mask needs "
            f"{1000 * pulse.earliest_s:.3g} ms to settle. Shorten that, or remove rate_hz from "
            "[acquisition]: at such a pace, stepping is as quick."
        )
    return rising_us, rising_us + width_us


def _same(first: Tiles, second: Tiles) -> bool:
    return first is second or all(map(np.array_equal, first, second))
