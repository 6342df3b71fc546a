import json
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pytest
import tifffile
import xarray
from PIL import Image

import thzcam
from thzcam.notes import Note

MIDDLE = thzcam.Circle((0, 0), 2)


@pytest.fixture
def series(swinging):
    """With a warning on three of its frames."""
    frames, doubt = list(swinging[2]), Note("In doubt, très.", "not-followed")
    for k in (2, 3, 7):
        frames[k] = replace(frames[k], warnings=[doubt])
    return replace(swinging[2], frames=frames)


def test_a_series_comes_back_whole_from_its_file(series, tmp_path):
    series.save(tmp_path / "part.h5")
    loaded = thzcam.load_series(tmp_path / "part.h5")
    assert loaded.facts() == series.facts()
    assert [frame.facts() for frame in loaded] == [frame.facts() for frame in series]
    assert loaded.to_xarray().equals(series.to_xarray())
    assert loaded[5].measure(MIDDLE).error == pytest.approx(series[5].measure(MIDDLE).error)
    with xarray.open_dataset(tmp_path / "part.h5") as opened:
        assert opened.image.dims == ("time_s", "y_mm", "x_mm")
    with pytest.raises(thzcam.StorageError, match="series"):
        thzcam.load_result(tmp_path / "part.h5")


def test_warnings_name_their_frames_and_the_repr_is_brief(series):
    assert series.warnings == ["Frames 2-3, 7: In doubt, très."]
    assert "not-followed" in repr(series)
    assert len(repr(series)) < 200
    assert series._repr_png_().startswith(b"\x89PNG")


def test_the_hyperstack_has_its_scale_and_frame_interval(series, tmp_path):
    series.save(tmp_path / "part.tiff")
    with tifffile.TiffFile(tmp_path / "part.tiff") as tiff:
        about, stack = tiff.imagej_metadata, tiff.asarray()
        assert tiff.pages[0].resolution == (2, 2)
    assert (about["frames"], about["channels"], about["unit"]) == (12, 2, "mm")
    assert about["finterval"] == pytest.approx(0.5)
    assert stack[:, 0] == pytest.approx(series.images, abs=1e-6)


def test_films_hold_every_frame_and_replace_nothing(series, tmp_path):
    for name in ("part.gif", "part.mp4"):
        series.save(tmp_path / name, fps=4)
        with pytest.raises(thzcam.StorageError, match="exists"):
            series.save(tmp_path / name)
    with Image.open(tmp_path / "part.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (12, 250)
    frames, seconds = imageio_ffmpeg.count_frames_and_secs(tmp_path / "part.mp4")
    assert frames == 12
    assert seconds == pytest.approx(3, abs=0.3)


def test_a_curve_is_each_frames_measurement(series, tmp_path):
    curve = series.measure(MIDDLE)
    curve.save(tmp_path / "curve.csv")
    curve.save(tmp_path / "curve.png")
    table = np.genfromtxt(tmp_path / "curve.csv", delimiter=",", names=True, dtype=None)
    assert table["image"][4] == pytest.approx(series[4].measure(MIDDLE).mean)
    assert table["time_s"] == pytest.approx(series.times_s)
    assert list(np.flatnonzero(table["warnings"])) == [2, 3, 7]


def test_one_command_records_a_drying_leaf_and_one_more_gives_its_film(cli, tmp_path):
    assert cli("acquire", "sim:leaf", "-o", "leaf", "--repeat", 4, "--count", 300)[0] == 0
    status, printed = cli("film", "leaf", "-o", "leaf.gif", "-o", "leaf.h5", "--json")
    assert (status, json.loads(printed)["series"]["frames"]) == (0, 4)
    blade = thzcam.load_series(tmp_path / "leaf.h5").measure(thzcam.Circle((0, 0), 8))
    assert np.all(np.diff(blade.mean) > blade.error[1:])
    assert cli("film", "leaf.h5")[0] == 0
    assert (tmp_path / "leaf.mp4").exists()


def test_the_command_refuses_a_bad_output_before_it_reads_any_run(cli):
    status, printed = cli("film", "missing.h5", "-o", "film.avi")
    assert status == 1
    assert ".mp4" in printed
