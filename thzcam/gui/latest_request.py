"""`LatestRequest`: work for a worker, of which only the newest matters."""

from collections.abc import Callable

from thzcam.errors import StoppedError
from thzcam.gui.backend.processes import Slot, Worker
from thzcam.gui.station import Reaction, Station

_Request = tuple[Callable[[], object], Reaction, Reaction]


class LatestRequest:
    """One request is under way and at most one waits, so slow work drops requests and none pile up.

    With an `activity`, the header shows it and Stop ends it.
    """

    def __init__(self, station: Station, worker: Worker, activity: str = "") -> None:
        self._station, self._worker, self._activity = station, worker, activity
        self._waiting: _Request | None = None
        self._slot: Slot | None = None
        self._otherwise: Reaction = None
        if activity:
            station.stop_wanted.connect(self._give_up)

    @property
    def busy(self) -> bool:
        return bool(self._waiting or (self._slot and not self._slot.stopped))

    @property
    def progress(self) -> tuple[int, int]:
        return (self._slot.done, self._slot.total) if self._slot else (0, 0)

    def ask(
        self,
        work: Callable[[], object],
        then: Reaction,
        otherwise: Reaction = None,
        *,
        let_finish: bool = False,
    ) -> None:
        """The request under way is stopped and never answered, unless `let_finish`."""
        if self._slot and not let_finish:
            self._slot.stopped = True
        self._waiting, self._otherwise = (work, then, otherwise), otherwise
        self._go_on()

    def cancel(self) -> None:
        if self._slot:
            self._slot.stopped = True
        self._waiting = None
        self._go_on()

    def _give_up(self) -> None:
        if self.busy:
            self.cancel()
            self._station.react(StoppedError("Stopped."), None, self._otherwise)

    def _go_on(self) -> None:
        def answered(answer: object) -> None:
            self._slot = None
            self._go_on()  # The next one is computed while this one is drawn.
            if not slot.stopped:
                station.react(answer, then, otherwise)

        station = self._station
        if self._waiting and not self._slot:
            (work, then, otherwise), self._waiting = self._waiting, None
            slot = self._slot = station.compute(self._worker, work, answered, answered)
        if self._activity:
            (station.computing.add if self.busy else station.computing.discard)(self._activity)
            station.computing_changed.emit()
