"""The calibration file, its figure, the matrices and the target's drawing."""

import re
from dataclasses import fields, replace
from io import BytesIO
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import loadmat

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.optics.resolution import resolution_mm
from thzcam.optics.target import apertures_mm, standard_target
from thzcam.storage.calibration import Calibration, load_calibration
from thzcam_calibration import save_matrices, save_target_drawing
from thzcam_calibration.figure import draw
from thzcam_calibration.targets import Target


@pytest.mark.parametrize("name", ["fit", "rough_fit"])
def test_the_file_holds_the_whole_calibration(request, name, tmp_path):
    fit = request.getfixturevalue(name)
    fit.save(tmp_path / "calibration.h5")
    loaded = load_calibration(tmp_path / "calibration.h5")
    for field in fields(Calibration):
        np.testing.assert_equal(getattr(loaded, field.name), getattr(fit, field.name))


def test_a_file_that_lacks_its_errors_is_damaged(failed_fit, tmp_path):
    failed_fit.save(tmp_path / "failed.h5")
    with h5py.File(tmp_path / "failed.h5", "r+") as file:
        del file["entry/errors"]
    with pytest.raises(thzcam.StorageError, match="damaged"):
        load_calibration(tmp_path / "failed.h5")


def test_a_calibration_shows_itself_in_a_line_and_in_a_picture(rough_fit, failed_fit):
    for shown in (rough_fit, Calibration(optics=rough_fit.optics)):
        assert f"{rough_fit.optics.standoff_mm:.2f} mm" in repr(shown)
        assert len(repr(shown)) < 100
        assert Image.open(BytesIO(shown._repr_png_())).format == "PNG"
    assert "not determined" in repr(failed_fit)


def test_a_stage_of_unknown_direction_is_not_guessed(optics):
    calibration = Calibration(optics=optics, stage_mm=5.0, stage_direction=0)
    assert calibration.optics_at(5.0) == optics
    with pytest.raises(thzcam.InputError, match="which way"):
        calibration.optics_at(6.0)


def test_the_table_rounds_each_value_to_its_error(fit):
    optics = replace(fit.optics, standoff_mm=6.01234, gain=-3.04567e-7)
    rounded = replace(fit, optics=optics, errors=fit.errors | {"standoff_mm": 0.0214, "gain": 5e-9})
    assert ("Stand-off", "6.012 mm", "± 0.021 mm") in rounded.table()
    assert ("Gain", "-3.046e-07 V", "± 5e-09 V") in rounded.table()


def test_the_figure_shows_the_warnings_and_takes_units_as_text(failed_fit, tmp_path):
    odd = replace(failed_fit, units=r"$\oops$")
    odd.save_figure(tmp_path / "figure.png")
    assert Image.open(tmp_path / "figure.png").width > 1000
    texts = [text.get_text() for axes in draw(odd).axes for text in axes.texts]
    assert any("not determined" in text for text in texts)


@pytest.mark.parametrize(("name", "load"), [("ddt.npz", np.load), ("ddt.mat", loadmat)])
def test_the_matrices_give_the_readings_by_the_papers_formula(optics, tmp_path, name, load):
    optics = replace(optics, shape=(6, 9), beam_waist_mm=4.0, beam_tilt_deg=(1.0, -2.0))
    save_matrices(optics, tmp_path / name)
    with (tmp_path / name).open("rb") as file:
        stored = dict(load(file))
    masks, scene = bernoulli((6, 9), 5), np.random.default_rng(0).random((6, 9))
    lit = stored["D_MS"] @ (masks * stored["beam"]).reshape(5, -1).T
    readings = abs((stored["D_SD"] @ (scene.reshape(-1, 1) * lit)).sum(axis=0)) ** 2
    assert readings == pytest.approx(optics.predict(masks, scene), rel=1e-4)


def test_matrices_beyond_the_limit_are_refused(optics, tmp_path):
    with pytest.raises(thzcam.InputError, match="limit of 4,096"):
        save_matrices(replace(optics, shape=(65, 64)), tmp_path / "ddt.npz")


def test_the_drawing_is_to_scale(optics, tmp_path):
    optics = replace(optics, shape=(20, 36))
    save_target_drawing(optics, tmp_path / "target.svg")
    drawing = ElementTree.parse(tmp_path / "target.svg").getroot()
    assert drawing.get("width") == drawing.get("viewBox").split()[2] + "pt"

    def corners_mm(name):
        outline = drawing.find(f".//*[@id='{name}']")[0].get("d")
        return np.reshape(re.findall(r"[\d.]+", outline), (-1, 2)).astype(float) * 25.4 / 72

    middle = np.quantile(corners_mm("field"), [0, 1], axis=0).mean(axis=0)
    for number, edges in enumerate(apertures_mm(optics), start=1):
        across, down = (corners_mm(f"aperture-{number}") - middle).T
        drawn = [down.min(), down.max(), across.min(), across.max()]
        assert drawn == pytest.approx(edges, abs=1e-3)


@given(st.integers(16, 40), st.integers(16, 40), st.floats(-1, 1), st.floats(-1, 1))
def test_the_fit_draws_the_standard_target_where_it_is_put(rows, cols, down_mm, across_mm):
    optics = thzcam.Optics((rows, cols), 0.5, 0.856, 10.0, 175.0)
    down, across = ((np.arange(16 * side) + 0.5) / 32 - side / 4 for side in optics.shape)
    points = standard_target(optics, down[:, None] - down_mm, across - across_mm)
    drawn = Target.load(None, optics).placed((down_mm, across_mm, 0.0))
    assert abs(drawn - points.reshape(rows, 16, cols, 16).mean((1, 3))).max() < 0.1


def test_resolution_is_a_pixel_at_best_and_lambda_z_over_the_width_far_away(optics):
    assert resolution_mm(optics.at_standoff(0.0)) == 0.5
    assert resolution_mm(optics.at_standoff(140.0)) == pytest.approx(0.856 * 140 / 14, rel=0.01)
