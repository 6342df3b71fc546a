"""The bar on top of every page: the steps, the state of the bench, and Stop."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QTabBar

from thzcam.gui.station import Station
from thzcam.gui.widgets.basics import Label, button, row


class Header(QFrame):
    def __init__(self, station: Station, steps: Iterable[str]) -> None:
        super().__init__()
        self._station = station
        self.steps = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        for index, name in enumerate(steps):
            self.steps.addTab(f"{index + 1}  {name}")
            self.steps.setTabToolTip(index, f"{name} (Ctrl+{index + 1})")
        self.simulated = Label(tip="No instrument is connected. All readings are computed.")
        self.state = Label()
        self.stop = button("Stop", "Stop whatever is going on", station.stop, "danger", "Esc")
        self.stop.setMinimumWidth(80)
        layout = row(self.steps, None, self.simulated, self.state, self.stop)
        for label in (self.simulated, self.state):
            layout.setAlignment(label, Qt.AlignmentFlag.AlignVCenter)
        layout.setContentsMargins(8, 0, 8, 1)
        self.setLayout(layout)
        station.changed.connect(self._refresh)
        station.reported.connect(self._refresh)
        station.computing_changed.connect(self._refresh)

    def _refresh(self) -> None:
        station, overview = self._station, self._station.overview
        self.simulated.say("SIMULATOR" if overview and overview.simulated else "", "warning")
        self.stop.setEnabled(bool(station.activity or station.computing))
        self.stop.setText("Force stop" if station.hung else "Stop")
        if station.activity:
            paused = "Paused" if station.status.paused else station.activity
            self.state.say("Stopping" if station.stopping else paused, "busy")
        elif station.computing:
            self.state.say(min(station.computing), "busy")
        elif overview is None:
            self.state.say("Not connected", "bad")
        else:
            self.state.say(*(("Device fault", "bad") if overview.faulty else ("Ready", "good")))
