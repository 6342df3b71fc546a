import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import thzcam
from thzcam.notes import Note
from thzcam.results.data import MAP_UNITS
from thzcam.results.export.figure import draw
from thzcam.results.export.formats import FORMATS
from thzcam.results.result_file import load_result
from thzcam.storage.calibration import Calibration
from thzcam.storage.run_file import save_run


def result_of(shape=(5, 7), maps=MAP_UNITS, **changes):
    rng = np.random.default_rng(0)
    return thzcam.Result(
        optics=thzcam.Optics(shape, 0.5, 0.856, 10.0, np.inf, leak=0.1j),
        **{name: rng.random(shape) for name in maps},
        **{"method": "tv", "readings_used": 9, "run_uuids": ["a", "b"]} | changes,
    )


def texts_of(figure):
    titles = [axes.get_title("left") for axes in figure.axes]
    return " ".join([text.get_text() for text in figure.texts] + titles)


@pytest.mark.parametrize(
    ("suffix", "read"), [(".npy", np.load), (".csv", lambda path: np.loadtxt(path, delimiter=","))]
)
def test_plain_files_hold_the_exact_image_and_the_other_maps_lie_beside(tmp_path, suffix, read):
    result = result_of()
    result.save(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(read(tmp_path / f"a{suffix}"), result.image)
    for name in list(MAP_UNITS)[1:]:
        np.testing.assert_array_equal(read(tmp_path / f"a.{name}{suffix}"), getattr(result, name))


def test_overwriting_leaves_no_phase_of_the_earlier_result(tmp_path):
    result_of().save(tmp_path / "a.npy")
    result_of(maps=["image"]).save(tmp_path / "a.npy", overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]


def test_a_file_in_the_way_of_one_map_stops_all_of_them(tmp_path):
    (tmp_path / "a.phase.npy").write_text("mine")
    with pytest.raises(thzcam.Error, match=r"a\.phase\.npy exists"):
        result_of().save(tmp_path / "a.npy")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_tiff_reads_as_the_image_with_the_other_maps_on_named_pages(tmp_path):
    result = result_of(warnings=["Doubt λ."])
    result.save(tmp_path / "a.tiff")
    np.testing.assert_allclose(tifffile.imread(tmp_path / "a.tiff"), result.image, rtol=1e-6)
    with tifffile.TiffFile(tmp_path / "a.tiff") as tiff:
        assert [page.tags["PageName"].value for page in tiff.pages] == list(MAP_UNITS)
        np.testing.assert_allclose(tiff.pages[2].asarray(), result.phase, rtol=1e-6)
        assert json.loads(tiff.pages[0].description)["warnings"] == ["Doubt λ."]
        assert tiff.pages[0].resolution == (20, 20)


sentences = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    maps=st.sets(st.sampled_from(list(MAP_UNITS))),
    sample=sentences,
    warnings=st.lists(sentences, max_size=3),
    relative=st.booleans(),
)
def test_result_file_round_trip(tmp_path_factory, shape, maps, sample, warnings, relative):
    settings = {"seed": 3, "correct": True, "prior": "mnist"}
    stated = {"sample": sample, "warnings": warnings, "relative": relative, "settings": settings}
    result = result_of(shape, sorted(maps | {"image"}), **stated)
    path = tmp_path_factory.mktemp("result") / "a.h5"
    result.save(path)
    loaded = load_result(path)
    for field in fields(result):
        np.testing.assert_equal(getattr(loaded, field.name), getattr(result, field.name))


def test_notes_keep_their_kinds_in_the_file(tmp_path):
    notes = {"warnings": [Note("Doubt.", "misfit"), "Mine."], "corrections": [Note("Lag.", "lag")]}
    result_of(**notes).save(tmp_path / "a.h5")
    loaded = load_result(tmp_path / "a.h5")
    assert [note.kind for note in loaded.warnings] == ["misfit", "unknown"]
    assert [(note, note.kind) for note in loaded.corrections] == [("Lag.", "lag")]


def test_the_notes_of_format_1_are_of_unknown_kind():
    result = load_result(Path(__file__).parents[1] / "stored/691447a/real-result.h5")
    assert {note.kind for note in result.warnings + result.corrections} == {"unknown"}


def test_a_nexus_viewer_finds_the_image_its_axes_and_errors(tmp_path):
    nxdata = pytest.importorskip("silx.io.nxdata")
    result = result_of()
    result.save(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        plot = nxdata.get_default(file)
        np.testing.assert_array_equal(plot.signal, result.image)
        np.testing.assert_array_equal(plot.errors, result.uncertainty)
        np.testing.assert_array_equal(plot.axes[0], [-1, -0.5, 0, 0.5, 1])


@pytest.mark.parametrize("suffix", FORMATS)
def test_no_export_replaces_a_file_unasked_or_a_run_at_all(tmp_path, suffix):
    result, path = result_of(), tmp_path / f"a{suffix}"
    save_run(thzcam.Run(np.ones((1, 5, 7)), [1.0], result.optics), path)
    whole = path.read_bytes()
    for content, overwrite in ((b"notes", False), (whole, True), (whole[:2000], True)):
        path.write_bytes(content)
        with pytest.raises(thzcam.StorageError):
            result.save(path, overwrite)
        assert path.read_bytes() == content


def test_a_result_replaces_a_result_but_not_a_calibration(tmp_path):
    result = result_of()
    result.save(tmp_path / "a.h5")
    replace(result, sample="new").save(tmp_path / "a.h5", overwrite=True)
    assert load_result(tmp_path / "a.h5").sample == "new"
    Calibration(optics=result.optics).save(tmp_path / "fit.h5")
    with pytest.raises(thzcam.Error, match="holds a calibration"):
        result.save(tmp_path / "fit.h5", overwrite=True)


def test_an_unknown_suffix_lists_the_known_ones(tmp_path):
    with pytest.raises(thzcam.InputError, match=r"\.png, \.pdf"):
        result_of().save(tmp_path / "a.jpg")


def test_the_figure_has_row_0_on_top_and_axes_in_mm():
    axes = draw(result_of((4, 10), ["image"])).axes[0]
    assert axes.images[0].origin == "upper"
    assert (axes.get_xlim(), axes.get_ylim()) == ((-2.5, 2.5), (1, -1))


def test_the_figure_says_what_the_reader_must_know():
    stated = {"sample": r"$\wedge{ 5$", "warnings": ["Too few masks."], "relative": True}
    figure = draw(result_of(**stated))
    figure.draw_without_rendering()  # As mathematics, the name would fail here.
    for words in (stated["sample"], "Warning: Too few masks.", "relative", "Phase", "Thickness"):
        assert words in texts_of(figure)
    assert "relative" not in texts_of(draw(result_of(maps=["image"])))


@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (200, 3), (28, 28)])
def test_everything_stays_on_the_page(shape):
    wordy = {"sample": "WIDE " * 40, "warnings": ["The readings do not fit the model. " * 12]}
    figure = draw(result_of(shape, ["image", "uncertainty"], **wordy))
    figure.draw_without_rendering()
    drawn, page = figure.get_tightbbox(), figure.bbox_inches
    assert (drawn.min >= 0).all()
    assert (drawn.max <= page.max).all()


def test_threads_draw_the_same_picture(tmp_path):
    result, paths = result_of(maps=["image"]), [tmp_path / f"{n}.png" for n in range(3)]
    result.image[0, 0] = np.nan
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(result.save, paths))
    assert len({Image.open(path).tobytes() for path in paths}) == 1
    result.save(tmp_path / "a.PDF")
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
