import re
import shutil
import subprocess
import sys
import tempfile
from io import BytesIO
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from silx.io import nxdata

import thzcam
from thzcam.acquisition.bench import Bench
from thzcam.notes import Note
from thzcam.storage.calibration import Calibration
from thzcam.storage.run import COLUMNS, Ending, MaskPlan, RunInfo
from thzcam.storage.run_file import reload, save_run
from thzcam.workflows.scan import scan

FORMAT_1 = Path(__file__).parents[1] / "stored/691447a/finished.h5"
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=20)


@st.composite
def runs(draw):
    masks = draw(arrays(np.int8, array_shapes(min_dims=3, max_dims=3), elements=st.integers(-1, 1)))
    optics = thzcam.Optics(
        masks.shape[1:],
        *draw(st.tuples(*[st.floats(0.01, 100)] * 4)),
        detection="bucket",
        gain=draw(st.none() | st.floats(-9, -1e-9)),
        leak=draw(st.complex_numbers(max_magnitude=0.9)),
    )
    plan = st.none() | st.builds(MaskPlan, TEXT, st.just(len(masks)), st.integers(0, 2**63 - 1))
    settings = {"detector": {"identity": draw(TEXT), "sync": True, "range": [1.5, 2.0]}}
    info = RunInfo(draw(TEXT), draw(TEXT), units=draw(TEXT), plan=draw(plan), settings=settings)
    x, y = draw(arrays(np.float64, (2, len(masks))))
    status = draw(arrays(np.uint8, len(masks), elements=st.sampled_from([1, 3, 5, 15])))
    ending = draw(st.sampled_from(Ending))
    return thzcam.Run(masks, x, optics, info=info, ending=ending, quadratures=y, status=status)


@given(runs(), st.integers(0, 3))
def test_what_is_saved_is_loaded_bit_for_bit(run, spare):
    with tempfile.TemporaryDirectory() as folder:
        save_run(run, path := Path(folder, "run.h5"), len(run) + spare)
        loaded = thzcam.load(path)
    assert (loaded.optics, loaded.info, loaded.ending) == (run.optics, run.info, run.ending)
    for name in ("masks", *COLUMNS):
        assert getattr(loaded, name).tobytes() == getattr(run, name).tobytes()


def test_format_1_opens_and_resumes_for_ever(tmp_path, cli):
    """Never write this file again: add another beside it when the format changes."""
    run = thzcam.load(FORMAT_1)
    assert (run.optics.shape, run.optics.standoff_mm, run.info.sample) == ((4, 6), 10.0, "Größe λ")
    assert (run.ending, run.info.plan) == (Ending.STOPPED, MaskPlan("bernoulli", 8, 3))
    assert run.status.tolist() == [1] * 5 + [0] * 7
    assert run.masks.sum((1, 2)).tolist() == [24, 0, 14, 13, 15, 16, 13, 13, 14, 9, 24, 0]
    assert run.intensities[2] == 1.0266909414282813e-08
    assert cli("resume", shutil.copy(FORMAT_1, tmp_path))[0] == 0


@pytest.fixture
def acquired(tmp_path):
    with thzcam.Camera.open("sim") as camera:
        return camera.acquire(tmp_path / "run.h5", 6)


def test_run_keeps_what_its_calibration_warned_of_and_its_refractive_index(tmp_path):
    bench = Bench.load("sim")
    warnings, errors = [Note("The target is flipped.", "flipped")], {"standoff_mm": 0.1}
    calibration = Calibration(optics=bench.optics, warnings=warnings, errors=errors)
    with thzcam.Camera.open(bench.calibrated(calibration)) as camera:
        camera.acquire(tmp_path / "run.h5", 1, refractive_index=1.5)
    info = thzcam.load(tmp_path / "run.h5").info
    assert [(note, note.kind) for note in info.calibration_warnings] == [(*warnings, "flipped")]
    assert (info.calibration_time, info.calibration_errors) == (calibration.time, errors)
    assert info.refractive_index == 1.5


