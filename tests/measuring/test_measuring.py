import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import thzcam
from thzcam import Box, Circle, Polygon
from thzcam.results.grid import Grid

GRID = Grid((20, 30), 0.5)
points = st.tuples(st.floats(-5, 5), st.floats(-7.5, 7.5))


@given(a=points, b=points, c=points)
def test_a_triangle_covers_its_area(a, b, c):
    coverage = Polygon([a, b, c]).coverage(GRID)
    area_mm2 = abs(np.linalg.det([np.subtract(b, a), np.subtract(c, a)])) / 2
    assert coverage.sum() / 4 == pytest.approx(area_mm2, abs=0.12)
    assert 0 <= coverage.min() <= coverage.max() <= 1


def test_shapes_take_rows_first_with_row_0_on_top():
    expected = np.zeros(GRID.shape)
    expected[:2, 27:29], expected[:2, 29] = 1, 0.5
    np.testing.assert_allclose(Box((-4, 7.25), (-9, 6)).coverage(GRID), expected)
    assert Circle((1, -2), 4).coverage(GRID).sum() / 4 == pytest.approx(4 * np.pi, rel=1e-3)


def test_a_mean_is_that_of_the_chosen_pixels(imaged, plate):
    result = imaged(plate, noise=0.01)
    chosen = np.zeros(result.image.shape, bool)
    chosen[18:24, 8:12] = True
    found, boxed = result.measure(chosen), result.measure(Box((1, -4), (4, -2)))
    assert found.mean == pytest.approx(result.image[chosen].mean())
    assert (boxed.mean, boxed.error, boxed.area_mm2) == pytest.approx((found.mean, found.error, 6))
    assert 0 < found.error < 0.01


def test_thickness_has_the_errors_of_its_phase_in_its_own_unit(imaged, plate):
    real = imaged(plate)
    phase = {"phase": real.image, "phase_uncertainty": real.uncertainty}
    thickness = {"thickness_mm": real.image / 4, "thickness_uncertainty_mm": real.uncertainty / 4}
    result, region = replace(real, **phase, **thickness), Circle((3, -3), 2)
    rad, mm = result.measure(region, of="phase"), result.measure(region, of="thickness_mm")
    assert (rad.unit, mm.unit) == ("rad", "mm")
    assert (mm.mean, mm.error) == pytest.approx((rad.mean / 4, rad.error / 4))
    assert "thickness uncertainty 0.0025 mm" in repr(result)


def test_with_no_uncertainty_there_is_a_value_but_no_error(imaged, plate):
    result = imaged(plate, uncertainty=None)
    found = result.measure(Circle((3, -3), 2))
    assert (found.mean, str(found)) == (pytest.approx(0.5), "mean 0.5 over 3.142 mm²")
    assert math.isnan(found.error)
    assert math.isnan(result.hole((-2, -2)).diameter_error_mm)
    assert math.isnan(result.distance((0.5, -8), (0.5, 8)).error_mm)


@pytest.mark.parametrize(
    ("inside_mm", "centre_mm", "diameter_mm"),
    [((-2, -2), (-1.9, -2.2), 4), ((-1.9, -0.45), (-1.9, -2.2), 4), ((2, 3), (2.1, 2.8), 2.6)],
)
def test_a_bright_or_dark_hole_is_found_to_a_small_part_of_a_pixel(
    imaged, plate, inside_mm, centre_mm, diameter_mm
):
    hole = imaged(plate, noise=0.005).hole(inside_mm)
    assert hole.diameter_mm == pytest.approx(diameter_mm, abs=0.02)
    assert hole.area_mm2 == pytest.approx(np.pi * diameter_mm**2 / 4, rel=0.02)
    assert hole.centre_mm == pytest.approx(centre_mm, abs=0.02)
    assert not hole.warnings


def test_a_pinhole_is_said_to_be_unresolved(imaged):
    result = imaged(lambda y, x: 1.0 * (np.hypot(y, x) < 0.4), warnings=["Mine."])
    assert [note.kind for note in result.hole((0, 0)).warnings] == ["unknown", "unresolved"]


