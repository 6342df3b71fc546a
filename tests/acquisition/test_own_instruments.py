"""A lab's own classes and functions, with no packaging."""

import sys

import numpy as np
import pytest

import thzcam
from thzcam_sim.presets import bench_text

MODULE = """
import thzcam

class Pyrometer(thzcam.Detector):
    def __init__(self, gain: float):
        self.gain = gain

    def read(self):
        return self.gain

class Unfinished(thzcam.Detector):
    pass
"""


@pytest.fixture
def bench_with(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (folder := tmp_path / "lab").mkdir()
    (folder / "MyLab.py").write_text(MODULE)

    def write(driver):
        table = f'[detector]\ndriver = "{driver}"\ngain = 2.5'
        (folder / "b.toml").write_text(bench_text().replace('[detector]\ndriver = "sim"', table))
        return folder / "b.toml"

    yield write
    sys.modules.pop("MyLab", None)


def test_class_beside_the_bench_file_is_imported_only_when_asked(bench_with, path, cli, stop_after):
    with thzcam.Camera.open(bench := bench_with("MyLab:Pyrometer")) as camera:
        camera.acquire(path, 5, **stop_after(2))
    del sys.modules["MyLab"]
    status, printed = cli("resume", path)
    assert (status, "--bench" in printed, "MyLab" in sys.modules) == (1, True, False)
    assert cli("resume", path, "--bench", bench)[0] == 0
    assert set(thzcam.load(path).intensities) == {2.5}


@pytest.mark.parametrize(
    ("driver", "advice"),
    [
        ("nolab:Pyrometer", "beside the bench file"),
        (":Pyrometer", "cannot be imported"),
        ("MyLab:Pyrometr", "no class 'Pyrometr'"),
        ("MyLab:Unfinished", "lacks the method read"),
        ("pathlib:Path", "no subclass of thzcam.Detector"),
    ],
)
def test_name_of_no_detector_gets_one_clear_message(bench_with, driver, advice):
    with pytest.raises(thzcam.InputError, match=advice):
        thzcam.Camera.open(bench_with(driver))


def test_function_replaces_one_device_of_a_bench(bench_with, path):
    shown = []

    class Parameter:
        full_name, unit = "lockin_X", "V"

        def __call__(self):
            return np.float32(shown[-1].sum())

    bench = bench_with("nolab:NeverImported")
    with thzcam.Camera.open(bench, modulator=shown.append, detector=Parameter()) as camera:
        run = camera.acquire(path, 5)
    assert np.array_equal(run.intensities, run.masks.sum((1, 2)))
    assert (run.info.units, run.info.settings["detector"]["identity"]) == ("V", "lockin_X")
    assert run.position_mm == 10


def test_any_failure_of_a_labs_function_says_how_to_go_on(path):
    answers = iter([1.0, 2.0])
    camera = thzcam.Camera.open("sim", detector=lambda: next(answers))
    with camera, pytest.raises(thzcam.AcquisitionError, match="2 readings are saved"):
        camera.acquire(path, 5)
