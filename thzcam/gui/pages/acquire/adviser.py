"""Asks the bench for the best run in the operator's time."""

from collections.abc import Callable
from functools import partial

from thzcam.gui.backend.desk import Desk
from thzcam.gui.station import Station
from thzcam.gui.widgets.basics import Label, button, row
from thzcam.gui.widgets.numbers import NumberBox
from thzcam.workflows.check import RunAdvice
from thzcam.workflows.check.procedure import DEFAULT_S


class Adviser:
    """`controls` and `outcome` are for the form to place."""

    def __init__(self, station: Station, apply: Callable[[RunAdvice], None]) -> None:
        self._station, self._apply = station, apply
        self.minutes = NumberBox(
            DEFAULT_S / 60, (0.1, 9999), "The time that a run may take", unit="min", decimals=1
        )
        tip = "Measure the noise with this sample, and choose the masks, count and averages"
        self.choose = button("Choose", tip, self._ask)
        self.controls, self.outcome = row(self.minutes, self.choose), Label(wrap=True)
        self.outcome.hide()
        station.changed.connect(lambda: self.choose.setEnabled(station.ready))

    def _ask(self) -> None:
        asking = partial(Desk.advise, seconds=60 * self.minutes.number())
        self._station.work("Measuring the noise", asking, self._show)

    def _show(self, advice: RunAdvice) -> None:
        self._apply(advice)
        self.outcome.say(f"Expect about ± {advice.uncertainty:.2f} in transmission.", "plain")
