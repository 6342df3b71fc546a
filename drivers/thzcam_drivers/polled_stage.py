"""What the stages share: start a move, poll until it ends, and see where it ended."""

import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress

from thzcam.acquisition.devices import Stage
from thzcam.errors import DeviceError
from thzcam_drivers.serial_link import SerialLink

_POLL_S = 0.02
_ARRIVED_WITHIN_MM = 0.004


class PolledStage(Stage):
    def __init__(self, link: SerialLink, move_timeout_s: float) -> None:
        self._link, self._move_timeout_s = link, move_timeout_s
        try:
            self._identity = self._identify()
        except BaseException:
            link.close()
            raise

    @abstractmethod
    def _identify(self) -> str: ...

    @abstractmethod
    def _start_move(self, position_mm: float) -> None: ...

    @abstractmethod
    def _start_homing(self) -> None: ...

    @abstractmethod
    def _is_moving(self) -> bool:
        """Raises DeviceError if the motion has ended in a fault."""

    def identity(self) -> str:
        return self._identity

    def move_to(self, position_mm: float) -> None:
        self.position_mm()  # Refuses a stage that does not know where it is.
        self._travel(lambda: self._start_move(position_mm))
        if abs((reached_mm := self.position_mm()) - position_mm) > _ARRIVED_WITHIN_MM:
            raise DeviceError(
                f"The {self._link.name} stopped at {reached_mm:.3f} mm on its way to "
                f"{position_mm:.3f} mm."
            )

    def home(self) -> None:
        self._travel(self._start_homing)
        self.position_mm()  # Still unknown, if the homing was stopped.

    def close(self) -> None:
        self._link.close()

    def _travel(self, start: Callable[[], None]) -> None:
        deadline_s = time.monotonic() + self._move_timeout_s
        try:
            start()
            while self._is_moving():
                if time.monotonic() > deadline_s:
                    raise DeviceError(
                        f"The {self._link.name} had not arrived after {self._move_timeout_s:g} s "
                        "and was stopped. Clear its way, or raise move_timeout_s in [stage]."
                    )
                time.sleep(_POLL_S)  # With the link free, so that a stop gets through.
        except BaseException:  # Ctrl-C too: a stage is never left running.
            with suppress(DeviceError):
                self.stop()
            raise

    def _not_homed(self) -> DeviceError:
        return DeviceError(
            f"The {self._link.name} does not know its position. See that its way is clear, and "
            "home it.",
            "To do so, run: thzcam stage BENCH --home",
        )
