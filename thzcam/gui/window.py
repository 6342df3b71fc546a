"""The main window: five pages under one header."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QSettings, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QPushButton, QStackedWidget, QWidget

from thzcam.gui import dialogs, wording
from thzcam.gui.backend.images import warm_up
from thzcam.gui.backend.overview import Overview
from thzcam.gui.backend.processes import Processes
from thzcam.gui.backend.server import Status
from thzcam.gui.header import Header
from thzcam.gui.importing.dialog import ImportDialog
from thzcam.gui.pages.acquire.page import AcquirePage
from thzcam.gui.pages.align.page import AlignPage
from thzcam.gui.pages.calibrate.page import CalibratePage
from thzcam.gui.pages.connect.page import ConnectPage
from thzcam.gui.pages.review.page import ReviewPage
from thzcam.gui.preferences import Preferences
from thzcam.gui.station import CONNECTING, SIMULATOR, Station
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.banner import Banner
from thzcam.gui.widgets.basics import GAP, Label, column, holding

_OWN_SUFFIXES = (".h5", ".hdf5", ".nxs")


class Window(QMainWindow):
    def __init__(self, processes: Processes, settings: QSettings, bench: str | None = None) -> None:
        super().__init__()
        self.preferences = Preferences(settings, self)
        self.station = station = Station(processes, self.preferences, self)
        self.theme = theme = Theme(self, self.preferences.get("theme", "System"))
        self.banner, self._closing = Banner(), False
        self.connect_page, self.align = ConnectPage(station, theme), AlignPage(station, theme)
        self.calibrate = CalibratePage(station, theme)
        self.acquire = AcquirePage(station, theme, self.banner)
        self.review = ReviewPage(station, theme)
        self.importer = ImportDialog(station, theme, self)
        self.pages: dict[str, QWidget] = {
            "Connect": self.connect_page,
            "Align": self.align,
            "Calibrate": self.calibrate,
            "Acquire": self.acquire,
            "Review": self.review,
        }
        self.header, self._stack = Header(station, self.pages), QStackedWidget()
        self._stack.setContentsMargins(GAP, GAP, GAP, GAP)
        for page in self.pages.values():
            self._stack.addWidget(page)
        layout = column(self.header, self.banner, self._stack)
        layout.setSpacing(0)
        layout.setStretch(2, 1)
        self.setCentralWidget(holding(layout))
        self._summary = Label(look="muted")
        self.statusBar().addPermanentWidget(self._summary)
        for child in self.findChildren(QWidget):
            child.setAcceptDrops(False)  # A field or a plot would keep a dropped file.
        self.setAcceptDrops(True)

        self.header.steps.currentChanged.connect(self._stack.setCurrentIndex)
        station.failed.connect(self.banner.show_error)
        station.reported.connect(self._show_incident)
        station.began.connect(self.banner.hide)
        station.changed.connect(self._refresh)
        station.announced.connect(lambda news: self.statusBar().showMessage(news, 15_000))
        self.review.resumption_wanted.connect(self.acquire.resume)
        for page in (self.connect_page, self.acquire, self.review):
            page.wanted.connect(self.turn_to)

        self.resize(self.screen().availableSize().boundedTo(QSize(1440, 860)))
        self.preferences.restore_layout(self)
        self.turn_to(self.pages.get(self.preferences.get("page"), self.acquire))
        station.open(bench or self.preferences.get("bench", SIMULATOR))
        station.compute(processes.live, warm_up)

    def turn_to(self, page: QWidget) -> None:
        self.header.steps.setCurrentIndex(self._stack.indexOf(page))

    def choose_theme(self, choice: str) -> None:
        self.preferences.set("theme", choice)
        self.theme.choose(choice)

    def export_button(self) -> QPushButton:
        return (self.review if self.review.isVisible() else self.acquire).export

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths[0].suffix.lower() == ".toml":
            self.connect_page.open(str(paths[0]))
        elif paths[0].is_dir() or paths[0].suffix.lower() in _OWN_SUFFIXES:
            self.review.open(paths)
        else:
            self.importer.begin(paths[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        station = self.station
        if not self.connect_page.editor.may_discard():
            event.ignore()
            return
        # Closing again while an instrument hangs does not wait for it any longer.
        if station.activity not in ("", CONNECTING) and not self._closing:
            event.ignore()
            question = "The bench is busy. Stop it and close? A stopped run can be resumed later."
            if dialogs.confirm(self, "Close thzcam", question):
                self._closing = True
                station.stop()
                self._refresh()
            return
        self.preferences.save_layout(self)
        self.preferences.set("page", list(self.pages)[self._stack.currentIndex()])
        station.closed = True
        for timer in self.findChildren(QTimer):
            timer.stop()

    def _show_incident(self, status: Status) -> None:
        if status.incident:
            self.banner.tell(status.incident, "warning")

    def _refresh(self) -> None:
        station, overview = self.station, self.station.overview
        name = "Simulator" if station.source == SIMULATOR else Path(station.source).name
        self.setWindowTitle(f"{name} – thzcam")
        self._summary.setText("   ·   ".join(_facts(overview)) if overview else "")
        if self._closing and not station.activity:
            QTimer.singleShot(0, self.close)


def _facts(overview: Overview) -> Iterator[str]:
    optics, made = overview.optics, overview.calibrated_at
    yield f"{optics.shape[0]} × {optics.shape[1]} pixels of {optics.pixel_mm:g} mm"
    yield f"stand-off {optics.standoff_mm:.2f} mm"
    yield f"resolves {overview.resolution_mm:.2f} mm"
    if overview.rate_hz:
        yield f"triggered at {overview.rate_hz:g} masks/s"
    yield f"calibrated {wording.moment(datetime.fromisoformat(made))}" if made else "not calibrated"
