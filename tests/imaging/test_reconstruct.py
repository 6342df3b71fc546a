import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import minimum_filter

import thzcam
from thzcam.control import Control
from thzcam.imaging.pipeline import run_pipeline
from thzcam.imaging.request import Request
from thzcam.optics.masks import hadamard
from thzcam.storage.calibration import Calibration


@pytest.mark.parametrize(("method", "least"), [("deepinit-pnp", 0.97), ("tv", 0.93)])
def test_a_clean_run_gives_the_scene_with_no_corrections_and_no_warnings(
    measure, ssim, method, least
):
    run, truth = measure(count=250)
    result = thzcam.reconstruct(run, method)
    assert ssim(result, truth) > least
    assert (result.corrections, result.warnings, result.phase) == ([], [], None)
    assert (result.uncertainty is None) == (method == "tv")


@pytest.mark.parametrize(
    "bench",
    [
        {"shape": (21, 40)},
        {"standoff_mm": 0},
        {"propagation": "fresnel", "standoff_mm": 20},
        {"detection": "bucket", "standoff_mm": 0, "leak": 0.3, "snr": 1000},
        {"gain": None, "truth": {"gain": 1e-13}},
        {"gain": -2e5, "offset": 3e6, "leak": 0.2, "beam_waist_mm": 12, "beam_tilt_deg": (1, 0)},
        {"chopped": "projector", "leak": 0.2},
        {"holder": "none", "leak": 0.2, "beam_waist_mm": 12},
        {"phase_deg": 90.0},
        {"masks": "smooth", "count": 100},
        {"masks": "hadamard"},
        {"masks": "raster", "count": 784, "detection": "bucket", "standoff_mm": 0, "snr": 1e5},
    ],
    ids=str,
)
def test_other_benches_and_masks_give_the_scene_the_right_way_up(measure, ssim, bench):
    run, truth = measure("letter-f", **bench)
    result = thzcam.reconstruct(run)
    assert ssim(result, truth) > 0.93
    assert result.warnings == []
    assert result.relative == (run.optics.gain is None)


def test_ordered_differential_readings_are_not_taken_for_faults(measure, ssim, optics):
    truth = measure("phantom", count=1, shape=(32, 32))[1]
    bucket = replace(optics, shape=(32, 32), standoff_mm=0, detection="bucket", gain=None)
    masks = 2 * hadamard((32, 32), 400) - 1
    readings = bucket.predict(masks, truth) + np.random.default_rng(0).normal(0, 0.5, 400)
    result = thzcam.reconstruct(thzcam.Run(masks, 40 * readings, bucket))
    assert np.corrcoef(result.image.ravel(), truth.ravel())[0, 1] > 0.97
    assert (result.corrections, result.warnings) == ([], [])


def test_a_dark_sample_keeps_its_true_level(measure):
    truth = measure("letter-f", count=1)[1]
    result = thzcam.reconstruct(measure(0.05 * truth)[0])
    assert np.std(result.image - 0.05 * truth) < 0.003


def test_the_same_seed_gives_the_same_image(measure):
    run, _ = measure(count=100)
    first, again, other = (thzcam.reconstruct(run, seed=seed).image for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("count", "snr"), [(90, 300), (400, 40)])
def test_the_error_bars_hold(measure, count, snr):
    run, truth = measure("phantom", count, snr=snr)
    result = thzcam.reconstruct(run)
    errors = abs(result.image - truth)
    assert np.mean(errors <= 2 * result.uncertainty + 0.02) > 0.9
    assert 0.6 < result.rms_uncertainty / np.sqrt(np.mean(errors**2)) < 1.7


def test_missing_and_flagged_readings_are_left_out_and_counted(measure, ssim):
    run, truth = measure()
    readings, status = run.intensities.copy(), run.status.copy()
    readings[[7, 9]], readings[300:], status[300:] = (np.nan, np.inf), np.nan, 0
    readings[20], status[20] = 1e30, thzcam.Flag.TAKEN | thzcam.Flag.OVERLOAD
    result = thzcam.reconstruct(thzcam.Run(run.masks, readings, run.optics, status=status))
    assert ssim(result, truth) > 0.97
    assert result.readings_used == 297
    assert "Left out 3 of 300" in result.corrections[0]


def test_a_calibration_replaces_the_optics_and_passes_on_its_warnings(measure, ssim, optics):
    truth_of_bench = {"standoff_mm": 12.0, "beam_tilt_deg": (2.0, 0.0)}
    run, truth = measure(truth=truth_of_bench)
    calibration = Calibration(optics=replace(optics, **truth_of_bench), warnings=["An echo."])
    result = thzcam.reconstruct(run, calibration=calibration)
    assert ssim(result, truth) > 0.97
    assert result.warnings == ["The calibration warned: An echo."]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 3)])
