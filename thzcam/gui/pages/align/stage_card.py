"""Jogs the stage."""

from functools import partial

from thzcam.gui import dialogs
from thzcam.gui.backend.desk import Desk
from thzcam.gui.station import Station
from thzcam.gui.widgets.basics import Card, Label, button, form, row
from thzcam.gui.widgets.numbers import NumberBox


class StageCard(Card):
    def __init__(self, station: Station) -> None:
        self._station = station
        self.standoff = Label(look="figure", tip="From the wafer to the sample, in mm")
        self.position = Label(look="muted", wrap=True)
        self.step = NumberBox(
            0.5, (0.001, 100), "The length of a jog, in mm", unit="mm", decimals=3, step=0.1
        )
        self.goal = NumberBox(
            10, (0, 10_000), "The stand-off to go to, in mm", unit="mm", decimals=3
        )
        self.back = button(
            "− Step", "To a lower stage position", lambda: self._jog(-1), keys="Ctrl+Left"
        )
        self.forth = button(
            "+ Step", "To a higher stage position", lambda: self._jog(1), keys="Ctrl+Right"
        )
        self.go = button("Go", "Move the sample to this stand-off", self._go)
        self.home = button("Home…", "Let the stage find its reference", self._home)
        super().__init__(
            "Stage",
            row(self.standoff, Label("stand-off", "muted"), None),
            self.position,
            form(
                {
                    "Step": self.step,
                    "": row(self.back, self.forth),
                    "Stand-off": row(self.goal, self.go),
                }
            ),
            beside=(None, self.home),
        )
        station.changed.connect(self._refresh)

    def _jog(self, sign: int) -> None:
        self._station.work("Moving", partial(Desk.jog, step_mm=sign * self.step.number()))

    def _go(self) -> None:
        self._station.work("Moving", partial(Desk.go_to, standoff_mm=self.goal.number()))

    def _home(self) -> None:
        if dialogs.confirm(self, "Home the stage", "It may travel all the way. Is the way clear?"):
            self._station.work("Moving", Desk.home)

    def _refresh(self) -> None:
        overview = self._station.overview
        position_mm = overview.position_mm if overview else None
        self.standoff.setText(f"{overview.optics.standoff_mm:.3f} mm" if overview else "–")
        self.position.setText(
            "No stage is connected."
            if position_mm is None
            else f"Stage position {position_mm:.3f} mm"
        )
        for each in (self.back, self.forth, self.go, self.home):
            each.setEnabled(self._station.ready and position_mm is not None)
