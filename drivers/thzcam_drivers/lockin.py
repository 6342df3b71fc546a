"""What the SRS lock-ins share: their filters, and settings that are chosen by index."""

import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, ClassVar, NamedTuple

from thzcam.acquisition.devices import Detector, Reading
from thzcam.acquisition.timed import TriggerError
from thzcam.errors import DeviceError
from thzcam.storage.run import Flag
from thzcam_drivers.choices import index_of
from thzcam_drivers.line_link import parse_index, parse_numbers
from thzcam_drivers.visa_link import VisaLink

SLOPES_DB = (6, 12, 18, 24)
# In time constants, for each slope: 99.9 % of a step, and 1 / (2 × noise bandwidth).
_SETTLING = dict(zip(SLOPES_DB, (6.91, 9.23, 11.23, 13.06), strict=True))
_CORRELATION = dict(zip(SLOPES_DB, (2, 4, 16 / 3, 32 / 5), strict=True))
_RELATCH_S = 0.05  # Time for an overload that lasts to latch again.


class Setting(NamedTuple):
    command: str
    values: Sequence[Any]  # By index.
    channel: int | None = None  # Of a command that takes one first.

    def query(self) -> str:
        return f"{self.command}?" if self.channel is None else f"{self.command}? {self.channel}"

    def assignment(self, index: int) -> str:
        return f"{self.command} {'' if self.channel is None else f'{self.channel}, '}{index}"


class LockIn(Detector):
    MODELS: ClassVar[str]
    RANGE: ClassVar[str]  # The setting beyond which a voltage overloads.
    SETTINGS: ClassVar[Mapping[str, Setting]]  # The time constant last, as others can change it.

    def __init__(self, link: VisaLink, wanted: Mapping[str, float | None]) -> None:
        """Settings that are None stay as they are on the front panel."""
        self._link, self._latch_is_stale = link, True
        indices = {
            key: index_of(key, value, setting.values)
            for key, setting in self.SETTINGS.items()
            if (value := wanted.get(key)) is not None
        }
        with ExitStack() as on_failure:
            on_failure.callback(link.close)
            link.require_model(self.MODELS)
            self._apply(indices)
            self.units = "V" if self._setting("input") in ("A", "A-B", "voltage") else "A"
            on_failure.pop_all()

    @abstractmethod
    def _snap(self) -> Reading:
        """One exchange that gives X, Y and the flags that have latched since the last."""

    def identity(self) -> str:
        return self._link.marker_reply

    def settings(self) -> dict[str, Any]:
        measured = {"reference_hz": self._number("FREQ?"), "phase_deg": self._number("PHAS?")}
        chosen = {key: self._setting(key) for key in self.SETTINGS}
        return chosen | measured | {"harmonic": self._number("HARM?")}

    def arm(self) -> None:
        self._latch_is_stale = True

    def read(self) -> Reading:
        reading = self._link.exchange(self._snap)
        if reading.flags and self._latch_is_stale:
            # The flags may be left over from the mask before, or from before the run.
            time.sleep(_RELATCH_S)
            reading = self._link.exchange(self._snap)
        self._latch_is_stale = reading.flags != Flag.NONE
        return reading

    def settling_time_s(self) -> float:
        wait_s: float = _SETTLING[self._setting("slope_db")] * self._setting("time_constant_s")
        if self._setting("sync_filter") and (reference_hz := self._number("FREQ?")) > 0:
            wait_s += 1 / reference_hz  # It averages over one period.
        return wait_s

    def correlation_time_s(self) -> float:
        return float(_CORRELATION[self._setting("slope_db")] * self._setting("time_constant_s"))

    def range_limit(self) -> float | None:
        return float(self._setting(self.RANGE)) if self.units == "V" else None

    def close(self) -> None:
        self._link.close()

    def _apply(self, indices: Mapping[str, int]) -> None:
        def send() -> None:
            for key, index in indices.items():
                self._link.write(self.SETTINGS[key].assignment(index))

        self._link.exchange(send)
        for key, index in indices.items():
            if (actual := self._setting(key)) != (value := self.SETTINGS[key].values[index]):
                raise DeviceError(
                    f"The {self._link.name} did not take {key} = {value:g}, and has {actual:g}. "
                    "Its other settings or the reference frequency may rule that value out."
                )

    def _setting(self, key: str) -> Any:
        setting, link = self.SETTINGS[key], self._link
        values = setting.values
        return values[link.exchange(lambda: parse_index(link.ask(setting.query()), len(values)))]

    def _number(self, query: str) -> float:
        return self._link.exchange(lambda: parse_numbers(self._link.ask(query), 1)[0])


def flags_of(status: int, bits: Mapping[Flag, int]) -> int:
    return sum(flag.value for flag, mask in bits.items() if status & mask) if status else 0


def latched_status(link: VisaLink, ask: Callable[[], int]) -> int:
    """The status of a batch. Asking clears it, so a lost reply voids the batch."""
    try:
        return link.exchange(ask, attempts=1)
    except DeviceError as error:
        if isinstance(error.__cause__, OSError):
            raise TriggerError(f"The {link.name} lost the status of a batch.") from error
        raise
