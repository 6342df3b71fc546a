"""A result in other programs, in a notebook and in a paper."""

import warnings
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
import tifffile
import xarray
from matplotlib.figure import Figure
from PIL import Image
from scipy.io import loadmat

import thzcam
from thzcam.notes import Note
from thzcam.results.data import MAP_UNITS
from thzcam.results.export.lettering import lettered
from thzcam.results.export.panels import thumbnail


@pytest.fixture
def result():
    rng = np.random.default_rng(0)
    return thzcam.Result(
        optics=thzcam.Optics((40, 60), 0.5, 0.856, 10.0, np.inf),
        **{name: rng.random((40, 60)) for name in MAP_UNITS},
        sample="Wedge µ",
        warnings=[Note("Too few masks.", "few-masks")],
        corrections=["Removed a drift."],
        settings={"seed": 0},
    )


def texts_of(figure):
    return " ".join(text.get_text() for text in figure.texts)


def test_a_result_prints_briefly_and_shows_as_a_picture(result):
    assert len(repr(replace(result, sample="long " * 999))) < 200
    assert "few-masks" in repr(result)
    assert Image.open(BytesIO(result._repr_png_())).format == "PNG"
    assert thumbnail(result, 30).shape == (20, 30, 3)


def test_xarray_gets_the_same_from_the_object_and_from_the_file(result, tmp_path):
    dataset = result.to_xarray()
    assert dataset.phase.sel(y_mm=-9.75, x_mm=14.75) == result.phase[0, -1]
    assert (dataset.thickness_mm.units, dataset.warning_kinds) == ("mm", "few-masks")
    dataset.to_netcdf(tmp_path / "a.nc")
    result.save(tmp_path / "a.h5")
    opened = xarray.load_dataset(tmp_path / "a.h5")
    xarray.testing.assert_equal(opened, dataset)
    assert "Too few masks." in opened.warnings


def test_a_mat_file_holds_the_maps_the_axes_and_the_warnings(result, tmp_path):
    result.save(tmp_path / "a.mat")
    found = loadmat(tmp_path / "a.mat", simplify_cells=True)
    np.testing.assert_array_equal(found["thickness_mm"], result.thickness_mm)
    assert (found["sample"], found["warnings"]) == ("Wedge µ", "Too few masks.")
    assert (found["x_mm"][0], found["optics"]["pixel_mm"]) == (-14.75, 0.5)


def test_a_tiff_describes_itself_to_imagej(result, tmp_path):
    result.save(tmp_path / "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert (tiff.imagej_metadata["slices"], tiff.imagej_metadata["unit"]) == (6, "cm")
        assert "Slice 3: phase" in tiff.imagej_metadata["Info"]
        assert "Too few masks." in tiff.imagej_metadata["Info"]


def test_a_figure_for_a_paper_keeps_its_warnings_unless_told(result):
    style = {"panels": ["phase", "image"], "colours": "cividis", "limits": (0, 2), "width_mm": 85}
    figure = result.figure(**style, notes=False)
    phase, image = (axes.images[0] for axes in figure.axes if axes.images)
    assert (phase.get_cmap().name, phase.get_clim()) == ("cividis", (0, 2))
    assert image.get_cmap().name == "gray"
    assert figure.get_figwidth() == pytest.approx(85 / 25.4)
    assert texts_of(figure) == "Warning: Too few masks."
    figure.draw_without_rendering()
    assert (figure.get_tightbbox().max <= figure.bbox_inches.max).all()
    assert texts_of(result.figure(**style, notes=False, warnings=False)) == ""


def test_a_map_goes_into_ones_own_axes_with_its_warnings(result):
    axes = Figure().add_subplot()
    image = result.plot(axes, "thickness_mm", limits=(0, 0.5))
    np.testing.assert_array_equal(image.get_array(), result.thickness_mm)
    assert (image.get_clim(), axes.get_xlim()) == ((0, 0.5), (-15, 15))
    assert texts_of(axes) == "Warning: Too few masks."


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".svg"])
def test_a_name_in_any_script_is_drawn_without_complaint(result, tmp_path, suffix, caplog):
    with warnings.catch_warnings(action="error"):
        replace(result, sample="样品 7").save(tmp_path / f"a{suffix}", panels="image")
    assert not caplog.records


def test_a_sign_is_taken_from_another_font_or_else_given_by_its_code():
    text, font = lettered("a ⌖ \U00012000", 9)  # Matplotlib's own STIX fonts have the first.
    assert text in ("a ⌖ [U+12000]", "a ⌖ \U00012000")
    assert len(font.get_family()) > 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda r: r.save(None), "path cannot be None"),
        (lambda r: r.save("a.png", overwrite=[]), "overwrite"),
        (lambda r: r.save("a.png", color="red"), "Did you mean 'colours'"),
        (lambda r: r.figure(panels=["fase"]), "Did you mean 'phase'"),
        (lambda r: r.figure(colours="virdis"), "Did you mean 'viridis'"),
        (lambda r: r.figure(limits=(1, 0)), "lowest, highest"),
        (lambda r: r.figure(width_mm=35), "needs a width of 61 mm"),
        (lambda r: replace(r, phase=None).figure(panels="phase"), "has no phase"),
        (lambda r: r.plot(None), "axes cannot be None"),
        (lambda r: thzcam.load_result(3), "path cannot be 3"),
    ],
)
def test_a_mistake_is_named(result, mistake, message):
    with pytest.raises(thzcam.InputError, match=message):
        mistake(result)
