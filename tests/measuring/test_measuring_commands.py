import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import thzcam
from thzcam.notes import Note

STORED = Path(__file__).parents[1] / "stored/691447a"


@pytest.fixture(autouse=True)
def files(cli, imaged, plate):
    imaged(plate, warnings=[Note("Few masks.", "few-masks")]).save("good.h5")
    imaged(lambda y, x: plate(y, x) * (np.hypot(y - 3, x + 3) > 0.6)).save("chipped.h5")


def test_measure_gives_what_the_functions_give(cli):
    asked = ["--circle", "3,-3,2", "--hole", "-2,-2", "--edges", "-4.7,-8,-4.7,8"]
    status, printed = cli("measure", "good.h5", *asked, "--pitch", "-2,-2,2,3", "--json")
    circle, hole, edges, pitch = json.loads(printed)
    expected = thzcam.load_result("good.h5").measure(thzcam.Circle((3, -3), 2))
    assert (status, circle["mean"], circle["error"]) == (0, expected.mean, expected.error)
    lengths_mm = hole["diameter_mm"], edges["length_mm"], pitch["length_mm"]
    assert lengths_mm == pytest.approx((4, 12, 41**0.5), abs=0.03)
    assert hole["warning_kinds"] == ["few-masks"]


def test_measure_prints_the_warnings_and_writes_a_report_and_a_profile(cli):
    asked = ["--box", "2,-4,4,-2", "--polygon", "2,-4,4,-4,4,-2", "--profile", "0,-5,0,5"]
    status, printed = cli("measure", "good.h5", *asked, "--profile-to", "a.csv", "-o", "a.png")
    assert (status, printed.count("mean 0.500"), printed.count("Few masks.")) == (0, 2, 1)
    assert Image.open("a.png").width > 500
    assert Path("a.csv").read_text() in cli("measure", "good.h5", *asked)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say what to measure"),
        (["--hole", "1,5,2,0"], "takes 2 numbers"),
        (["--polygon", "1,2,3,4,5,6,7"], "three or more pairs"),
        (["--circle", "a,b,c"], "takes 3 numbers"),
        (["--hole", "-2,-2", "-o", "a.npy"], ".png"),
        (["--hole", "-2,-2", "--of", "phase"], "has no phase"),
    ],
)
def test_a_mistake_is_one_message(cli, arguments, message):
    status, printed = cli("measure", "good.h5", *arguments)
    assert (status, printed.count("\n")) == (1, 1)
    assert message in printed


def test_the_verdict_is_the_exit_status(cli):
    statuses = [cli("compare", "good.h5", name)[0] for name in ("good.h5", "chipped.h5", "no.h5")]
    assert statuses == [0, 1, 2]
    found = json.loads(cli("compare", "good.h5", "chipped.h5", "--json", "-o", "a.svg")[1])
    assert found["spots"][0]["centre_mm"] == pytest.approx([3, -3], abs=0.25)
    assert (found["warning_kinds"], Path("a.svg").is_file()) == (["few-masks"], True)


def test_export_draws_a_figure_of_the_asked_size(cli):
    style = ["--panel", "image", "--limits", 0, 0.8, "--width-mm", 127, "--dpi", 100, "--no-notes"]
    assert cli("export", "good.h5", "-o", "a.png", "-o", "a.mat", *style)[0] == 0
    assert (Image.open("a.png").width, Path("a.mat").is_file()) == (500, True)


def test_info_gives_strict_json_for_each_kind_of_file(cli):
    files = [STORED / f"{name}.h5" for name in ("stopped", "calibration", "complex-result")]
    status, printed = cli("info", *files, "--json")
    run, calibration, result = json.loads(printed, parse_constant=pytest.fail)
    assert (status, run["kind"], run["taken"]) == (0, "run", thzcam.load(files[0]).taken.sum())
    assert calibration["optics"]["standoff_mm"] == pytest.approx(4.26535711)
    assert "thickness_mm" in result["maps"]


def test_info_describes_a_series(cli):
    still, frames = np.zeros(2), [thzcam.load_result("good.h5")] * 2
    motion = {"shifts_mm": np.zeros((2, 2)), "turns_deg": still, "source_levels": still + 1}
    thzcam.Series(frames=frames, times_s=np.array([0.0, 9.0]), **motion).save("film.h5")
    status, printed = cli("info", "film.h5")
    assert (status, "2 frames of 32 x 32" in printed, "Few masks." in printed) == (0, True, True)


def test_the_version_is_printed(cli):
    assert cli("--version") == (0, f"thzcam {version('thzcam')}\n")
