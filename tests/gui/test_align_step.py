import math

import numpy as np
import pytest
from PySide6.QtCore import QLocale

import thzcam
from thzcam.gui.widgets.numbers import NumberBox, parse_numbers
from thzcam.workflows.monitor import Monitor, pattern_mask


@pytest.fixture
def german():
    before = QLocale()
    QLocale.setDefault(QLocale(QLocale.Language.German))
    yield
    QLocale.setDefault(before)


def test_read_out_follows_the_mask_and_the_peak_holds(operator):
    operator.launch()
    page = operator.turn_to("Align")
    operator.wait(lambda: page.noise.text().endswith("µV"))
    assert page.readout.text().startswith("3.3")
    assert page.range.text() == "In range"

    operator.click(page.patterns.button(1))
    operator.wait(lambda: not page.readout.text().endswith("mV"))
    assert page.peak.text().endswith("mV")
    assert page.chart.curve.yData[0] > 100 * abs(page.chart.curve.yData[-1])
    operator.click(page.reset)
    operator.wait(lambda: not page.peak.text().endswith("mV"))


def test_jogs_with_a_comma_or_a_point_and_keeps_to_the_limits(operator, german):
    operator.launch()
    stage = operator.turn_to("Align").stage
    for typed, expected in (("1,5", "11.500 mm"), ("1.5", "13.000 mm")):
        operator.type(stage.step, typed)
        operator.click(stage.forth)
        operator.wait_until_idle()
        assert stage.standoff.text() == expected

    operator.type(stage.goal, "90")
    operator.click(stage.go)
    operator.wait_until_idle()
    assert "outside the bench's limits" in operator.error()
    assert stage.standoff.text() == "13.000 mm"

    operator.click(stage.home)
    operator.wait_until_idle()
    assert (len(operator.questions), stage.standoff.text()) == (1, "0.000 mm")


@pytest.mark.parametrize(
    ("typed", "decimals", "expected"),
    [
        ("1.5", 2, 1.5),
        ("1,5", 2, 1.5),
        (",5 mm", 2, 0.5),
        ("1,2", 0, 1),
        ("150", 2, 7),
        ("1,5,0", 2, 7),
        ("1e1", 2, 7),
    ],
)
def test_a_number_is_taken_as_typed_or_not_at_all(operator, german, typed, decimals, expected):
    box = NumberBox(7, (0, 80), "", unit="mm", decimals=decimals)
    operator.type(box, typed)
    assert box.number() == expected


def test_a_comma_in_a_list_is_a_decimal_sign():
    assert parse_numbers("10,5; 12.5 14", "stand-offs") == (10.5, 12.5, 14)
    with pytest.raises(thzcam.Error, match="semicolons"):
        parse_numbers("10,12,14", "stand-offs")


def test_monitor_flags_an_overload_and_outlasts_a_nan(optics):
    class Modulator(thzcam.Modulator):
        def show(self, mask):
            shown.append(mask)

    class Detector(thzcam.Detector):
        def read(self):
            return next(readings)

    shown, ramp = [], -2 - 0.002 * np.arange(30) + np.random.default_rng(0).normal(0, 0.01, 30)
    spoilt = [thzcam.Reading(math.nan), thzcam.Reading(-99.0, flags=thzcam.Flag.OVERLOAD)]
    readings = iter([*map(thzcam.Reading, ramp), *spoilt])
    monitor = Monitor(thzcam.Camera(optics, Modulator(), Detector()))
    *_, sound, blank, overloaded = (monitor.read("top half") for _ in range(32))

    np.testing.assert_array_equal(shown, [pattern_mask("top half", optics.shape)])
    assert sound.noise == pytest.approx(0.01, rel=0.3)
    assert not sound.flags
    assert math.isnan(blank.signal[-1])
    assert thzcam.Flag.OVERLOAD in overloaded.flags
    assert overloaded.peak == pytest.approx(-ramp.min())


def test_monitor_keeps_out_of_a_run_and_shows_its_mask_again_afterwards(tmp_path):
    def interfere(index, reading):
        with pytest.raises(thzcam.Error, match="middle of a run"):
            monitor.read("closed")

    with thzcam.Camera.open("sim") as camera:
        monitor = Monitor(camera)
        before = monitor.read("left half").signal[-1]
        camera.acquire(tmp_path / "run.h5", 3, on_reading=interfere)
        assert monitor.read("left half").signal[-1] == pytest.approx(before, rel=0.05)


def test_readings_have_the_same_sign_on_align_and_acquire(operator):
    window = operator.launch(operator.bench_file(optics={"gain": -1e-7}))
    align = operator.turn_to("Align")
    operator.wait(lambda: align.readout.text().endswith("V"))
    operator.type(operator.turn_to("Acquire").form.count, 20)
    operator.click(window.acquire.start_button)
    operator.wait_until_idle()
    assert thzcam.load(operator.runs()[0]).intensities.mean() < 0
    assert align.chart.curve.yData[-1] > 0
    assert np.nanmin(window.acquire.watch.trace.curve.yData) > 0
