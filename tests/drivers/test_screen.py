"""The screen modulator in a real window, whose pixels are read from the X server's own memory."""

import shutil
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest
from PySide6.QtCore import Qt

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam_drivers.layout import Layout
from thzcam_drivers.screen import Screen
from thzcam_drivers.screen_window import MaskWindow

ROWS, COLS = 301, 404


@pytest.fixture
def x_server(tmp_path, monkeypatch):
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    command = f"Xvfb -displayfd 1 -nolisten tcp -nocursor -screen 0 {COLS}x{ROWS}x24 -fbdir".split()
    with subprocess.Popen([*command, tmp_path], stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
        yield server
        server.terminate()


def comes_to_show(folder, expected):
    """X draws a moment after Qt has handed the frame over."""
    deadline_s = time.monotonic() + 5
    while time.monotonic() < deadline_s:
        dump = np.fromfile(folder / "Xvfb_screen0", np.uint8)
        if (dump[-4 * ROWS * COLS :].reshape(ROWS, COLS, 4)[..., :3] == expected[..., None]).all():
            return True
    return False


@pytest.mark.parametrize("scaling", ["1", "1.25", "1.5"])
def test_cells_are_exact_device_pixels(x_server, tmp_path, monkeypatch, scaling):
    monkeypatch.setenv("QT_SCALE_FACTOR", scaling)
    with closing(Screen(Layout(cell_px=(3, 7), origin_px=(11, 5)), screen=0)) as screen:
        assert screen.display_px() == (ROWS, COLS)
        for mask in bernoulli((20, 28), 3):
            screen.show(mask)
            expected = np.full((ROWS, COLS), 255)
            expected[11:71, 5:201] = np.kron(1 - mask, np.full((3, 7), 255))
            assert comes_to_show(tmp_path, expected)


def test_screen_that_goes_away_is_an_error(x_server):
    with closing(Screen(screen=0)) as screen:
        x_server.terminate()
        x_server.wait()
        with pytest.raises(thzcam.DeviceError, match="modulator's"):
            list(map(screen.show, bernoulli((4, 4), 50)))


def test_only_screen_is_not_taken_over_unasked(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    with pytest.raises(thzcam.DeviceError, match=r"no single second screen.*one of: 0"):
        Screen()


def test_window_leaves_the_keyboard_where_it_was(qapp):
    assert MaskWindow(qapp.primaryScreen()).flags() & Qt.WindowType.WindowDoesNotAcceptFocus