@pytest.mark.parametrize("count", [1, 60])
def test_the_smallest_runs_give_finite_images(measure, shape, count):
    result = thzcam.reconstruct(measure("empty", count, shape=shape)[0])
    assert result.image.shape == shape
    assert np.isfinite([result.image, result.uncertainty]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "deepinit_pnp"}, "Did you mean 'deepinit-pnp'"),
        ({"prior": "mnist"}, "use general"),
        ({"prior": "missing.safetensors"}, "no prior file"),
        ({"method": "tv", "prior": "general"}, "uses no prior"),
        ({"method": "rk", "scene": "complex"}, "only real scenes"),
        ({"refractive_index": 1.0}, "greater than 1"),
        ({"seed": -1}, "seed"),
        ({"method": ["tv"]}, "method"),
        ({"calibration": 3}, "calibration"),
        ({"prior": 3}, "prior"),
        ({"refractive_index": "glass"}, "refractive_index"),
        ({"on_progress": 3}, "on_progress"),
        ({"stop": True}, "stop takes"),
        ({"standoff_mm": -2}, "standoff_mm"),
    ],
)
def test_wrong_options_are_refused_with_the_remedy(measure, options, message):
    with pytest.raises(thzcam.Error, match=message):
        thzcam.reconstruct(measure(count=10)[0], **options)


def test_asking_for_a_missing_gpu_is_refused(measure, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(thzcam.Error, match="no CUDA GPU"):
        thzcam.reconstruct(measure(count=10)[0], device="cuda")


def test_what_is_no_run_of_one_scene_is_refused(measure):
    run, _ = measure(count=10)
    with pytest.raises(thzcam.Error, match="needs a run"):
        thzcam.reconstruct(run.masks)
    with pytest.raises(thzcam.Error, match="no usable readings"):
        thzcam.reconstruct(thzcam.Run(run.masks, run.intensities * np.nan, run.optics))
    with pytest.raises(thzcam.Error, match="must agree in shape"):
        thzcam.reconstruct([run, measure(count=10, shape=(8, 8))[0]])


def test_tv_loads_no_network(measure):
    script = (
        "import sys, thzcam as t; t.reconstruct(t.load(sys.argv[1]), 'tv'); print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, measure(count=50)[0].path], text=True
    )
    assert "numba" in loaded.split()
    assert "torch" not in loaded.split()


def test_more_chains_go_to_an_image_in_doubt_and_leave_a_sure_one_alone(measure):
    def chains(count):
        stages = run_pipeline([measure("star", count)[0]], Request(correct=False), Control())
        return len(stages.estimate.sampler.draws)

    assert chains(30) > chains(500) == 2


@pytest.mark.parametrize("units", ["dBm", "dBV"])
def test_decibels_give_the_image_of_the_linear_readings(measure, units):
    run = measure(count=200, gain=None)[0]
    run = run[run.roles == thzcam.Role.CODING]
    decibels = (20 if units == "dBV" else 10) * np.log10(run.intensities) - 70
    logged = thzcam.Run(run.masks, decibels, run.optics, info=replace(run.info, units=units))
    linear = thzcam.Run(run.masks, run.intensities, run.optics)
    images = [thzcam.reconstruct(each, "tv").image for each in (logged, linear)]
    np.testing.assert_allclose(*images, atol=0.01)


@pytest.mark.parametrize("detection", ["coherent", "bucket"])
def test_grey_masks_give_the_scene(measure, ssim, optics, detection):
    truth, bench = measure(count=1)[1], replace(optics, detection=detection, standoff_mm=0)
    masks = np.random.default_rng(0).random((400, 28, 28))
    readings = (masks * truth).sum(axis=(1, 2))
    if detection == "coherent":
        readings = bench.predict(masks, truth)
    result = thzcam.reconstruct(thzcam.Run(masks, readings, bench))
    assert ssim(result, truth) > 0.97
    assert result.warnings == []


def test_tv_draws_no_chequerboard_on_a_noisy_smooth_scene(measure):
    image = thzcam.reconstruct(measure("empty", 3000, snr=10, gain=None)[0], "tv").image
    twist = np.diff(np.diff(image, axis=0)) / 4 * (-1) ** np.add(*np.indices((27, 27)))
    assert max(minimum_filter(sign * twist, 3).max() for sign in (1, -1)) < 0.005
