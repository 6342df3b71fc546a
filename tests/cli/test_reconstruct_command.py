import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.results.result_file import load_result
from thzcam.storage.run import RunInfo
from thzcam.storage.run_file import save_run
from thzcam.workflows.batch import plan_tasks, run_batch, run_task

QUICK = ["--method", "tv", "--no-correct"]
OPTICS = thzcam.Optics((12, 12), 0.5, 0.856, 3.0, 175.0, gain=1.0)
SCENE = np.pad(np.ones((4, 6)), [(2, 6), (5, 1)])


@pytest.fixture
def runs(cli):
    """Two runs of one scene, in the folder `runs`."""
    Path("runs").mkdir()
    for seed, name in enumerate("ab"):
        masks = bernoulli(OPTICS.shape, 100, seed)
        save_run(thzcam.Run(masks, OPTICS.predict(masks, SCENE), OPTICS), f"runs/{name}.h5")


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_the_command_gives_what_the_function_gives_in_each_output(cli, runs):
    assert cli("reconstruct", "runs/a.h5", "-o", "a.npy", "-o", "a.h5", *QUICK)[0] == 0
    expected = thzcam.reconstruct(thzcam.load("runs/a.h5"), "tv", correct=False).image
    np.testing.assert_array_equal(np.load("a.npy"), expected)
    np.testing.assert_array_equal(load_result("a.h5").image, expected)
    assert abs(expected - SCENE).mean() < 0.05


def test_corrections_and_warnings_are_printed(cli, runs):
    run = thzcam.load("runs/a.h5")
    noise = np.append(np.nan, np.random.default_rng(0).random(99)) * run.intensities.max()
    save_run(thzcam.Run(run.masks, noise, OPTICS), "noise.h5")
    _, printed = cli("reconstruct", "noise.h5", "-o", "noise-image.h5")
    result = load_result("noise-image.h5")
    assert result.warnings
    assert all(sentence in printed for sentence in result.warnings + result.corrections)


def test_several_runs_for_one_file_are_solved_together_from_their_first_masks(cli, runs):
    status, printed = cli("reconstruct", "runs", "-o", "both.h5", "--count", 40, *QUICK)
    result = load_result("both.h5")
    assert (status, result.readings_used, len(result.run_uuids)) == (0, 80, 2)
    assert "together" in printed


@pytest.mark.parametrize(
    "open_by", [["--reference", "empty.h5"], ["--open-area", -1.5, 0, -0.5, 2]]
)
def test_a_reference_undoes_a_weaker_source_in_a_batch(cli, open_by):
    masks, part = bernoulli(OPTICS.shape, 200), np.where(SCENE > 0, 1, 0.5)
    for name, scene in (("a", part), ("b", part), ("empty", np.ones(OPTICS.shape))):
        save_run(thzcam.Run(masks, 0.64 * OPTICS.predict(masks, scene), OPTICS), f"{name}.h5")
    batch = ["reconstruct", "a.h5", "b.h5", "--format", "npy", "--jobs", 1, "--method", "tv"]
    assert cli(*batch, *open_by)[0] == 0
    assert np.load("b.npy")[8:].mean() == pytest.approx(0.5, abs=0.02)


def test_the_frames_of_a_recording_are_not_blended_unasked(cli, runs):
    run = thzcam.load("runs/a.h5")
    for index in range(2):
        info = RunInfo(series="leaf", series_index=index)
        save_run(thzcam.Run(run.masks, run.intensities, OPTICS, info=info), f"{index}.h5")
    both = ["reconstruct", "0.h5", "1.h5", "-o", "a.tiff", *QUICK]
    status, printed = cli(*both)
    assert (status, "thzcam film" in printed, cli(*both, "--joint")[0]) == (1, True, 0)


def test_a_bad_file_does_not_stop_a_batch(cli, runs):
    Path("runs/a0.h5").write_bytes(Path("runs/a.h5").read_bytes()[:3000])
    whole = Path("runs/a.h5").read_bytes()
    Path("runs/a1.h5").write_bytes(whole[:512] + bytes(512) + whole[1024:])
    batch = ["reconstruct", "runs", "-o", "out/new", "--format", "csv", "--jobs", 1, *QUICK]
    status, printed = cli(*batch)
    assert (status, names_in("out/new")) == (1, ["a.csv", "b.csv"])
    assert "2 of 4 images" in printed
    assert "Failed: runs/a0.h5, runs/a1.h5" in printed.replace("\\", "/")


