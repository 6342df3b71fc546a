"""A calibration's values with their errors, and the evidence for them."""

import numpy as np
from PySide6.QtWidgets import QWidget

from thzcam.gui.backend.fits import FitReport
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.basics import Card, Label, column, holding, row, split
from thzcam.gui.widgets.charts import CurvePlot
from thzcam.gui.widgets.table import TextTable


class FitView(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.table = TextTable(theme, ("Quantity", "Value", "Standard error"), 0)
        self.warnings, self._empty = Label(wrap=True), Label("Nothing is measured yet.", "muted")
        self.hint = Label(look="muted")
        self._scan = CurvePlot(theme, "Stand-off (mm)", "Residual / noise")
        self._residuals = CurvePlot(theme, "Reading")
        values = Card("Fit", self._empty, self.warnings, self.table)
        evidence = column(
            Card(
                "Search for the stand-off",
                self._scan,
                beside=(None, self.hint),
            ),
            Card(
                "Measured minus fitted",
                self._residuals,
                beside=(None, Label("plain noise is good", "muted")),
            ),
        )
        self.setLayout(row(split("fit", {values: (590, 0), holding(evidence): (440, 1)})))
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
