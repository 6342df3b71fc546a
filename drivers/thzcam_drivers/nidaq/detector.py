"""Samples the signal several times under each mask, beside the modulator's trigger."""

import math
import time
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thzcam.acquisition.devices import Detector, Reading
from thzcam.acquisition.timed import BatchReadings, Pace, Pulse, Recorder, TriggerError
from thzcam.errors import InputError
from thzcam.storage.run import Flag
from thzcam.storage.traces import UNSETTLED, Spans, settled_means, triggered_spans
from thzcam.validation import NotNegative, Positive, checked
from thzcam_drivers.link import Seconds
from thzcam_drivers.nidaq.inputs import AnalogueInputs

_TTL_RANGE_V, _TTL_THRESHOLD_V = 5.0, 1.4
_FEWEST_SAMPLES = 5  # For each mask: so that one is left in its second half, short of its end.
_MOST_SAMPLES = 2_000_000  # In a batch, for each channel.
_LATE_PULSE_S = 0.1  # The longest wait for the end of a mask whose pulse was delayed.
_JITTER_SAMPLES, _CLOCK_ERROR = 1.01, 1e-3  # By how much two pulses may be off a period apart.


class NIDAQ(Detector):
    units = "V"

    @checked()
    def __init__(
        self,
        channel: str,
        *,
        quadrature_channel: str | None = None,
        trigger_channel: str | None = None,
        range_v: Positive = 10.0,
        terminals: Literal["default", "diff", "rse", "nrse", "pseudo_diff"] = "default",
        sample_rate_hz: Annotated[Positive, Field(le=1e7)] = 100_000,
        response_ms: NotNegative = 0.0,
        integration_ms: Annotated[Positive, Field(le=500)] = 1.0,
        timeout_s: Seconds = 2.0,
    ) -> None:
        """`trigger_channel` is an analogue input too. `integration_ms` is of a stepped reading."""
        signals = [(name, range_v) for name in (channel, quadrature_channel) if name is not None]
        trigger = [] if trigger_channel is None else [(trigger_channel, _TTL_RANGE_V)]
        self._inputs = AnalogueInputs(signals + trigger, terminals, sample_rate_hz, timeout_s)
        self._signals, self._has_trigger = len(signals), bool(trigger)
        self._range_v, self._response_s = range_v, response_ms / 1000
        self._integration_s = integration_ms / 1000
        self._settings = {
            "channels": [name for name, _ in signals],
            "range_v": range_v,
            "terminals": terminals,
            "sample_rate_hz": self._inputs.sample_rate_hz,
            "integration_ms": integration_ms,
        }

    def identity(self) -> str:
        return self._inputs.identity

    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    def read(self) -> Reading:
        count = math.ceil(self._integration_s * self._inputs.sample_rate_hz)
        self._inputs.start(self._integration_s)
        try:
            volts = self._inputs.read(count)[:, : self._signals]
        finally:
            self._inputs.stop()
        means = _means(volts, np.array([[0, count]]), self._range_v)
        return Reading(float(means.values[0]), float(means.quadratures[0]), int(means.flags[0]))

    def settling_time_s(self) -> float:
        return self._response_s

    def correlation_time_s(self) -> float:
        return self._response_s / 2

    def range_limit(self) -> float:
        return self._range_v

    def fastest_hz(self, settle_s: float) -> float:
        rate_hz = self._inputs.sample_rate_hz
        samples = max(_FEWEST_SAMPLES, _samples_in(settle_s, rate_hz) + 2)
        return rate_hz / samples if self._has_trigger else 0.0

    def recorder(self, pace: Pace) -> Recorder:
        return _TraceRecorder(self._inputs, pace, self._range_v)

    def close(self) -> None:
        self._inputs.close()


class _TraceRecorder(Recorder):
    times_pulses = True

    def __init__(self, inputs: AnalogueInputs, pace: Pace, range_v: float) -> None:
        self._inputs, self._period_s, self._range_v = inputs, pace.period_s, range_v
        self._period = round(pace.period_s * inputs.sample_rate_hz, 6)  # In samples.
        # Inputs that share a converter leak into each other, so read once the pulse is over.
        self.pulse = Pulse("rising", 0.0, 0.0, UNSETTLED * pace.period_s)
        first = _samples_in(max(pace.settle_s, self.pulse.width_s), inputs.sample_rate_hz)
        self._settled = np.array([first, math.floor(self._period) - 1])
        self.capacity = max(1, int(_MOST_SAMPLES / self._period))

    def arm(self, count: int) -> None:
        self._inputs.start(count * self._period_s)
        self._count, self._armed_s = count, time.perf_counter()
        self._first = self._inputs.read(1)  # Which shows that it is sampling.

    def collect(self) -> BatchReadings:
        elapsed_s = time.perf_counter() - self._armed_s + min(self._period_s, _LATE_PULSE_S)
        count = math.ceil(elapsed_s * (1 + _CLOCK_ERROR) * self._inputs.sample_rate_hz)
        volts = np.concatenate([self._first, self._inputs.read(count)])
        self._inputs.stop()
        starts = self._mask_starts(volts[:, -1])
        if starts[-1] + self._settled[1] > len(volts):
            raise TriggerError("The last trigger of a batch came late. Check the trigger cable.")
        return _means(volts[:, :-1], starts[:, None] + self._settled, self._range_v)

    def halt(self) -> None:
        self._inputs.stop()

    def _mask_starts(self, trigger_v: NDArray[np.float64]) -> NDArray[np.intp]:
        if trigger_v[0] > _TTL_THRESHOLD_V:
            raise TriggerError(
                "The trigger is high between batches. Check trigger_channel, and any inverter in "
                "its cable."
            )
        if trigger_v.max() < _TTL_THRESHOLD_V:
            raise TriggerError("No trigger came on trigger_channel. Check the trigger cable.")
        try:
            starts = triggered_spans(trigger_v, self._count, "high")[:, 0]
        except InputError as error:
            raise TriggerError(f"{error} Check the trigger cable.") from None
        if np.any(
            abs(np.diff(starts) - self._period) > _JITTER_SAMPLES + _CLOCK_ERROR * self._period
        ):
            raise TriggerError("A trigger came out of time. Check the trigger cable for noise.")
        return starts


def _samples_in(duration_s: float, rate_hz: float) -> int:
    return math.ceil(round(duration_s * rate_hz, 6))


def _means(volts: NDArray[np.float64], spans: Spans, range_v: float) -> BatchReadings:
    """Of X, and of Y if there is a second column. A sample at the end of the range flags it."""
    means = settled_means(volts, spans, unsettled=0)
    clipped = settled_means(abs(volts).max(axis=1) >= range_v, spans, unsettled=0) > 0
    quadratures = means[:, 1] if means.shape[1] > 1 else np.full(len(means), np.nan)
    return BatchReadings(means[:, 0], quadratures, (clipped * Flag.OVERLOAD.value).astype(np.uint8))
