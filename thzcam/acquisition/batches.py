"""Takes one batch of masks: arm first, start last, and see that each reading has its own mask."""

import math
import time
from contextlib import suppress
from contextvars import copy_context

from thzcam.acquisition.devices import Detector, Modulator, Reading
from thzcam.acquisition.passes import agree, merged
from thzcam.acquisition.timed import BatchReadings, Pace, TriggerError
from thzcam.control import Control
from thzcam.errors import DeviceError, InputError, StoppedError
from thzcam.optics.masks import Masks


class Batches:
    """A modulator and a detector at one pace. A stop raises `StoppedError`, and voids the batch."""

    def __init__(self, modulator: Modulator, detector: Detector, pace: Pace, stop: Control) -> None:
        self.pace, self._stop = pace, Control(stop.is_set)  # A batch cannot pause half way.
        self._modulator, self._detector, self.capacity, self.passes = modulator, detector, 1, 1
        if pace.rate_hz is None:
            apart_s = detector.correlation_time_s() if pace.averages > 1 else 0.0
            self._waits_s = [pace.settle_s] + [apart_s] * (pace.averages - 1)
        else:
            check_rate(modulator, detector, pace)
            self._recorder = detector.recorder(pace)
            self._player = modulator.player(pace, self._recorder.pulse)
            self.passes = max(pace.averages, 1 + (pace.confirm and not self._recorder.times_pulses))
            self.capacity = min(self._player.capacity, self._recorder.capacity)
        with self._stop.in_force():  # For the drivers. Entering it for each mask would be slow.
            self._in_force = copy_context().run
        detector.arm()

    def take(self, masks: Masks, following: Masks | None = None) -> BatchReadings:
        """One reading for each of up to `capacity` masks, or else `TriggerError`.

        `following` is the batch that will come next.
        """
        if self.pace.rate_hz is None:
            return BatchReadings.single(*self.step(masks[0]))
        return self._in_force(self._play, masks, following)

    def step(self, mask: Masks) -> tuple[float, float, int]:
        """The plain case, a batch of one: show, wait and ask. Gives the fields of a `Reading`."""
        self._in_force(self._modulator.show, mask)
        value, quadrature, flags = 0.0, 0.0, 0
        for wait_s in self._waits_s:
            if wait_s:
                self._wait(wait_s)
            x, y, bits = Reading.of(self._in_force(self._detector.read))
            value += float(x)
            quadrature += float(y)
            flags |= int(bits)
        return value / self.pace.averages, quadrature / self.pace.averages, flags

    def _play(self, masks: Masks, following: Masks | None) -> BatchReadings:
        try:
            self._player.load(masks)
            passes = [self._pass(len(masks), following)]
            while len(passes) < self.passes or (len(passes) == 2 and not agree(passes)):
                passes.append(self._pass(len(masks), None))
        except BaseException:  # Ctrl-C too: no sequence is left playing.
            for device in (self._player, self._recorder):
                with suppress(DeviceError):  # It may be silent, which is why we are halting.
                    device.halt()
            raise
        return merged(passes)

    def _pass(self, count: int, following: Masks | None) -> BatchReadings:
        self._recorder.arm(count)
        self.started_s = self._player.play()  # Of the latest pass.
        if following is not None and len(following):
            self._player.preload(following)
        self._wait(self.started_s + count * self.pace.period_s - time.perf_counter())
        self._player.finish()
        if len(readings := self._recorder.collect()) != count:
            raise TriggerError(
                f"The detector had {len(readings)} triggers for {count} masks. Check the cable "
                "from the modulator's trigger output."
            )
        return readings

    def _wait(self, seconds: float) -> None:
        if seconds > 0 and self._stop.wait(seconds):
            raise StoppedError("Stopped on request.")


def fastest_hz(modulator: Modulator, detector: Detector, settle_s: float) -> float:
    """The fastest rate that both can follow, rounded down to three digits; 0 if one only steps."""
    rate_hz = min(modulator.fastest_hz(), detector.fastest_hz(settle_s))
    if not 0 < rate_hz < math.inf:
        return rate_hz
    step_hz = 10.0 ** (math.floor(math.log10(rate_hz)) - 2)
    return float(f"{math.floor(round(rate_hz / step_hz, 6)) * step_hz:.3g}")


def check_rate(modulator: Modulator, detector: Detector, pace: Pace) -> None:
    """Refuse a rate that the modulator or the detector cannot follow."""
    if pace.rate_hz is None:
        return
    limits_hz = {
        "modulator": modulator.fastest_hz(),
        "detector": detector.fastest_hz(pace.settle_s),
    }
    slower = min(limits_hz, key=limits_hz.__getitem__)
    if not limits_hz[slower]:
        raise InputError(
            f"The {slower} cannot work by hardware triggers. Remove rate_hz from [acquisition], "
            "and the masks are stepped."
        )
    if pace.rate_hz > limits_hz[slower] * (1 + 1e-9):
        settling = f", with {1000 * pace.settle_s:.3g} ms to settle," * (slower == "detector")
        raise InputError(
            f"The {slower}{settling} cannot follow rate_hz = {pace.rate_hz:g}. The fastest is "
            f"{fastest_hz(modulator, detector, pace.settle_s):g} masks a second."
        )