def test_an_interrupted_batch_makes_what_is_lacking_and_keeps_the_rest(cli, runs):
    formats = ["--format", "npy", "--format", "tiff"]
    batch = ["reconstruct", "runs", "-o", "out", *formats, "--jobs", 1, "--no-correct"]
    cli(*batch)
    whole = {path: path.read_bytes() for path in Path("out").iterdir()}
    for name in ("a.tiff", "a.npy", "b.uncertainty.npy"):
        Path("out", name).unlink()
    status, printed = cli(*batch, "--json")
    assert (status, {path: path.read_bytes() for path in whole}) == (0, whole)
    written = [Path(file).name for each in json.loads(printed) for file in each["written"]]
    assert written == ["a.npy", "a.tiff", "b.uncertainty.npy"]
    assert "2 existed already" in cli(*batch)[1]
    for outcome in run_batch(plan_tasks(["runs"], ["out"], formats=["npy"])):
        assert ("exist already" in outcome.error, outcome.failed) == (True, False)

    Path("out/a.npy").unlink()
    status, printed = cli(*batch, "--count", 20)
    assert (status, Path("out/a.npy").exists()) == (1, False)
    assert "a.uncertainty.npy is of another reconstruction" in printed


def test_a_stop_ends_a_task_with_nothing_written_and_a_batch_with_no_error(runs):
    tasks, stop = plan_tasks(["runs"], ["out"], correct=False), thzcam.Control()
    with pytest.raises(thzcam.StoppedError):
        run_task(tasks[0], lambda done, total: stop.stop(), stop=stop)
    assert (list(run_batch(tasks, stop=stop)), names_in("out")) == ([], [])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: plan_tasks(None),
        lambda: plan_tasks("runs"),
        lambda: plan_tasks(["runs"], [3]),
        lambda: plan_tasks(["runs"], formats=[None]),
        lambda: plan_tasks(["runs"], calibration=3),
        lambda: plan_tasks(["runs"], prior=3),
        lambda: run_task("runs/a.h5"),
        lambda: list(run_batch(None)),
        lambda: list(run_batch(["runs/a.h5"])),
        lambda: run_batch([], jobs="two"),
        lambda: run_batch([], stop=3),
    ],
)
def test_a_wrong_type_is_an_input_error(runs, mistake):
    with pytest.raises(thzcam.InputError):
        mistake()


def test_results_beside_their_runs_are_not_taken_for_runs(cli, runs):
    batch = ["reconstruct", "runs", "--format", "h5", "--jobs", 1, *QUICK]
    assert [cli(*batch, *more)[0] for more in ([], [], ["--overwrite"])] == [0, 0, 0]
    assert names_in("runs") == ["a.h5", "a.result.h5", "b.h5", "b.result.h5"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["runs/a.h5", "-o", "a.npy", "-o", "runs/a.h5", "--overwrite"], "never overwritten"),
        (["runs/a.h5", "-o", "a.npy", "-o", "a.jpg"], "Cannot tell the format"),
        (["runs/a.h5", "-o", "nowhere/a.png"], "no folder"),
        (["runs/a.h5", "-o", "a.png", "--count", "0"], "count cannot be 0"),
        (["runs/a.h5", "copy/a.h5", "-o", "out"], "2 images would be written"),
        (["runs", "-o", "out", "--format", "jpg"], "Unknown format"),
        (["runs", "-o", "out", "--method", "tvv"], "Did you mean 'tv'"),
        (["runs", "-o", "out", "--reference", "empty.h5"], "empty.h5"),
        (["missing.h5", "-o", "a.png"], "missing.h5"),
        (["."], "holds no run files"),
    ],
)
def test_a_mistake_is_one_message_and_nothing_is_written(cli, runs, arguments, message):
    shutil.copytree("runs", "copy")
    status, printed = cli("reconstruct", *arguments)
    assert (status, printed.count("\n"), names_in(".")) == (1, 1, ["copy", "runs"])
    assert message in printed


def test_the_demo_writes_a_run_and_a_picture_and_replaces_nothing(cli):
    Path("demo.png").write_text("mine")
    status, printed = cli("demo")
    assert (status, Path("demo.png").read_text()) == (0, "mine")
    assert "Warning" not in printed
    assert thzcam.load("demo-2.h5").complete
    assert Image.open("demo-2.png").width > 500


def test_a_trained_prior_is_used_by_reconstruct(cli, runs):
    Image.fromarray(SCENE.astype(bool)).save("runs/part.png")
    assert cli("train", "denoiser", "--pictures", "runs", "--steps", 2, "-o", "own.st")[0] == 0
    assert (
        cli("reconstruct", "runs/a.h5", "--prior", "own.st", "--no-correct", "-o", "a.h5")[0] == 0
    )
    result = load_result("a.h5")
    assert "own.st" in result.settings["prior"]
    assert abs(result.image - SCENE).mean() < 0.05
