import csv

import numpy as np
import pytest
from PIL import Image

import thzcam
from thzcam.studies import diffraction, image_trial
from thzcam.studies.running import STUDIES, run_study
from thzcam.studies.spectral_noise import ThresholdTrial
from thzcam.studies.study import distinct, where


def table(path):
    def parsed(text):
        try:
            return float(text)
        except ValueError:
            return text

    with path.open(newline="") as file:
        return [{name: parsed(text) for name, text in row.items()} for row in csv.DictReader(file)]


@pytest.fixture
def quick(tmp_path):
    """Gives the rows of a quick study, whose figures must show something."""

    def run(name, **options):
        rows, *figures = run_study(name, tmp_path, quick=True, jobs=1, **options)
        assert all(np.asarray(Image.open(figure).convert("L")).std() > 10 for figure in figures)
        return table(rows)

    return run


def test_a_learned_start_beats_the_classical_methods_from_few_readings(quick):
    rows = where(quick("gaussian"), sampling_rate=0.5)
    ssim = {row["method"]: row["ssim"] for row in rows}
    assert max(ssim["wf"], ssim["twf"], ssim["rk"]) < 0.3 < 0.8 < ssim["drgd"] < ssim["deepinit"]
    assert "deepinit-pnp" in ssim


def test_digits_come_from_the_named_file(quick, tmp_path):
    ones = np.zeros((5, 28, 28), np.uint8)
    ones[:, 4:24, 13:16] = 255
    np.savez(tmp_path / "digits.npz", x_test=ones)
    rows = quick("starts", mnist=tmp_path / "digits.npz")
    assert distinct(rows, "dataset") == ["mnist", "shepp-logan"]
    assert where(rows, dataset="mnist", method="drgd", sampling_rate=2)[0]["cos2"] > 0.9


def test_a_long_standoff_blurs_the_image(quick, monkeypatch):
    monkeypatch.setattr(diffraction, "METHODS", ("twf", "deepinit"))
    rows = where(quick("standoff"), method="deepinit", sampling_rate=2)
    near, middle, far = (row["psnr_db"] for row in rows)
    assert near > middle > far


def test_the_default_method_works_under_diffraction():
    truth = np.zeros((28, 28))
    truth[6:20, 9:15] = 1
    [row] = image_trial.ImageTrial(10.0, 0.25, 0, "mnist", "deepinit-pnp", truth.tolist()).run()
    assert row["ssim"] > 0.85


def test_a_mask_loses_modes_on_its_way(quick):
    rows = quick("masks")
    assert (rows[0]["correlation"], rows[0]["surviving_modes"]) == pytest.approx((1, 784))
    assert rows[1]["surviving_modes"] > rows[2]["surviving_modes"] > rows[3]["surviving_modes"]


def test_only_a_prior_beats_the_optimal_preprocessing_in_the_example(quick):
    *_, second, first = sorted(quick("spectral-example"), key=lambda row: row["cos2"])
    assert (first["method"], second["method"]) == ("deepinit-pnp", "optimal")


def test_each_threshold_touches_the_optimum_where_its_postulate_is_true(quick):
    for row in quick("thresholds"):
        is_best = row["threshold"] == pytest.approx(row["optimal_threshold"])
        assert is_best == (row["true_variance"] == row["postulated_variance"])


def test_trials_follow_the_theory_and_are_the_same_wherever_they_run(tmp_path, scheduler):
    places = {"here": {"jobs": 1}, "cores": {"jobs": 2}, "cluster": {"scheduler": scheduler}}
    here, cores, cluster = (
        table(run_study("similarity", tmp_path / name, quick=True, **place)[0])
        for name, place in places.items()
    )
    assert here == cores == cluster
    good = [row for row in here if row["predicted_cos2"] > 0.6]
    assert np.mean([abs(row["cos2"] - row["predicted_cos2"]) for row in good]) < 0.03


def test_an_interrupted_study_continues_where_it_stopped(tmp_path, monkeypatch):
    def interrupt(done, total):
        if done == 4:
            raise KeyboardInterrupt

    whole, _ = run_study("thresholds", tmp_path / "whole", quick=True, jobs=1)
    with pytest.raises(KeyboardInterrupt):
        run_study("thresholds", tmp_path, quick=True, jobs=1, on_progress=interrupt)
    next((tmp_path / "thresholds-quick-unfinished").iterdir()).write_text('[{"torn')

    ran, run = [], ThresholdTrial.run
    monkeypatch.setattr(ThresholdTrial, "run", lambda trial: ran.append(trial) or run(trial))
    continued, _ = run_study("thresholds", tmp_path, quick=True, jobs=1)
    assert len(ran) == len(distinct(table(whole), "true_variance")) - 3
    assert continued.read_bytes() == whole.read_bytes()
    assert not (tmp_path / "thresholds-quick-unfinished").exists()


def test_a_stopped_study_keeps_its_trials_and_writes_no_table(tmp_path):
    stop = thzcam.Control()
    with pytest.raises(thzcam.StoppedError):
        run_study("masks", tmp_path, jobs=1, on_progress=lambda n, _: n and stop.stop(), stop=stop)
    assert [path.suffix for path in tmp_path.rglob("*.*")] == [".json"]
    assert stop.progress == (1, 4)


def test_a_wrong_type_is_an_input_error():
    with pytest.raises(thzcam.InputError, match="folder cannot be None"):
        run_study("masks", None)


def test_the_command_keeps_earlier_results_unless_told_to_replace_them(cli, tmp_path):
    command = "study", "thresholds", "--quick", "--jobs", 1, "-o", "out"
    assert cli(*command)[0] == 0
    edited = tmp_path / "out" / "thresholds-quick.csv"
    edited.write_text("mine")
    status, printed = cli(*command)
    assert (status, edited.read_text()) == (1, "mine")
    assert "exists already" in printed
    assert cli(*command, "--overwrite")[0] == 0
    assert table(edited)


def test_the_help_lists_every_study(cli):
    _, printed = cli("study", "--help")
    assert all(f" {name}  " in printed for name in STUDIES)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["treshold"], "Did you mean 'thresholds'"),
        (["starts", "--mnist", "absent.npz"], "absent.npz"),
        (["starts", "--mnist", "few.npz"], "needs 5 test digits"),
        (["masks", "-o", "few.npz"], "Cannot create the folder"),
    ],
)
def test_the_command_refuses_bad_input_before_it_writes(cli, tmp_path, arguments, message):
    np.savez(tmp_path / "few.npz", x_test=np.ones((2, 28, 28), np.uint8))
    status, printed = cli("study", *arguments)
    assert status == 1
    assert message in printed
    assert [path.name for path in tmp_path.iterdir()] == ["few.npz"]
