import warnings
from contextlib import closing
from queue import SimpleQueue

import numpy as np
import pytest
import tomlkit
from PySide6.QtCore import QCoreApplication, QEvent, QMimeData, QPoint, QSettings, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage
from PySide6.QtWidgets import QFileDialog, QMessageBox

from thzcam.gui.backend.desk import Desk
from thzcam.gui.backend.processes import Processes
from thzcam.gui.backend.server import DeskCommand
from thzcam.gui.menus import add_menus
from thzcam.gui.window import Window
from thzcam_sim.presets import bench_tables


@pytest.fixture(scope="session")
def processes():
    """The real processes, which take too long to start for each test."""
    with closing(Processes()) as started:
        yield started


class Operator:
    """Works the window's widgets, and answers its dialogs."""

    def __init__(self, qtbot, processes, home, monkeypatch):
        self.qtbot, self.processes, self.home, self._patch = qtbot, processes, home, monkeypatch
        self.folder, self.window, self.questions = home / "runs", None, []
        self.settings = QSettings(str(home / "settings.ini"), QSettings.Format.IniFormat)
        self.settings.setValue("folder", str(self.folder))
        self.will_answer(True)

    def launch(self, bench="sim"):
        """Start the program afresh, and wait until it has connected or failed to."""
        self.leave()
        self.window = Window(self.processes, self.settings, bench and str(bench))
        add_menus(self.window)
        self.window.resize(1366, 700)
        self.window.show()
        self.window.activateWindow()
        self.wait_until_idle()
        return self.window

    def leave(self):
        if window := self.window:
            self.will_answer(True)
            window.close()
            self.qtbot.waitUntil(lambda: not window.isVisible(), timeout=60_000)
            window.deleteLater()
            QCoreApplication.sendPostedEvents(window, QEvent.Type.DeferredDelete)
            self.window = None
            self._clear_the_bench()

    def _clear_the_bench(self):
        """What a new process would do."""
        bench, statuses = self.processes.bench, SimpleQueue()
        bench.listener = statuses.put
        bench.send(DeskCommand(Desk.disconnect, is_task=True))
        while not ((outcome := statuses.get(timeout=60).outcome) and outcome.overview is None):
            pass
        bench.send(DeskCommand(Desk.__init__))
        while statuses.get(timeout=60).entries:
            pass

    def bench_file(self, variants="", shape=(16, 16), **sim):
        tables = bench_tables(variants)
        tables["optics"]["shape"] = list(shape)
        tables["sim"] |= sim
        (path := self.home / "bench.toml").write_text(f"# Mine.\n{tomlkit.dumps(tables)}")
        return path

    def wait(self, condition):
        def faulty():
            return "fault of its own" in self.error()

        def holds():
            assert condition() or faulty(), self.error()

        self.qtbot.waitUntil(holds, timeout=60_000)
        assert not faulty(), self.error()

    def wait_until_idle(self):
        self.wait(lambda: not self.window.station.activity)

    def wait_for_readings(self, count):
        station = self.window.station
        self.wait(lambda: station.status.run and station.status.run.taken >= count)

    def final_image(self):
        live = self.window.acquire.live
        self.wait_until_idle()
        self.wait(lambda: live.export.isEnabled() or live.outlook.property("tone") == "bad")
        assert live.maps.result, live.outlook.text()
        return live.maps.result

    def turn_to(self, step):
        tabs = self.window.header.steps
        place = tabs.tabRect(list(self.window.pages).index(step)).center()
        self.qtbot.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=place)
        return self.window.pages[step]

    def click(self, button):
        assert button.isVisible()
        assert button.isEnabled()
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def type(self, field, text):
        field.selectAll()
        self.qtbot.keyClicks(field, str(text))
        self.qtbot.keyClick(field, Qt.Key.Key_Enter)

    def choose(self, box, text):
        box.setCurrentIndex(index := box.findText(text))
        assert index >= 0
        box.activated.emit(index)
        box.textActivated.emit(box.currentText())

    def drop(self, path):
        (data := QMimeData()).setUrls([QUrl.fromLocalFile(str(path))])
        how = (
            Qt.DropAction.CopyAction,
            data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.NoModifier,
        )
        place = QPoint(700, 300)  # Over a map.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            entering = QDragEnterEvent(place, *how)  # The one form that the oldest Qt has.
        for event in (entering, QDropEvent(place, *how)):
            QCoreApplication.sendEvent(self.window.windowHandle(), event)

    def will_pick(self, path):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            self._patch.setattr(QFileDialog, dialog, lambda *_: (str(path), "Figure (*.png)"))
        self._patch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    def will_answer(self, yes):
        def question(parent, title, text, *buttons):
            self.questions.append(text)
            return QMessageBox.StandardButton.Yes if yes else QMessageBox.StandardButton.No

        self._patch.setattr(QMessageBox, "question", question)

    def error(self):
        banner = self.window.banner
        return banner.message.text() if banner.isVisible() else ""

    def runs(self):
        return sorted(self.folder.glob("run-*.h5"))

    def sees(self, widget, area, shape):
        """The grey on the screen in the middle of each cell of a grid over part of a widget."""
        picture = widget.grab(area).toImage().convertToFormat(QImage.Format.Format_Grayscale8)
        grey = np.array(picture.constBits()).reshape(picture.height(), -1)[:, : picture.width()]
        places = [
            ((np.arange(n) + 0.5) * size / n).astype(int)
            for n, size in zip(shape, grey.shape, strict=True)
        ]
        return grey[np.ix_(*places)] / 255


@pytest.fixture
def operator(qtbot, processes, tmp_path, monkeypatch):
    person = Operator(qtbot, processes, tmp_path, monkeypatch)
    yield person
    person.leave()
