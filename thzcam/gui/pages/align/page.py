"""Step 2: the signal under a fixed mask, large enough to read from across the table."""

from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QButtonGroup, QGridLayout

from thzcam.gui import wording
from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.server import Status
from thzcam.gui.pages.align.stage_card import StageCard
from thzcam.gui.pages.base import StepPage
from thzcam.gui.station import Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, button, column, holding, row, scrolling, split
from thzcam.gui.widgets.charts import CurvePlot
from thzcam.gui.widgets.thumbnail import Thumbnail
from thzcam.storage.run import Flag
from thzcam.workflows.monitor import HISTORY_S, PATTERNS, Strip

_DOUBTS = {Flag.OVERLOAD: "OVERLOAD", Flag.UNLOCKED: "NO REFERENCE", Flag.SUSPECT: "SUSPECT"}


class AlignPage(StepPage):
    def __init__(self, station: Station, theme: Theme) -> None:
        super().__init__(station)
        self.patterns, grid = QButtonGroup(self), QGridLayout()
        grid.setSpacing(5)
        for index, name in enumerate(PATTERNS):
            choice = button(
                name[0].upper() + name[1:], "Show this mask; white transmits", self.refresh
            )
            choice.setCheckable(True)
            choice.setChecked(index == 0)
            self.patterns.addButton(choice, index)
            grid.addWidget(choice, index // 2, index % 2)
        self.mask_view = Thumbnail(theme, "White transmits", "The mask on the modulator")
        self.stage = StageCard(station)
        masks = Card("Mask", grid, self.mask_view)
        controls = scrolling(masks, self.stage, None)

        self.readout = Label(wording.UNKNOWN, "readout").yielding()
        self.peak = Label(look="figure", tip="The highest signal since the reset").yielding()
        self.noise = Label(
            look="figure", tip="Of one reading, from the steps between the last ones"
        ).yielding()
        self.ratio = Label(look="figure", tip="The signal over the noise").yielding()
        self.range = Label(tip="What the detector says of its input")
        self.reset = button(
            "Reset peak",
            "Forget the peak",
            partial(station.order, Desk.reset_peak),
            keys="Ctrl+0",
        )
        figures = row(self.readout)
        figures.setStretch(0, 5)
        for name, figure in (
            ("Peak", self.peak),
            ("Noise", self.noise),
            ("Signal / noise", self.ratio),
        ):
            figures.addLayout(column(None, Label(name, "muted"), figure, None), 2)
        self.chart = CurvePlot(theme, "Time (s)")
        self.chart.axes.setXRange(-HISTORY_S, 0, padding=0.01)
        signal = Card("Signal", figures, self.chart, beside=(self.range, None, self.reset))
        signal.body.setStretchFactor(self.chart, 1)
        self.setLayout(row(split("align", {controls: (300, 0), holding(row(signal)): (1000, 1)})))
        station.reported.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        station, pattern = self.station, list(PATTERNS)[self.patterns.checkedId()]
        watching = self.isVisible() and station.ready
        station.order(Desk.watch, pattern if watching else "")
        self.reset.setEnabled(station.ready)
        if not station.ready and station.activity != "Moving":
            self._show_silence()

    def _show_silence(self) -> None:
        self.range.say("Not reading", "plain")
        for label in (self.readout, self.peak, self.noise, self.ratio):
            label.setText(wording.UNKNOWN)

    def _follow(self, status: Status) -> None:
        if status.fault:
            self._show_silence()
        elif status.strip and self.station.ready:
            self._show(status.strip)

    def _show(self, strip: Strip) -> None:
        units = self.station.overview.units if self.station.overview else ""
        self.readout.setText(wording.quantity(strip.signal[-1], units))
        self.peak.setText(wording.quantity(strip.peak, units))
        self.noise.setText(wording.quantity(strip.noise, units, 2))
        ratio = abs(strip.signal[-1]) / strip.noise if strip.noise > 0 else None
        self.ratio.setText(wording.UNKNOWN if ratio is None else f"{ratio:.0f}")
        doubts = [text for flag, text in _DOUBTS.items() if flag in strip.flags]
        self.range.say(" · ".join(doubts) or "In range", "bad" if doubts else "good")
        self.mask_view.draw(strip.mask)
        self.chart.show_units("Signal", units)
        self.chart.draw(strip.times_s, strip.signal)
        self.chart.show_level(strip.peak)
