"""Pausing and stopping an acquisition from another thread."""

from threading import Condition


class Control:
    """Pass it as `stop=`, and call `hold()` from `on_reading`."""

    def __init__(self) -> None:
        self._changed = Condition()
        self.paused = self.stopped = False

    def __call__(self) -> bool:
        return self.stopped

    def pause(self, paused: bool = True) -> None:
        with self._changed:
            self.paused = paused and not self.stopped
            self._changed.notify_all()

    def stop(self) -> None:
        self.stopped = True
        self.pause(False)

    def reset(self) -> None:
        self.stopped = False
        self.pause(False)

    def hold(self) -> None:
        """Return once it is not paused."""
        with self._changed:
            self._changed.wait_for(lambda: not self.paused)
