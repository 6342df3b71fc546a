from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from skimage.restoration import denoise_tv_chambolle

import thzcam
from thzcam.retrieval import tv_denoising
from thzcam.retrieval.priors import files
from thzcam.retrieval.priors.denoiser import Denoiser
from thzcam.retrieval.priors.inference import LearnedPrior
from thzcam.retrieval.training.scenes import generated_scenes


@pytest.fixture(scope="module")
def scenes():
    return np.stack(list(islice(generated_scenes(np.random.default_rng(5)), 60)))


def test_training_scenes_are_varied_transmissions(scenes):
    assert scenes.min() >= 0
    assert scenes.max() <= 1
    assert np.ptp(scenes.mean(axis=(1, 2))) > 0.6


@pytest.mark.parametrize("shape", [(28, 28), (13, 22)])
def test_the_shipped_prior_removes_most_noise_on_any_grid(scenes, shape):
    clean = scenes[:, : shape[0], : shape[1]]
    noisy = clean + 0.2 * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    assert np.std(LearnedPrior(None, "cpu", 1)(noisy, 0.2) - clean) < 0.07


def test_the_prior_as_it_is_run_agrees_with_the_network_in_single_precision(scenes):
    noisy = scenes + 0.04 * np.random.default_rng(0).standard_normal(scenes.shape, np.float32)
    exact = files.load_network("general", Denoiser)(torch.from_numpy(noisy), torch.tensor([0.04]))
    found = LearnedPrior(None, "cpu", 1)(noisy, 0.04)
    assert np.std(found - exact.clamp(0, 1).numpy()) < 0.001


def test_the_shipped_networks_are_small():
    weights = Path(files.__file__).with_name("weights")
    assert sum(path.stat().st_size for path in weights.iterdir()) < 10e6


def test_a_pickled_prior_is_refused(tmp_path):
    torch.save({"head.weight": torch.zeros(1)}, tmp_path / "prior.pt")
    with pytest.raises(thzcam.Error, match="not a network"):
        LearnedPrior(tmp_path / "prior.pt", "cpu", 1)


def test_total_variation_denoising_converges_to_that_of_scikit_image():
    noisy = np.random.default_rng(0).random((1, 9, 14), np.float32)
    dual = tv_denoising.new_dual(noisy)
    for _ in range(400):
        found = tv_denoising.denoise(noisy, dual, 0.1, -np.inf, np.inf)
    expected = denoise_tv_chambolle(noisy[0].astype(float), 0.1, eps=1e-12, max_num_iter=3000)
    np.testing.assert_allclose(found[0], expected, atol=2e-3)


@pytest.mark.parametrize("method", ["deepinit-pnp", "tv"])
def test_the_image_priors_work_with_a_gaussian_matrix(method):
    image = np.pad(np.tri(10), 3).ravel()
    matrix = np.random.default_rng(0).normal(size=(256, 256, 2)) @ [1e-3, 1e-3j]
    found = thzcam.solve(matrix, abs(matrix @ image) ** 2, method=method)
    assert np.linalg.norm(found - image) < 0.15 * np.linalg.norm(image)
