import subprocess
import sys

from PySide6.QtCore import Qt
from PySide6.QtGui import QStyleHints
from PySide6.QtWidgets import QWidget

from thzcam.gui.theme import DARK, LIGHT, Theme


def test_with_no_bench_it_opens_on_the_marked_and_paced_simulator(operator):
    window = operator.launch(None)
    assert window.header.simulated.isVisible()
    assert window.acquire.start_button.isVisible()
    assert window.acquire.start_button.isEnabled()
    assert window.acquire.form.duration.text() == "8 s"


def test_check_passes_a_good_bench_and_advises_on_a_blocked_beam(operator):
    window = operator.launch()
    page = operator.turn_to("Connect")
    assert [row[1] for row in page.devices.texts()] == ["● Connected"] * 3
    operator.click(page.check)
    operator.wait_until_idle()
    assert page.outcome.text() == "Passed"

    operator.will_pick(operator.bench_file("blocked"))
    operator.click(page.editor.open_file)
    operator.wait_until_idle()
    assert window.windowTitle().startswith("bench.toml")
    operator.click(page.check)
    operator.wait_until_idle()
    assert "problem" in page.outcome.text()
    assert ["Signal", "● Problem"] in [row[:2] for row in page.findings.texts()]


def test_an_edit_is_checked_before_it_is_saved(operator, qtbot):
    path = operator.bench_file()
    window, before = operator.launch(path), path.read_text()
    editor = operator.turn_to("Connect").editor

    def replace(old, new):
        editor.text.moveCursor(editor.text.textCursor().MoveOperation.Start)
        assert editor.text.find(old)
        qtbot.keyClicks(editor.text, new)
        operator.click(editor.save)

    replace("pixel_mm = 0.5", "pixle_mm = 0.25")
    operator.wait(operator.error)
    assert "Did you mean 'pixel_mm'?" in operator.error()
    assert path.read_text() == before

    replace("pixle", "pixel")
    operator.wait(lambda: window.station.ready and window.station.overview.optics.pixel_mm == 0.25)
    assert "pixel_mm = 0.25" in path.read_text()
    assert not operator.error()


def test_a_faulty_bench_file_opens_for_repair(operator):
    (path := operator.home / "bench.toml").write_text("[optics]\npixel_mm = 0,5\n")
    window = operator.launch(path)
    assert "decimal point" in operator.error()
    assert window.header.state.text() == "Not connected"
    assert not window.acquire.start_button.isEnabled()
    assert "0,5" in window.connect_page.editor.text.toPlainText()


def test_bench_page_layout_and_theme_are_remembered(operator, qtbot):
    window = operator.launch(operator.bench_file())
    assert window.theme.colours == LIGHT
    window.choose_theme("Dark")
    qtbot.keyClick(window, Qt.Key.Key_1, Qt.KeyboardModifier.ControlModifier)
    splitter = window.connect_page.editor.parent()
    splitter.moveSplitter(480, 1)
    sizes = splitter.sizes()

    window = operator.launch(None)
    assert window.station.overview.optics.shape == (16, 16)
    assert window.connect_page.isVisible()
    assert window.connect_page.editor.parent().sizes() == sizes
    assert window.theme.colours == DARK
    assert window.header.grab().toImage().pixelColor(700, 5).name() == DARK.card


def test_follows_the_system_s_theme(qtbot, qapp, monkeypatch):
    qtbot.addWidget(window := QWidget())
    theme, hints = Theme(window, "System"), qapp.styleHints()
    for scheme, colours in ((Qt.ColorScheme.Dark, DARK), (Qt.ColorScheme.Light, LIGHT)):
        monkeypatch.setattr(QStyleHints, "colorScheme", lambda self, scheme=scheme: scheme)
        hints.colorSchemeChanged.emit(scheme)
        assert theme.colours == colours


def test_the_command_opens_the_bench_and_ends_when_the_window_closes(tmp_path):
    script = f"""
from PySide6.QtCore import QSettings
from thzcam.cli.main import main
from thzcam.gui import app

def open_and_close(processes, settings, bench, open_window=app.open_window):
    own = QSettings({str(tmp_path / "settings.ini")!r}, QSettings.Format.IniFormat)
    window = open_window(processes, own, bench)
    station = window.station
    station.changed.connect(lambda: station.ready and print(station.overview.scene))
    station.changed.connect(lambda: station.ready and window.close())
    return window

app.QSettings, app.open_window = lambda *names: None, open_and_close
main(["gui", "sim:star"])
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stdout.strip()) == (0, b"star")
    assert b"Traceback" not in ended.stderr
