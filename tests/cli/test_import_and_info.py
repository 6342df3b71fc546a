import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.storage.calibration import Calibration

BENCH = """[optics]
shape = [4, 6]
pixel_mm = 0.5
wavelength_mm = 0.856
standoff_mm = 10.0
detector_mm = 175.0
"""
IMPORT = ["import", "y.csv", "--masks", "m.npy", "--bench", "bench.toml", "-o", "run.h5"]


@pytest.fixture
def scan(cli):
    Path("bench.toml").write_text(BENCH, "utf-16", newline="\r\n")
    Path("y.csv").write_text("Mask;X (V);Y (V)\n1;0,5;0,1\n2;;\n3;0,25;0,05\n")
    np.save("m.npy", bernoulli((4, 6), 3))


def test_import_says_what_it_read_and_info_finds_it_again(cli, scan):
    status, printed = cli(*IMPORT, "--sample", "Wedge \x1b[2J")
    assert status == 0
    assert "column 2 ('X (V)') as X and column 3 ('Y (V)') as Y" in printed
    assert "1 are missing" in printed
    np.testing.assert_array_equal(thzcam.load("run.h5").quadratures, [0.1, np.nan, 0.05])
    status, printed = cli("info", "run.h5")
    assert status == 0
    for fact in ("Wedge", "3 of 3 taken", "1 nan", "0.25 to 0.5 V", "4 x 6 pixels", "y.csv"):
        assert fact in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize("name", ["y.csv", "m.npy", "bench.toml"])
def test_a_missing_input_is_named_and_nothing_is_written(cli, scan, name):
    Path(name).unlink()
    status, printed = cli(*IMPORT)
    assert (status, printed.count("\n"), Path("run.h5").exists()) == (1, 1, False)
    assert name in printed


def test_import_keeps_an_existing_file(cli, scan):
    Path("run.h5").write_text("mine")
    assert cli(*IMPORT)[0] == 1
    assert Path("run.h5").read_text() == "mine"


def test_info_describes_every_kind_of_file_and_goes_on_past_a_bad_one(cli, optics):
    with thzcam.Camera.open("sim") as camera:
        camera.acquire("run.h5", 20, stop=lambda: True)
    Calibration(optics=optics, errors={"standoff_mm": 0.02}, warnings=["Poor fit."]).save("fit.h5")
    thzcam.Result(image=np.ones((28, 28)), optics=optics, warnings=["Doubt."]).save("image.h5")
    Path("bad.h5").write_text("?")
    status, printed = cli("info", "bad.h5", "run.h5", "fit.h5", "image.h5")
    assert status == 1
    for fact in ("bad.h5 is not", "0 of 24 taken", "resume", "= 0.02", "Poor fit.", "Doubt."):
        assert fact in printed


@pytest.mark.parametrize("arguments", [["--help"], ["info", "run.h5"], [*IMPORT[:-1], "new.h5"]])
def test_quick_commands_load_no_heavy_library(cli, scan, arguments):
    cli(*IMPORT)
    command = [sys.executable, "-X", "importtime", "-m", "thzcam", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "scipy", "matplotlib", "numba", "PySide6"}


def test_a_trace_is_imported_with_masks_by_recipe(cli, scan):
    Path("y.csv").write_text("Power (dBm)\n" + "0\n-3\n" * 3 + "0\n-9\n" * 3)
    options = ["--masks", "raster", "--count", 3, "--samples-per-mask", 2, "--pairs", "blocks"]
    status, printed = cli(*IMPORT, *options)
    assert status == 0
    assert "6 readings in dBm" in printed
    run = thzcam.load("run.h5")
    assert run.intensities.tolist() == [-3, -3, -3, -9, -9, -9]
    assert run.masks.sum((1, 2)).tolist() == [1, 1, 1, 23, 23, 23]


def test_the_place_of_the_mask_in_a_frame_can_be_given(cli, scan):
    np.save("m.npy", np.pad(np.load("m.npy"), [(0, 0), (0, 9), (5, 9)], "symmetric"))
    assert cli(*IMPORT, "--crop", 0, 5, 4, 6)[0] == 0
    np.testing.assert_array_equal(thzcam.load("run.h5").masks, bernoulli((4, 6), 3))
