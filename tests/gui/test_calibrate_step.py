import pytest

import thzcam


def measure(operator, empty_first=False):
    page = operator.turn_to("Calibrate")
    assert not page.accept.isEnabled()
    operator.type(page.count, 200)
    if empty_first:
        operator.click(page.empty)
        operator.wait(lambda: page.have_empty.text() == "measured")
    operator.click(page.measure)
    operator.wait(lambda: page.fit.table.texts() or operator.error())
    assert not operator.error()
    return page


@pytest.mark.parametrize("has_file", [True, False])
def test_an_accepted_calibration_is_in_force_the_next_day(operator, has_file):
    path = operator.bench_file(optics={"standoff_mm": 11.2})
    window = operator.launch(path if has_file else "sim")
    true_mm = 11.2 if has_file else 10.0
    page = measure(operator, empty_first=has_file)
    assert page.fit.amplitude.image.image.shape == window.station.overview.optics.shape
    name, value, error = page.fit.table.texts()[0]
    assert name == "Stand-off"
    assert float(value.split()[0]) == pytest.approx(true_mm, abs=0.2)
    assert error.startswith("±")

    operator.click(page.accept)
    operator.wait(lambda: window.station.ready and window.station.overview.calibrated_at)
    assert path.read_text().startswith("# Mine.")

    window = operator.launch(None)
    assert window.station.overview.optics.standoff_mm == pytest.approx(true_mm, abs=0.2)
    operator.type(operator.turn_to("Acquire").form.count, 10)
    operator.click(window.acquire.start_button)
    operator.wait_until_idle()
    assert thzcam.load(operator.runs()[-1]).info.calibration_uuid


def test_a_failed_fit_cannot_be_accepted(operator):
    operator.launch(operator.bench_file(snr=0.05))
    page = measure(operator)
    assert page.fit.warnings.isVisible()
    assert "good" not in page.fit.hint.text()
    assert not page.accept.isEnabled()
