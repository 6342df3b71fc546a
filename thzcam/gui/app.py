"""Starts the program."""

import gc
import signal
import sys
from contextlib import closing
from functools import partial
from types import TracebackType

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

from thzcam.gui.backend.processes import Processes
from thzcam.gui.menus import add_menus
from thzcam.gui.window import Window


def run(bench: str | None = None) -> int:
    """Show the window until it is closed, and return the exit status."""
    application = QApplication(sys.argv[:1])
    application.setApplicationName("thzcam")
    with closing(Processes()) as processes:
        window = open_window(processes, QSettings("thzcam", "thzcam"), bench)
        sys.excepthook = partial(_report, window)
        signal.signal(signal.SIGINT, lambda *_: window.close())
        # Python handles a signal only while it runs, which an idle event loop never does.
        heartbeat = QTimer(window, interval=200)
        heartbeat.timeout.connect(lambda: None)
        heartbeat.start()
        return application.exec()


def open_window(processes: Processes, settings: QSettings, bench: str | None = None) -> Window:
    QApplication.setStyle("Fusion")  # The one style that follows a given palette on every system.
    window = Window(processes, settings, bench)
    add_menus(window)
    window.show()
    gc.freeze()  # A full collection of all that is loaded by now would hold up the event loop.
    return window


def _report(
    window: Window, kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    sys.__excepthook__(kind, error, trace)
    window.banner.show_error(error)