def test_distances_run_between_edges_or_the_centres_of_holes(imaged, plate):
    result = imaged(plate, noise=0.003)
    width = result.distance((-4.7, -20), (-4.7, 20), width_mm=0.6)
    assert width.length_mm == pytest.approx(12, abs=0.02)
    np.testing.assert_allclose(width.ends_mm, [(-4.7, -5.9), (-4.7, 6.1)], atol=0.02)
    # From the frame into the hole: two steps that both rise.
    assert result.distance((-1.9, -8), (-1.9, -2)).length_mm == pytest.approx(1.7, abs=0.04)
    pitch = result.distance((-2, -2), (2, 3), between="holes")
    assert pitch.length_mm == pytest.approx(math.hypot(4, 5), abs=0.02)


def test_a_profile_follows_the_map_and_goes_to_a_table_or_a_plot(imaged, tmp_path):
    profile = imaged(lambda y, x: 0.03 * y + 0.01 * x).profile((-4, -3), (12, 9))
    y_mm, x_mm = profile.points_mm.T
    inner = y_mm < 7.75
    np.testing.assert_allclose(profile.values[inner], (0.03 * y_mm + 0.01 * x_mm)[inner], atol=1e-9)
    assert np.isnan(profile.values[y_mm > 8]).all()
    profile.save(tmp_path / "a.csv")
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["along_mm"], np.arange(41) / 2)
    np.testing.assert_allclose(table["error"], profile.errors)
    profile.save(tmp_path / "a.svg")
    with pytest.raises(thzcam.Error, match="exists already"):
        profile.save(tmp_path / "a.svg")


def test_a_report_draws_and_lists_its_measurements(imaged, plate):
    result = imaged(plate)
    found = [result.hole((-2, -2)), result.measure(result.image == 0.5)]
    figure = result.figure(measurements=pickle.loads(pickle.dumps(found)))
    assert len(figure.axes[0].lines) == 4  # The plate's outline has two holes.
    assert f"2. Image: {found[1]}" in [text.get_text() for text in figure.texts]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda r: r.measure(np.ones((3, 3), bool)), r"shape \(32, 32\)"),
        (lambda r: r.measure(r.image), "other than true and false"),
        (lambda r: r.measure("middle"), "not a str"),
        (lambda r: r.measure(None), "A region is"),
        (lambda r: r.measure(r.image > 2), "holds no pixel"),
        (lambda r: r.measure(Circle((40, 0), 2)), "spans y = ±8 mm"),
        (lambda r: r.measure(r.image > 0, of="phase"), "has no phase"),
        (lambda r: r.measure(r.image > 0, of="thickness"), "Did you mean 'thickness_mm'"),
        (lambda r: Circle((0, 0), -1), "diameter_mm cannot be -1"),
        (lambda r: Circle(0, 1), "centre_mm cannot be 0"),
        (lambda r: Polygon([(0, 0), (1, 1)]), "at least 3"),
        (lambda r: r.hole((7.5, 7.5)), "No closed edge"),
        (lambda r: r.hole((9, 0)), "not on the image"),
        (lambda r: r.hole((np.nan, 0)), "inside_mm"),
        (lambda r: r.distance((4, -4), (4, -1)), "no edge"),
        (lambda r: r.distance((4, -8), (4, -1)), "one edge"),
        (lambda r: r.distance((20, 0), (20, 5)), "no edge"),
        (lambda r: r.distance((-2, -2), (-2, -3), "holes"), "same hole"),
        (lambda r: r.profile((1, 1), (1, 1)), "0 mm long"),
        (lambda r: r.profile((0, 0), (0, 9e4)), "90000 mm long"),
        (lambda r: r.profile((0, 0), (0, 1), width_mm=1e9), "mm wide"),
        (lambda r: r.profile((0, 0), (0, 1)).save("a.h5"), r"\.csv"),
    ],
)
def test_a_mistake_is_named(imaged, plate, mistake, message):
    with pytest.raises(thzcam.InputError, match=message):
        mistake(imaged(plate))
