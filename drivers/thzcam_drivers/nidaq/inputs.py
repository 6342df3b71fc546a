"""Analogue inputs that are sampled together, on the device's own clock."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec

import lazy_loader
import numpy as np
from numpy.typing import NDArray

from thzcam.acquisition.timed import TriggerError
from thzcam.errors import DeviceError

nidaqmx = lazy_loader.load("nidaqmx")  # So that the driver's keys can be listed without it.
_OVERWRITTEN = -200279


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except nidaqmx.errors.Error as error:
        if getattr(error, "error_code", None) == _OVERWRITTEN:
            raise TriggerError("The NI device's buffer overflowed before it was read.") from error
        raise DeviceError(f"NI-DAQmx failed: {' '.join(str(error).split())}") from error


class AnalogueInputs:
    def __init__(
        self,
        channels: Sequence[tuple[str, float]],
        terminals: str,
        sample_rate_hz: float,
        timeout_s: float,
    ) -> None:
        """`channels` are names, each with its range in volts."""
        if find_spec("nidaqmx") is None:
            raise DeviceError("An NI device needs nidaqmx: pip install nidaqmx")
        from nidaqmx.stream_readers import AnalogMultiChannelReader

        self._count, self._timeout_s = len(channels), timeout_s
        with _reporting(), ExitStack() as opened:
            self._task = task = opened.enter_context(nidaqmx.Task())
            wiring = nidaqmx.constants.TerminalConfiguration[terminals.upper()]
            for name, range_v in channels:
                task.ai_channels.add_ai_voltage_chan(
                    name, terminal_config=wiring, min_val=-range_v, max_val=range_v
                )
            if task.number_of_channels != len(channels):
                raise DeviceError("Each channel in [detector] must name one input, as Dev1/ai0.")
            task.timing.cfg_samp_clk_timing(sample_rate_hz)
            self.sample_rate_hz: float = task.timing.samp_clk_rate  # As the device rounds it.
            device = task.devices[0]
            self.identity = f"NI {device.product_type}, serial number {device.serial_num:X}"
            self._reader = AnalogMultiChannelReader(task.in_stream)
            self._opened = opened.pop_all()

    @_reporting()
    def start(self, duration_s: float) -> None:
        """Sample until `stop`. The samples of `duration_s` are kept for `timeout_s` more."""
        self._task.stop()
        buffer = round((duration_s + self._timeout_s) * self.sample_rate_hz)
        endless = nidaqmx.constants.AcquisitionType.CONTINUOUS
        self._task.timing.cfg_samp_clk_timing(
            self.sample_rate_hz, sample_mode=endless, samps_per_chan=buffer
        )
        self._task.start()

    @_reporting()
    def read(self, count: int) -> NDArray[np.float64]:
        """The next samples, as (count, channels), once they are there."""
        volts = np.empty((self._count, count))
        self._reader.read_many_sample(volts, count, self._timeout_s + count / self.sample_rate_hz)
        return volts.T

    @_reporting()
    def stop(self) -> None:
        self._task.stop()

    def close(self) -> None:
        with suppress(nidaqmx.errors.Error):
            self._opened.close()
