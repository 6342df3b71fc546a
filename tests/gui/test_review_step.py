from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

import thzcam
from thzcam.gui.theme import Theme
from thzcam.gui.widgets.profile_plot import ProfilePlot
from thzcam.gui.widgets.result_view import ResultView
from thzcam.gui.widgets.verdict import VerdictCard
from thzcam.notes import Note
from thzcam.storage.calibration import Calibration


@pytest.fixture
def run(operator):
    operator.folder.mkdir()
    with thzcam.Camera.open(operator.bench_file("star")) as camera:
        return camera.acquire(operator.folder / "a.h5", 150, sample="<i>Star</i>", notes="Brass")


def image(operator):
    page = operator.window.review
    operator.wait(lambda: page.export.isEnabled() or page.failure.isVisible())
    assert page.maps.result, page.failure.text()
    return page.maps.result


def test_browse_refocus_change_method_and_export(operator, run):
    (operator.folder / "junk.h5").write_text("not a run")
    operator.launch()
    page = operator.turn_to("Review")
    operator.wait(page.browser.table.texts)
    assert [row[::2] for row in page.browser.table.texts()] == [["<i>Star</i>", "156"]]
    operator.wait(lambda: page.browser.thumbnails)
    (small,) = page.browser.thumbnails.values()
    assert len({small.toImage().pixel(x, 20) for x in range(small.width())}) > 3
    page.browser.table.selectRow(0)
    sharp = image(operator)
    assert sharp.run_uuids == [run.info.uuid]
    assert page.about.textFormat() == Qt.TextFormat.PlainText
    assert page.about.text().startswith("<i>Star</i>\nBrass")

    for standoff_mm in np.arange(10.5, 13.1, 0.5):
        page.choices.focus.setValue(round(standoff_mm * 20))
    blurred = image(operator)
    assert blurred.optics.standoff_mm == pytest.approx(13)
    assert abs(blurred.image - sharp.image).mean() > 0.03

    operator.choose(page.choices.method, "tv")
    assert image(operator).method == "tv"
    operator.will_pick(operator.home / "figure")
    operator.click(page.export)
    operator.wait((operator.home / "figure.png").exists)

    operator.will_pick(run.path)
    operator.click(page.export)
    operator.wait(operator.error)
    assert "never overwritten" in operator.error()


def test_dropped_run_and_calibration_are_used(operator, run):
    (calibration := Calibration(optics=replace(run.optics, leak=0.02))).save(
        fit := operator.home / "fit.h5"
    )
    window = operator.launch()
    operator.drop(run.path)
    assert window.review.isVisible()
    assert "calibration_uuid" not in image(operator).settings
    operator.drop(fit)
    operator.wait(window.review.choices.calibration.value)
    assert image(operator).settings["calibration_uuid"] == calibration.uuid

    (junk := operator.home / "junk.h5").write_text("not a run")
    operator.drop(junk)
    operator.wait(operator.error)
    assert "is not a thzcam run file" in operator.error()


def test_an_unfinished_run_is_marked_and_resumes(operator):
    operator.folder.mkdir()
    with thzcam.Camera.open("sim") as camera:
        taken = []
        camera.acquire(
            path := operator.folder / "a.h5",
            100,
            on_reading=lambda *r: taken.append(r),
            stop=lambda: len(taken) == 60,
        )
    operator.launch()
    page = operator.turn_to("Review")
    operator.wait(page.browser.table.texts)
    assert page.browser.table.texts()[0][2] == "60, unfinished"
    page.browser.table.selectRow(0)
    operator.click(page.resume)
    operator.wait_until_idle()
    assert thzcam.load(path).complete


@pytest.mark.parametrize("spoilt", [np.s_[8, 3:5], np.s_[:]])
@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0])
def test_maps_that_are_not_numbers_do_not_break_the_view(qtbot, optics, spoilt, value):
    qtbot.addWidget(window := QWidget())
    view = ResultView(Theme(window, "Light"), "")
    profile = ProfilePlot(view.left.theme, view)
    view.resize(700, 400)
    values = np.full(optics.shape, 0.5)
    values[spoilt] = value
    view.handles.set_line((-2.75, -6.75), (-2.75, 6.75))
    view.show_result(thzcam.Result(image=values, uncertainty=values, optics=optics))
    view.grab(), profile.grab()
    assert view.left.image.getLevels().tolist() == [0, 1]

    view.show_result(thzcam.Result(image=np.eye(28), optics=optics))
    assert profile.curve.yData.argmax() == 8


def test_zoom_pan_and_a_dragged_colour_range_last_until_a_double_click(qtbot, optics):
    qtbot.addWidget(view := ResultView(Theme(window := QWidget(), "Light"), ""))
    qtbot.addWidget(window)
    view.resize(700, 400)
    view.show()
    view.show_result(
        result := thzcam.Result(image=np.eye(28), uncertainty=np.eye(28), optics=optics)
    )
    left, screen = view.left, view.left.view.viewport()
    place = left.view.mapFromScene(left.box.mapViewToScene(QPointF(4, 4)))
    how = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    turn = QWheelEvent(place, screen.mapToGlobal(place), QPoint(), QPoint(0, 360), *how, False)
    QApplication.sendEvent(screen, turn)
    left.bar.region.setRegion((63, 150))
    view.show_result(result)

    zoomed = left.box.viewRect()
    assert zoomed.width() == pytest.approx(zoomed.height())
    assert zoomed.width() < 8
    assert zoomed.contains(QPointF(4, 4))
    assert view.right.box.viewRect() == zoomed
    assert view.dragged_ranges() == {"image": tuple(left.image.getLevels())}
    assert left.image.getLevels()[1] < 0.7

    qtbot.mouseDClick(screen, Qt.MouseButton.LeftButton, pos=place)
    qtbot.mouseRelease(screen, Qt.MouseButton.LeftButton, pos=place)
    assert view.right.box.viewRect().width() == 14
    assert left.image.getLevels().tolist() == [0, 1]


def test_a_warning_s_advice_names_the_window_s_own_control(qtbot, optics):
    qtbot.addWidget(window := QWidget())
    card = VerdictCard(view := ResultView(Theme(window, "Light"), ""))
    warnings = [Note("Too few.", "too-few-masks"), "Odd."]
    view.show_result(thzcam.Result(image=np.eye(28), optics=optics, warnings=warnings))
    assert card.warnings.text() == "Too few. See “Count” in Acquire.\n\nOdd."
