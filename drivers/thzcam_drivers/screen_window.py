"""The child process of `Screen`: a full-screen window that takes frames as lines of JSON."""

import json
import os
import signal
import sys
from threading import Thread
from typing import Any, NoReturn

import numpy as np
from PySide6.QtCore import QEvent, QRect, Qt, Signal
from PySide6.QtGui import QBackingStore, QGuiApplication, QImage, QPainter, QScreen, QWindow


class MaskWindow(QWindow):
    requested = Signal(str)

    def __init__(self, screen: QScreen) -> None:
        super().__init__(screen)
        self._screen, self._store = screen, QBackingStore(self)
        size = screen.size() * screen.devicePixelRatio()
        self._pixels = np.zeros((size.height(), size.width()), np.uint8)
        self._frame, self._painted = 0, -1
        self.requested.connect(self._take)
        screen.geometryChanged.connect(self._check_screen)
        self._size = screen.size()
        self.setTitle("thzcam masks")
        self.setCursor(Qt.CursorShape.BlankCursor)
        flags = Qt.WindowType
        on_top = flags.FramelessWindowHint | flags.WindowStaysOnTopHint
        self.setFlags(on_top | flags.WindowDoesNotAcceptFocus)  # Ctrl-C must reach the terminal.
        self.setGeometry(screen.geometry())
        self.setWindowStates(Qt.WindowState.WindowFullScreen)  # showFullScreen would ask for focus.

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Expose, QEvent.Type.Resize):
            self._paint()
        elif event.type() == QEvent.Type.UpdateRequest and self._painted == self._frame:
            # Qt sends this at the display's next refresh, where the system tells it of one.
            rows, cols = self._pixels.shape
            _reply(frame=self._frame, name=self._screen.name(), rows=rows, cols=cols)
        return super().event(event)

    def _take(self, line: str) -> None:
        request = json.loads(line)
        heights, widths = request["heights"], request["widths"]
        lit = np.frombuffer(bytes.fromhex(request["lit"]), np.uint8).reshape(len(heights), -1)
        self._pixels = (255 * lit).repeat(widths, 1).repeat(heights, 0)
        self._frame = request["frame"]
        self._paint()

    def _paint(self) -> None:
        if not self.isExposed() or self.geometry() != self._screen.geometry():
            return  # Nor is the frame confirmed.
        rows, cols = self._pixels.shape
        image = QImage(self._pixels.data, cols, rows, cols, QImage.Format.Format_Grayscale8)
        image.setDevicePixelRatio(self.devicePixelRatio())
        whole = QRect(0, 0, self.width(), self.height())
        self._store.resize(whole.size())
        self._store.beginPaint(whole)
        with QPainter(self._store.paintDevice()) as painter:
            painter.drawImage(0, 0, image)
        self._store.endPaint()
        self._store.flush(whole)
        self._painted = self._frame
        self.requestUpdate()

    def _check_screen(self) -> None:
        if self._screen.size() != self._size:
            _fail("The modulator's screen changed its resolution. Set it back.")
        self.setGeometry(self._screen.geometry())


def _choose(wanted: int | str | None) -> QScreen:
    screens, main_screen = QGuiApplication.screens(), QGuiApplication.primaryScreen()
    if wanted is None:
        chosen = [screen for screen in screens if screen != main_screen]
    else:
        chosen = [s for number, s in enumerate(screens) if wanted in (number, s.name())]
    if len(chosen) != 1:
        problem = "no single second screen" if wanted is None else f"no screen {wanted!r}"
        known = ", ".join(f"{number} ({screen.name()!r})" for number, screen in enumerate(screens))
        _fail(
            f"There is {problem}. Extend the desktop to the projector, or set screen in "
            f"[modulator] to one of: {known}."
        )
    return chosen[0]


def _reply(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


def _fail(message: str) -> NoReturn:
    _reply(error=message)
    os._exit(1)


def _relay(window: MaskWindow) -> None:
    for line in sys.stdin:
        window.requested.emit(line)
    os._exit(0)  # The camera has closed, or was killed.


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the camera to act on.
    application = QGuiApplication([])
    screen = _choose(json.loads(sys.argv[1]))
    application.screenRemoved.connect(
        lambda removed: removed is screen and _fail("The modulator's screen was unplugged.")
    )
    window = MaskWindow(screen)
    window.setVisible(True)
    Thread(target=_relay, args=[window], daemon=True).start()
    application.exec()
    _fail("The modulator's window was closed.")


if __name__ == "__main__":
    main()
