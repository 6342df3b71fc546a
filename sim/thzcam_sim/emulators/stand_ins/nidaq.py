"""NI's driver with one device behind it, as nidaqmx calls it through ctypes.

Dev1 has the detector's voltage on ai0, the trigger on ai1, and a lock-in's X and Y on ai2 and ai3.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from thzcam_sim.emulators.beam import Beam
from thzcam_sim.emulators.faults import Faulty
from thzcam_sim.emulators.trigger import Burst, Times

RISE_TIME_S = 2e-6  # The time constant of the detector.
_INPUTS = [f"Dev1/ai{number}" for number in range(4)]
_TTL_V, _HEADROOM, _WIDEST_V, _FASTEST_HZ, _TIMEBASE_HZ = 3.3, 1.05, 10, 1e6, 100e6
_ERRORS = {
    -200170: "Physical channel specified does not exist on this device.",
    -200077: "Requested value is not a supported value for this property.",
    -200279: "The application is not able to keep up with the hardware acquisition.",
    -200284: "Some or all of the samples requested have not yet been acquired.",
    -200557: "Specified property cannot be set while the task is running.",
    -50103: "The specified resource is reserved.",
}


@dataclass
class _Job:
    ranges_v: dict[str, float] = field(default_factory=dict)  # By channel.
    rate_hz: float = 1000.0
    buffer: int = 1000
    start_s: float | None = None
    samples_read: int = 0
    bursts: list[Burst] = field(default_factory=list)


class DaqmxLibrary(Faulty):
    """Each method whose name begins with DAQmx is a function of the library."""

    def __init__(self, beam: Beam) -> None:
        super().__init__()
        self.beam, self.tasks, self._handles, self._error = beam, dict[int, _Job](), count(1), 0
        beam.trigger.listeners.append(self._hear)

    @contextmanager
    def installed(self) -> Iterator[None]:
        from nidaqmx._lib import DaqFunctionImporter, lib_importer

        names = (name for name in dir(self) if name.startswith("DAQmx"))
        library = DaqFunctionImporter(SimpleNamespace(**{n: self._exported(n) for n in names}))
        with patch.multiple(lib_importer, _windll=library, _cdll=library, _encoding="utf-8"):
            yield

    def DAQmxGetSystemInfoAttribute(self, attribute: int, answer: Any) -> int:
        return _give({0x1272: 24}.get(attribute, 0), answer)  # Its version, 24.0.0.

    def DAQmxGetExtendedErrorInfo(self, text: Any, size: int) -> int:
        return _give(_ERRORS[self._error], text, size)

    def DAQmxGetDeviceAttribute(self, device: str, attribute: int, *answer: Any) -> int:
        return _give({0x631: "Stand-in", 0x632: 0}[attribute], *answer)

    def DAQmxCreateTask(self, name: str, task: Any) -> int:
        self.tasks[handle := next(self._handles)] = _Job()
        return _give(handle, task)

    def DAQmxClearTask(self, task: Any) -> int:
        del self.tasks[task.value]
        return 0

    def DAQmxGetTaskAttribute(self, task: Any, attribute: int, *answer: Any) -> int:
        channels = self.tasks[task.value].ranges_v
        values = {
            0x1276: "task",
            0x1273: ", ".join(channels),
            0x2181: len(channels),
            0x230E: "Dev1",
        }
        return _give(values[attribute], *answer)

    def DAQmxGetReadAttribute(self, task: Any, attribute: int, *answer: Any) -> int:
        channels = self.tasks[task.value].ranges_v
        return _give({0x1823: ", ".join(channels), 0x217B: len(channels)}[attribute], *answer)

    def DAQmxGetTimingAttribute(self, task: Any, attribute: int, answer: Any) -> int:
        return _give({0x1344: self.tasks[task.value].rate_hz}[attribute], answer)

    def DAQmxCreateAIVoltageChan(self, task: Any, channel: str, *options: Any) -> int:
        _, _, lowest_v, highest_v, *_ = options
        if channel not in _INPUTS or not -_WIDEST_V <= lowest_v < highest_v <= _WIDEST_V:
            return -200077 if channel in _INPUTS else -200170
        self.tasks[task.value].ranges_v[channel] = highest_v
        return 0

    def DAQmxCfgSampClkTiming(self, task: Any, source: str, rate_hz: float, *options: int) -> int:
        if (job := self.tasks[task.value]).start_s is not None or rate_hz > _FASTEST_HZ:
            return -200077 if job.start_s is None else -200557
        job.rate_hz, job.buffer = _TIMEBASE_HZ / round(_TIMEBASE_HZ / rate_hz), options[-1]
        return 0

    def DAQmxStartTask(self, task: Any) -> int:
        if any(job.start_s is not None for job in self.tasks.values()):
            return -50103
        job = self.tasks[task.value]
        job.start_s, job.samples_read, job.bursts = time.perf_counter(), 0, []
        return 0

    def DAQmxStopTask(self, task: Any) -> int:
        self.tasks[task.value].start_s = None
        return 0

    def DAQmxReadAnalogF64(self, task: Any, wanted: int, timeout_s: float, *rest: Any) -> int:
        job, (_, volts, _, given, _) = self.tasks[task.value], rest
        if job.start_s is None or self.suffers("silent"):
            return -200284
        times_s = job.start_s + (job.samples_read + np.arange(wanted)) / job.rate_hz
        if (late_s := time.perf_counter() - times_s[0]) * job.rate_hz > job.buffer:
            return -200279
        time.sleep(max(0, wanted / job.rate_hz - late_s))
        signals, is_high = self._sampled(job.bursts, times_s)
        inputs = (signals / self.beam.phase()).real, _TTL_V * is_high, signals.real, signals.imag
        for row, (channel, range_v) in zip(volts, job.ranges_v.items(), strict=True):
            row[:] = inputs[_INPUTS.index(channel)].clip(-_HEADROOM * range_v, _HEADROOM * range_v)
        job.samples_read += wanted
        return _give(wanted, given)

    def _sampled(self, bursts: list[Burst], times_s: Times) -> tuple[Any, Any]:
        """The signal and the trigger. The noise is that of the virtual bench: one for each mask."""
        if not bursts:
            self.count_events()
            with self.beam.lock:
                steady = self.beam.virtual.read()
            return np.full(len(times_s), steady), np.full(len(times_s), self.beam.trigger.idle_high)
        burst = bursts[-1]
        places = burst.places(times_s)
        since_s = np.maximum(times_s - burst.start_s - (places - 1) * burst.period_s, 0)
        levels, before = burst.signals[places], burst.signals[np.maximum(places - 1, 0)]
        signals = levels + (before - levels) * np.exp(-since_s / RISE_TIME_S)
        return signals, burst.is_pulsing(times_s) != burst.idle_high

    def _hear(self, burst: Burst) -> None:
        for job in self.tasks.values():
            if job.start_s is not None:
                job.bursts.append(burst)
                self.count_events(len(burst.signals) - 2)

    def _exported(self, name: str) -> Callable[..., int]:
        def call(*arguments: Any) -> int:
            if (code := int(getattr(self, name)(*arguments))) < 0:
                self._error = code
            return code

        function = partial(call)
        vars(function)["argtypes"] = None  # As ctypes has it, until nidaqmx sets them.
        return function


def _give(value: object, answer: Any, size: int = 0) -> int:
    """For text with no room yet, the library gives the size that it needs."""
    if not isinstance(value, str):
        answer._obj.value = value
    elif size == 0:
        return len(value) + 1
    else:
        answer.value = value.encode()
    return 0
