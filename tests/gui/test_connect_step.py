import math
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QStyleHints
from PySide6.QtWidgets import QWidget

import thzcam
from thzcam.acquisition.bench_editing import line_of_error
from thzcam.acquisition.template import TEMPLATE
from thzcam.gui.theme import DARK, LIGHT, Theme


def marked(editor):
    return [mark.cursor.block().text() for mark in editor.text.extraSelections()]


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
    assert marked(editor) == ["pixle_mm = 0.25"]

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
    editor = window.connect_page.editor
    operator.wait(lambda: marked(editor) == ["pixel_mm = 0,5"])
    assert not editor.form.isEnabled()


def test_the_form_and_the_text_follow_each_other(operator):
    window = operator.launch(path := operator.bench_file())
    page = operator.turn_to("Connect")
    fields = page.editor.form.fields
    operator.wait(lambda: fields["Grid"].text() == "16 × 16")
    for name, typed in (("Grid", "12x20"), ("Pixel", "0,4"), ("To detector", "inf"), ("Wait", 3)):
        operator.type(fields[name], typed)
    operator.choose(fields["Detection"], "bucket")
    operator.click(page.editor.save)
    operator.wait(lambda: window.station.ready and window.station.overview.optics.pixel_mm == 0.4)

    optics = window.station.overview.optics
    assert (optics.shape, optics.detector_mm, optics.detection) == ((12, 20), math.inf, "bucket")
    assert window.station.overview.mask_s == pytest.approx(0.003)
    assert path.read_text().startswith("# Mine.")
    stage_row = page.devices.visualRect(page.devices.model().index(2, 0))
    assert page.devices.viewport().rect().contains(stage_row)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("standoff_mm = 10.0", "standoff_mm = -1"),
        ("averages = 1", "AVERAGES = 0"),
        ('holder = "opaque"', "holder = opaque"),
        ("[acquisition]", "[aquisition]"),
        ('[detector]\ndriver = "sim"', '[detector]\ndriver = "sr8"'),
    ],
)
def test_the_line_of_an_error_is_found(tmp_path, right, wrong):
    (path := tmp_path / "b.toml").write_text(text := TEMPLATE.replace(right, wrong))
    with pytest.raises(thzcam.Error) as refusal:
        thzcam.Camera.open(path)
    line = line_of_error(text, str(refusal.value).removeprefix(str(path)))
    assert text.split("\n")[line - 1].startswith(wrong.split("\n")[-1])


def test_bench_page_layout_and_theme_are_remembered(operator, qtbot):
    window = operator.launch(operator.bench_file())
    assert window.theme.colours == LIGHT
    window.choose_theme("Dark")
    qtbot.keyClick(window, Qt.Key.Key_1, Qt.KeyboardModifier.ControlModifier)
    splitter = window.connect_page.editor.parent()
    splitter.moveSplitter(780, 1)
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
