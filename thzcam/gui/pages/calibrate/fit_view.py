"""A calibration's values with their errors, and the evidence for them."""

import numpy as np
from PySide6.QtWidgets import QWidget

from thzcam.gui.backend.fits import FitReport
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, column, holding, row, split
from thzcam.gui.widgets.charts import CurvePlot
from thzcam.gui.widgets.map_view import MapView
from thzcam.gui.widgets.table import TextTable
from thzcam.results.export.panels import Panel

_LEAST_PHASE_SHOWN_RAD = 0.1  # A flat front should look flat.


class FitView(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.table = TextTable(theme, ("Quantity", "Value", "Standard error"), 0)
        self.warnings, self._empty = Label(wrap=True), Label("Nothing is measured yet.", "muted")
        self.hint = Label(look="muted")
        self._scan = CurvePlot(theme, "Stand-off (mm)", "Residual / noise")
        self._residuals = CurvePlot(theme, "Reading")
        values = Card("Fit", self._empty, self.warnings, self.table)
        self.amplitude, self.phase = MapView(theme), MapView(theme)
        charts = row(
            Card("Search for the stand-off", self.hint, self._scan),
            Card(
                "Measured less fitted",
                Label("plain noise in each run is good", "muted"),
                self._residuals,
            ),
        )
        beam = row(
            Card("The beam's amplitude", self.amplitude), Card("Its phase (rad)", self.phase)
        )
        evidence = column(charts, beam)
        for layout in (charts, beam, evidence):
            layout.setStretch(0, 1)
            layout.setStretch(1, 1)
        self.setLayout(row(split("fit", {values: (530, 0), holding(evidence): (500, 1)})))
        self.show_report(None)

    def show_report(self, report: FitReport | None) -> None:
        self._empty.setVisible(report is None)
        self.table.fill(
            [(n, value, (error, "muted")) for n, value, error in report.table] if report else []
        )
        self.warnings.say("\n\n".join(report.warnings) if report else "", "warning")
        failed = report is not None and not report.determined
        self.hint.setText("no dip here can be trusted" if failed else "one clear dip is good")
        self._scan.draw(*(report.standoff_scan if report else ()))
        residuals = report.residuals if report else np.empty(0)
        self._residuals.show_units("Residual", report.units if report else "")
        self._residuals.draw(np.arange(len(residuals)), residuals)
        for view in (self.amplitude, self.phase):
            view.clear()
        if report and report.determined:
            size = abs(report.beam).astype(float)
            angle = np.angle(report.beam * report.beam.mean().conjugate())
            reach = max(float(abs(angle).max()), _LEAST_PHASE_SHOWN_RAD)
            self.amplitude.draw(Panel("", size, "viridis", (0, size.max())), report.grid)
            self.phase.draw(Panel("", angle, "RdBu_r", (-reach, reach)), report.grid)
