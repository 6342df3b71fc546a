"""A projector or DMD that is connected as a second screen."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

from pydantic import NonNegativeInt

from thzcam.errors import DeviceError
from thzcam.optics.masks import Masks
from thzcam.validation import checked
from thzcam_drivers.layout import Layout
from thzcam_drivers.light_modulator import LightModulator, Milliseconds
from thzcam_drivers.link import Seconds

_START_UP_S = 30.0
_SCALING = ("QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS", "QT_FONT_DPI")


class Screen(LightModulator):
    """The window lives in a child process, since scripts and threads have no Qt event loop."""

    @checked()
    def __init__(
        self,
        layout: Layout | None = None,
        *,
        screen: NonNegativeInt | str | None = None,
        latency_ms: Milliseconds = 100.0,
        timeout_s: Seconds = 5.0,
    ) -> None:
        """`screen` is a name or a number from 0. None means the one that is not the main screen."""
        super().__init__(layout, latency_ms)
        self._timeout_s, self._lock, self._frames = timeout_s, Lock(), 0
        self._replies = SimpleQueue[dict[str, Any]]()
        environment = {name: value for name, value in os.environ.items() if name not in _SCALING}
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "thzcam_drivers.screen_window", json.dumps(screen)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | {"QT_ENABLE_HIGHDPI_SCALING": "0"},
            text=True,
        )
        Thread(target=self._listen, name="screen replies", daemon=True).start()
        try:
            self._screen = self._await_frame(_START_UP_S)
        except BaseException:
            self.close()
            raise

    def identity(self) -> str:
        return f"Screen {self._screen['name']}".strip()

    def display_px(self) -> tuple[int, int]:
        return self._screen["rows"], self._screen["cols"]

    def show(self, mask: Masks) -> None:
        lit, heights_px, widths_px = self._light(mask)
        request = {"lit": lit.tobytes().hex(), "heights": heights_px.tolist()}
        with self._lock:
            self._frames += 1
            request |= {"widths": widths_px.tolist(), "frame": self._frames}
            with suppress(OSError, ValueError):  # If the child is gone, its last reply says why.
                print(json.dumps(request), file=self._child.stdin, flush=True)
            self._await_frame(self._timeout_s)

    def close(self) -> None:
        assert self._child.stdin
        self._child.kill()
        self._child.wait()
        with suppress(OSError):
            self._child.stdin.close()

    def _await_frame(self, timeout_s: float) -> dict[str, Any]:
        while True:
            try:
                reply = self._replies.get(timeout=timeout_s)
            except Empty:
                raise DeviceError(
                    f"The modulator's screen showed no frame within {timeout_s:g} s. See that it "
                    "is on, and that the desktop is neither locked nor asleep."
                ) from None
            if "error" in reply:
                self._replies.put(reply)  # It holds for every later frame too.
                raise DeviceError(reply["error"])
            if reply["frame"] == self._frames:
                return reply

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as lines:
            for line in lines:
                with suppress(json.JSONDecodeError):  # A graphics driver may print too.
                    self._replies.put(json.loads(line))
        self._replies.put({"error": "The modulator's window is closed, or there is no display."})
