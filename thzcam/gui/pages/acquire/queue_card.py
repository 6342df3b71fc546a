"""The list of jobs that wait, run and have ended."""

from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.server import Status
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, button
from thzcam.gui.widgets.table import TextTable
from thzcam.workflows.jobs import Continuous, Job, Resumption, TimeLapse
from thzcam.workflows.queue import Entry, State

_COLOURS = {
    State.WAITING: "muted",
    State.RUNNING: "accent",
    State.FINISHED: "good",
    State.GOOD_ENOUGH: "good",
    State.STOPPED: "warning",
    State.FAILED: "bad",
}


class QueueCard(Card):
    def __init__(self, station: Station, theme: Theme) -> None:
        self._station, self._entries = station, list[Entry]()
        self.table = TextTable(theme, ("Run", "State"), 0)
        self.table.horizontalHeader().hide()
        self.table.setMinimumHeight(50)
        self.remove = button(
            "Remove", "Take the selected jobs off the list. Files stay.", self._remove
        )
        super().__init__("Queue", self.table, beside=(None, self.remove))
        self.table.selectionModel().selectionChanged.connect(self._refresh)
        station.reported.connect(self._show)
        self._refresh()

    def selected(self) -> list[Entry]:
        return [self._entries[row] for row in self.table.selected_rows()]

    def _show(self, status: Status) -> None:
        grown, self._entries = len(status.entries) > len(self._entries), status.entries
        self.table.fill(
            [(_title(e.job), (e.state.value, _COLOURS[e.state])) for e in self._entries]
        )
        if grown:
            self.table.scrollToBottom()
        self._refresh()

    def _remove(self) -> None:
        for entry in self.selected():
            self._station.order(Desk.remove, entry.number)

    def _refresh(self) -> None:
        self.remove.setEnabled(any(entry.state != State.RUNNING for entry in self.selected()))


def _title(job: Job) -> str:
    if isinstance(job, Resumption):
        return f"Rest of {job.path.name}"
    if isinstance(job, TimeLapse):
        return f"{job.sample or 'Unnamed'}, time-lapse"
    if isinstance(job, Continuous):
        return f"{job.sample or 'Unnamed'}, continuous"
    return f"{job.sample or 'Unnamed'}, {f'{job.runs} × ' * (job.runs > 1)}{job.count}"
