"""Takes one batch of masks: arm first, start last, and see that each reading has its own mask."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from thzcam.acquisition.devices import Detector, Modulator, Reading
from thzcam.acquisition.passes import agree, merged
from thzcam.acquisition.timed import BatchReadings, Pace, Player, Recorder, TriggerError
from thzcam.control import Control
from thzcam.errors import DeviceError, InputError, StoppedError
from thzcam.optics.masks import Masks


class Batches:
    """A modulator and a detector at one pace. A stop raises `StoppedError`, and voids the batch."""

    def __init__(self, modulator: Modulator, detector: Detector, pace: Pace, stop: Control) -> None:
        self.pace, self._stop = pace, Control(stop.is_set)  # A batch cannot pause half way.
        if pace.rate_hz is None:
            self._player: Player = _Stepper(modulator)
            self._recorder: Recorder = _Poller(detector, pace.averages, self._wait)
            self.passes = 1
        else:
            check_rate(modulator, detector, pace)
            self._recorder = detector.recorder(pace)
            self._player = modulator.player(pace, self._recorder.pulse)
            self.passes = max(pace.averages, 1 + (pace.confirm and not self._recorder.times_pulses))
        self.capacity = min(self._player.capacity, self._recorder.capacity)
        detector.arm()

    def take(self, masks: Masks, following: Masks | None = None) -> BatchReadings:
        """One reading for each of up to `capacity` masks, or else `TriggerError`.

        `following` is the batch that will come next.
        """
        try:
            with self._stop.in_force():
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


class _Stepper(Player):
    """The plain case: a batch of one mask, which this computer shows."""

    capacity = 1

    def __init__(self, modulator: Modulator) -> None:
        self._modulator = modulator

    def load(self, masks: Masks) -> None:
        self._mask = masks[0]

    def play(self) -> float:
        self._modulator.show(self._mask)
        return time.perf_counter()


class _Poller(Recorder):
    """The plain case: the mask stays on, and this computer asks for each reading."""

    capacity = 1

    def __init__(self, detector: Detector, averages: int, wait: Callable[[float], None]) -> None:
        self._detector, self._averages, self._wait = detector, averages, wait
        self._apart_s = detector.correlation_time_s() if averages > 1 else 0.0

    def arm(self, count: int) -> None:
        """It needs no trigger."""

    def collect(self) -> BatchReadings:
        value, quadrature, flags = Reading.of(self._detector.read())
        for _ in range(self._averages - 1):
            self._wait(self._apart_s)
            more = Reading.of(self._detector.read())
            value, quadrature, flags = value + more[0], quadrature + more[1], flags | more[2]
        return BatchReadings.single(value / self._averages, quadrature / self._averages, flags)
