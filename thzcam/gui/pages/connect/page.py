"""Step 1: the bench file, the state of each device, and the bench check."""

from functools import partial

from PySide6.QtWidgets import QCheckBox

from thzcam.gui import wording
from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.overview import DeviceState
from thzcam.gui.backend.server import Status
from thzcam.gui.pages.base import StepPage
from thzcam.gui.pages.connect.bench_editor import BenchEditor
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, Progress, button, row, split, tipped
from thzcam.gui.widgets.table import Cell, TextTable
from thzcam.workflows.check import BenchReport

_CHECKING = "Checking"
_OK, _PROBLEM = ("● OK", "good"), ("● Problem", "bad")
_ABOUT_CHECK = "Tries each device, and measures the signal, the noise and the settling time."


class ConnectPage(StepPage):
    def __init__(self, station: Station, theme: Theme) -> None:
        super().__init__(station)
        self.editor = BenchEditor(station, theme)
        self.devices = TextTable(theme, ("Device", "State", "Identity and settings"), 2, wrap=True)
        self.devices.show_every_row(up_to=330)
        self.reconnect = button(
            "Reconnect", "Open the instruments afresh", lambda: station.open(station.source)
        )
        self.findings = TextTable(theme, ("Test", "Result", "Value and advice"), 2, wrap=True)
        self.move_stage = tipped(
            QCheckBox("Move the stage too"), "By half a wavelength and back, to measure the echo"
        )
        self.check = button("Run the check", _ABOUT_CHECK, self._check, "primary")
        self.outcome, self._progress = Label(), Progress()
        devices = Card("Devices", self.devices, beside=(None, self.reconnect))
        check = Card(
            "Bench check",
            Label(_ABOUT_CHECK, "muted", wrap=True),
            self._progress,
            self.findings,
            beside=(self.outcome, None, self.move_stage, self.check),
        )
        right = split("connect right", {devices: (175, 0), check: (450, 1)}, stacked=True)
        self.setLayout(row(split("connect", {self.editor: (740, 3), right: (600, 2)})))
        station.opening.connect(lambda source: self._show_findings(BenchReport([])))
        station.reported.connect(self._show_progress)

    def ask_for_bench(self) -> None:
        self.wanted.emit(self)
        self.editor.ask_for_bench()

    def open(self, source: str) -> None:
        self.wanted.emit(self)
        self.editor.open(source)

    def refresh(self) -> None:
        station, overview = self.station, self.station.overview
        self.reconnect.setEnabled(not station.activity)
        self.check.setEnabled(station.ready)
        self.move_stage.setEnabled(station.ready and bool(overview and "stage" in overview.devices))
        self._progress.setVisible(station.activity == _CHECKING)
        if overview:
            self.devices.fill([_device_row(*device) for device in overview.devices.items()])
        else:
            state = ("Connecting", "muted") if station.activity else ("● Not connected", "bad")
            self.devices.fill([("All", state, "")])

    def _check(self) -> None:
        self._show_findings(BenchReport([]))
        move = self.move_stage.isEnabled() and self.move_stage.isChecked()
        self.station.work(_CHECKING, partial(Desk.check, move_stage=move), self._show_findings)

    def _show_progress(self, status: Status) -> None:
        self._progress.show_steps(*status.progress)

    def _show_findings(self, report: BenchReport) -> None:
        findings = report.findings
        self.findings.fill(
            [
                (f.name, _OK if f.ok else _PROBLEM, f"{f.value}\n{f.advice}".strip())
                for f in findings
            ]
        )
        if problems := sum(not finding.ok for finding in findings):
            self.outcome.say(wording.counted(problems, "problem"), "bad")
        else:
            self.outcome.say("Passed" if findings else "", "good")


def _device_row(name: str, device: DeviceState) -> tuple[Cell, ...]:
    settings = ", ".join(f"{key} = {value}" for key, value in device.settings.items())
    state = ("● Fault", "bad") if device.fault else ("● Connected", "good")
    return name.capitalize(), state, f"{device.identity}\n{device.fault or settings}".strip()
