"""From the bench to a calibration in force."""

import json
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import structural_similarity

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.storage.calibration import load_calibration
from thzcam.workflows.calibrating import measure_target
from thzcam_sim.devices import virtual_bench_of
from thzcam_sim.presets import bench_text


def test_a_bench_is_calibrated_and_its_runs_record_that(cli):
    status, printed = cli("calibrate", "sim:realistic", "--matrices", "ddt.npz")
    assert status == 0
    assert "Finest bars resolved" in printed
    assert Path("calibration.pdf").read_bytes().startswith(b"%PDF")
    assert np.load("ddt.npz")["D_MS"].shape == (784, 784)
    calibration = load_calibration("calibration.h5")
    assert calibration.optics.standoff_mm == pytest.approx(11.2, abs=0.1)
    (measured,) = Path().glob("calibration-target-*.h5")
    (empty,) = Path().glob("*empty-beam.h5")
    assert calibration.run_uuids == [thzcam.load(run).info.uuid for run in (measured, empty)]

    named = bench_text("realistic").replace("[optics]", '[optics]\ncalibration = "calibration.h5"')
    Path("bench.toml").write_text(named)
    with thzcam.Camera.open("bench.toml") as camera:
        run, true = camera.acquire("sample.h5", 10), virtual_bench_of(camera).optics
    assert run.info.calibration_uuid == calibration.uuid
    assert run.optics == calibration.optics

    # Under new masks the empty beam is foreseen to within the noise, which is a part in 300.
    masks, clear = bernoulli((28, 28), 200, seed=9), np.ones((28, 28))
    assert np.std(run.optics.predict(masks, clear) / true.predict(masks, clear)) < 1 / 300


@pytest.mark.parametrize(
    ("variant", "at_least"), [("", 0.9), (":chopped-projector", 0.87), (":no-holder", 0.87)]
)
def test_the_documented_commands_give_the_right_image(cli, variant, at_least):
    bench = f"sim:realistic{variant}"
    assert cli("calibrate", bench, "-o", "calibration.h5")[0] == 0
    assert cli("acquire", bench, "-o", "run.h5", "--count", 400)[0] == 0
    assert cli("reconstruct", "run.h5", "--calibration", "calibration.h5", "-o", "a.npy")[0] == 0
    with thzcam.Camera.open(bench) as camera:
        truth = virtual_bench_of(camera).truth()
    assert structural_similarity(truth, np.load("a.npy").astype(float), data_range=1) >= at_least


def test_a_bench_may_name_the_calibration_that_is_yet_to_be_made(cli):
    named = bench_text().replace("[optics]", '[optics]\ncalibration = "calibration.h5"')
    Path("bench.toml").write_text(named)
    assert cli("target", "bench.toml")[0] == 0
    arguments = "--count", 100, "--standoff-mm", 8, "--standoff-mm", 12
    status, printed = cli("calibrate", "bench.toml", *arguments)
    assert status == 0
    assert "Stand-off of run 2" in printed
    with thzcam.Camera.open("bench.toml") as camera:
        assert camera.optics.standoff_mm == pytest.approx(10, abs=0.1)


def test_a_run_of_any_picture_is_calibrated(cli, lab):
    picture = np.zeros((200, 200), np.uint8)
    picture[30:170, 40:70] = picture[30:60, 70:160] = picture[110:150, 120:170] = 255
    Image.fromarray(picture).save("mine.png")
    with lab.camera() as camera:
        measure_target(camera, "run.h5", count=200, target="mine.png")
    assert cli("calibrate", "run.h5", "--target", "mine.png", "--figure", "fit.svg")[0] == 0
    assert load_calibration("calibration.h5").optics.standoff_mm == pytest.approx(6, abs=0.1)


def test_run_files_name_their_empty_beam_and_scripts_get_json(cli, rough, rough_fit):
    status, printed = cli("calibrate", rough[0].path, "--empty", rough[1].path, "--json")
    record, _ = json.JSONDecoder().raw_decode(printed)
    assert status == 0
    assert record["optics"]["standoff_mm"] == pytest.approx(rough_fit.optics.standoff_mm)
    assert record["run_uuids"] == rough_fit.run_uuids
    assert record["warning_kinds"] == []
    assert record["written"] == ["calibration.h5", "calibration.pdf"]


@pytest.mark.parametrize(
    ("typed", "options", "samples"),
    [
        ("\n\n", [], ["calibration target", "empty beam"]),
        ("n\n\n", [], ["calibration target"]),
        ("\nn\n", [], ["empty beam"]),
        ("", ["--no-empty"], ["calibration target"]),
        (None, [], ["calibration target"]),
    ],
    ids=["both", "declined", "given up", "told not to ask", "unattended"],
)
def test_a_real_bench_asks_only_at_a_terminal(cli, monkeypatch, fit, typed, options, samples):
    monkeypatch.setattr("thzcam_sim.devices.virtual_bench_of", lambda camera: None)
    monkeypatch.setattr("thzcam_calibration.calibrate", lambda *runs, **options: fit)
    monkeypatch.setattr("thzcam_calibration.Fit.save_figure", lambda *arguments: None)
    monkeypatch.setattr(sys, "stdin", StringIO(typed))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: typed is not None)
    status, _ = cli("calibrate", "sim", "--count", 60, *options)
    assert (status == 0) == ("calibration target" in samples)
    assert [thzcam.load(path).info.sample for path in sorted(Path().glob("*-*.h5"))] == samples


def test_a_failed_fit_leaves_the_last_calibration_and_its_figure_alone(cli, lab, fit):
    fit.save("calibration.h5")
    Path("calibration.pdf").write_text("the last figure")
    status, printed = cli("calibrate", lab.run(scene="blocked").path, "--overwrite")
    assert status == 1
    assert "not determined" in printed
    assert Path("calibration-failed.pdf").exists()
    assert Path("calibration.pdf").read_text() == "the last figure"
    assert load_calibration("calibration.h5").uuid == fit.uuid


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "nowhere/calibration.h5"], "no folder"),
        (["-o", "calibration.pdf"], "HDF5"),
        (["--figure", "fit.docx"], "format for the figure"),
        (["--matrices", "ddt.txt"], "format for the matrices"),
        (["--target", "missing.png"], "missing.png"),
        (["--count", "10"], "equal to 60"),
        (["--standoff-mm", "10", "--standoff-mm", "500"], "limits"),
        (["--empty", "missing.h5"], "missing.h5"),
        (["--empty", "missing.h5", "--no-empty"], "not both"),
        (["--guess-mm", "12"], "is for runs"),
    ],
    ids=str,
)
def test_a_mistake_is_refused_before_anything_is_measured(cli, arguments, message):
    status, printed = cli("calibrate", "sim", *arguments)
    assert status == 1
    assert message in printed
    assert not list(Path().iterdir())


def test_the_simulated_sample_is_put_back(lab):
    with lab.camera() as camera:
        virtual = virtual_bench_of(camera)
        virtual.place("star")
        before, seen = virtual.truth(), []
        measure_target(
            camera, lab.path(), count=60, on_reading=lambda *_: seen.append(virtual.scene)
        )
        assert set(seen) == {"target"}
        assert np.array_equal(virtual.truth(), before)
