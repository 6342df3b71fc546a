"""What the pages have in common."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from thzcam.gui.station import Station


class StepPage(QWidget):
    wanted = Signal(QWidget)  # It has something to show, and asks to be turned to.

    def __init__(self, station: Station) -> None:
        super().__init__()
        self.station = station
        station.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Bring the controls into line with the state of the bench."""
