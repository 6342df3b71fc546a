import numpy as np
from PIL import Image

import thzcam
from thzcam.workflows.time_lapse import time_lapse
from thzcam_sim.devices import virtual_bench_of


def test_a_time_lapse_is_one_row_that_plays_and_gives_a_curve_and_a_film(operator):
    operator.folder.mkdir()
    levels = iter([0.8, 0.6, 0.4, 0.4])
    with thzcam.Camera.open(operator.bench_file(shape=(12, 12))) as camera:
        place = virtual_bench_of(camera).place
        place(np.pad(np.full((6, 6), next(levels)), 3))
        for _ in time_lapse(camera, operator.folder / "leaf.h5", 3, count=100, sample="Leaf"):
            place(np.pad(np.full((6, 6), next(levels)), 3))
    operator.launch()
    page = operator.turn_to("Review")
    operator.wait(page.browser.table.texts)
    assert [row[::2] for row in page.browser.table.texts()] == [["Leaf", "3 frames"]]
    page.browser.table.selectRow(0)
    operator.wait(lambda: page.film.series or page.failure.isVisible())

    operator.click(page.film.play)
    operator.wait(lambda: page.maps.result.image is page.film.series[2].image)
    operator.click(page.film.play)
    operator.choose(page.measuring.tool, "Mean in a box")
    operator.wait(lambda: page.measuring.save.isEnabled() and page.export.isEnabled())
    drawn = page.measuring.curve.curve.yData
    np.testing.assert_allclose(drawn, page.film.series.measure(page.maps.handles.region()).mean)
    np.testing.assert_allclose(drawn, [0.8, 0.6, 0.4], atol=0.05)
    for button, name in ((page.measuring.save, "curve.csv"), (page.export, "leaf.gif")):
        operator.will_pick(path := operator.home / name)
        operator.click(button)
        operator.wait(path.exists)
    with Image.open(path) as film:
        assert film.n_frames == 3
