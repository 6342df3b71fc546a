"""From a part on the bench to a report."""

import re

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from scipy.ndimage import uniform_filter

from thzcam.gui.backend.desk import Desk


def put_in_plate(operator, name, cracked):
    """It has a hole of 3 mm at x = 1.5, y = -1."""
    y, x = (np.indices((160, 160)) + 0.5) / 20 - 4
    clear = (np.hypot(y + 1, x - 1.5) < 1.5) | (cracked & (abs(x + 2.5) < 0.5) & (abs(y) < 2))
    Image.fromarray(clear).save(path := operator.home / f"{name}.png")
    operator.window.station.order(Desk.place, str(path))
    operator.type(operator.window.acquire.form.sample, name)


def test_a_hole_is_measured_and_reported_and_a_cracked_part_is_found(operator, qtbot):
    window = operator.launch(operator.bench_file())
    acquire, review = window.acquire, window.review
    operator.type(acquire.form.count, 200)
    for name, cracked in (("Good", False), ("Cracked", True)):
        put_in_plate(operator, name, cracked)
        operator.click(acquire.start_button)
        operator.final_image()
    operator.click(acquire.live.review)
    operator.wait(lambda: review.maps.result and review.export.isEnabled())
    assert review.maps.result.sample == "Cracked"

    card, left = review.measuring, review.maps.left
    operator.will_pick(profile := operator.home / "profile.csv")
    operator.click(card.save)
    operator.wait(profile.exists)
    assert profile.read_text().startswith("along_mm")

    operator.choose(card.tool, "Hole")
    in_hole = left.view.mapFromScene(left.box.mapViewToScene(QPointF(1.5, -1)))
    qtbot.mouseClick(left.view.viewport(), Qt.MouseButton.LeftButton, pos=in_hole)
    operator.wait(card.keep.isEnabled)
    operator.click(card.keep)
    operator.wait(review.export.isEnabled)
    ((_, told),) = card.table.texts()
    assert float(re.match(r"diameter (\S+) ±", told)[1]) == pytest.approx(3, abs=0.15)
    operator.will_pick(report := operator.home / "report.svg")
    operator.click(review.export)
    operator.wait(report.exists)
    assert told[:20] in report.read_text("utf-8")

    review.browser.table.selectAll()
    operator.wait(lambda: review.maps.comparison)
    comparison = review.maps.comparison
    assert (comparison.good.sample, review.verdict.headline.text()) == ("Good", "They differ")
    assert review.comparing.spots.texts()[0][0].startswith("x -2.5 mm")
    operator.will_pick(difference := operator.home / "difference.npy")
    operator.click(review.export)
    operator.wait(difference.exists)
    np.testing.assert_array_equal(np.load(difference), comparison.difference)


def test_the_empty_beam_makes_up_for_a_source_that_has_weakened(operator):
    page = operator.launch(operator.bench_file("star", optics={"gain": 0.64e-7})).acquire
    operator.type(page.form.count, 200)
    for button in (page.empty_beam, page.start_button):
        operator.click(button)
        referred = operator.final_image()
    assert np.quantile(referred.image, 0.9) == pytest.approx(1, abs=0.05)

    operator.choose(page.live.reference, "none")
    assert np.quantile(operator.final_image().image, 0.9) == pytest.approx(0.8, abs=0.05)

    operator.click(page.live.review)
    review = operator.window.review
    operator.wait(review.export.isEnabled)
    operator.choose(review.measuring.tool, "Mean in a box")
    row, col = np.unravel_index(uniform_filter(referred.image, 2).argmax(), referred.image.shape)
    review.maps.handles.items["box"].setSize((1, 1))
    review.maps.handles.items["box"].setPos(*referred.grid.points_mm((row - 1.5, col - 1.5))[::-1])
    operator.click(review.measuring.is_open)
    operator.wait(review.export.isEnabled)
    assert review.choices.reference.currentText() == "the open area"
    area = review.maps.handles.region()
    assert review.maps.result.measure(area).mean == pytest.approx(1, abs=0.05)