def test_plain_h5py_and_nexus_viewers_read_it(acquired):
    with h5py.File(acquired.path) as file:
        data = file["entry/data"]
        assert [data[name].dtype for name in ("masks", "intensity", "status")] == ["i1", "f8", "u1"]
        plot = nxdata.get_default(file)
        assert plot.is_valid
        assert plot.issues == []
        assert np.array_equal(plot.signal, acquired.intensities)


def test_every_path_is_documented(tmp_path):
    with thzcam.Camera.open("sim") as camera:
        (acquired,) = scan(camera, tmp_path / "run.h5", [9], count=2, passes=2, refractive_index=2)
    manual = (Path(__file__).parents[2] / "docs" / "run-file.md").read_text("utf-8")
    with h5py.File(acquired.path) as file:
        paths = []
        file["entry"].visit(paths.append)
        datasets = [path for path in paths if isinstance(file["entry"][path], h5py.Dataset)]
    tables = r"^(optics|instrument/settings|calibration/errors)/.*"
    assert {p for p in datasets if "`" + re.sub(tables, r"\1/", p) not in manual} == set()


@pytest.mark.parametrize("kind", ["empty", "text", "cut short", "other HDF5", "folder", "missing"])
def test_file_that_is_no_run_gets_one_message(acquired, tmp_path, kind):
    path = tmp_path / "other.h5"
    if kind == "other HDF5":
        h5py.File(path, "w").close()
    elif kind == "folder":
        path.mkdir()
    elif kind != "missing":
        cut = acquired.path.read_bytes()[:5000]
        path.write_bytes({"empty": b"", "text": b"1,2\n", "cut short": cut}[kind])
    with pytest.raises(thzcam.StorageError, match=r"other\.h5"):
        thzcam.load(path)


def test_newer_format_asks_for_an_upgrade(acquired):
    with h5py.File(acquired.path, "r+") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(thzcam.StorageError, match="Upgrade"):
        thzcam.load(acquired.path)


@pytest.mark.parametrize(
    ("where", "value"),
    [("data/status", None), ("data/status", [1]), ("ending", 77), ("data/batch", "text")],
)
def test_damaged_file_gets_one_message(acquired, where, value):
    with h5py.File(acquired.path, "r+") as file:
        del file["entry"][where]
        if value is not None:
            file["entry"][where] = value
    with pytest.raises(thzcam.StorageError, match="damaged"):
        thzcam.load(acquired.path)


def test_edited_readings_open_with_a_warning_that_outlasts_a_resume(tmp_path):
    with thzcam.Camera.open("sim") as camera:
        path = camera.acquire(tmp_path / "run.h5", 6, stop=lambda: True).path
        assert thzcam.load(path).warnings == []
        with h5py.File(path, "r+") as file:
            file["entry/data/masks"][3, 0] = 0
        camera.resume(path)
    assert [warning.kind for warning in thzcam.load(path).warnings] == ["file-altered"]


def test_no_damage_gives_a_hang_or_a_raw_exception():
    script = Path(__file__).parents[2] / "benchmarks" / "damaged_files.py"
    subprocess.run([sys.executable, script, "--every", "4"], check=True)


def test_reload_follows_a_run_that_gains_masks(tmp_path):
    path, looks = tmp_path / "run.h5", []

    def look(index, reading):
        looks.append(reload(looks[-1]) if looks else thzcam.load(path))
        assert looks[-1].intensities[index] == reading.value

    with thzcam.Camera.open("sim") as camera:
        run = camera.acquire(path, 20, until_uncertainty=0.1, judge=lambda _: 1, on_reading=look)
    assert np.shares_memory(looks[0].masks, looks[1].masks)
    assert np.array_equal(looks[-1].masks, run.masks)
    assert reload(looks[-1]).complete


def test_run_shows_as_a_picture_in_a_notebook(acquired):
    picture = np.array(Image.open(BytesIO(acquired._repr_png_())))
    assert not np.array_equal(picture, Image.open(BytesIO(acquired[:5]._repr_png_())))


def test_counts_that_differ_are_refused(optics):
    with pytest.raises(thzcam.InputError, match="3 masks but 2 readings"):
        thzcam.Run(np.ones((3, 28, 28)), [1, 2], optics)
