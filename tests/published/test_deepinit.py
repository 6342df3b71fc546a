import numpy as np
import pytest
import torch
from skimage.metrics import structural_similarity
from skimage.transform import resize

import thzcam
from thzcam.optics.masks import bernoulli
from thzcam.retrieval.priors.files import load_network
from thzcam.retrieval.priors.generator import LATENT_SIZE, Generator
from thzcam.studies.study import gaussian_matrix


def measured(image, count):
    matrix = gaussian_matrix(count, image.size, np.random.default_rng(0))
    return matrix, abs(matrix @ image.ravel()) ** 2


def ssim(x, truth):
    return structural_similarity(truth, x.reshape(truth.shape).clip(0, 1), data_range=1)


@pytest.mark.parametrize("shape", [(28, 28), (12, 40)])
def test_drgd_is_adam_on_the_papers_objective(phantom, shape):
    matrix, y = measured(resize(phantom, shape), 50)
    options = {"latent_iterations": 8, "tv_weight": 1000.0}
    x = thzcam.solve(matrix, y, "drgd", shape=shape, prior="shepp-logan", **options)

    generator = load_network("shepp-logan", Generator)
    start = np.random.default_rng(0).spawn(1)[0].normal(0, 0.1, LATENT_SIZE)
    z = torch.tensor(start, dtype=torch.float32, requires_grad=True)

    def image():
        return torch.nn.functional.interpolate(
            generator(z)[None, None], shape, mode="bilinear", antialias=True
        )[0, 0]

    adam = torch.optim.Adam([z], lr=0.1, betas=(0.9, 0.9))
    for _ in range(8):
        adam.zero_grad()
        misfit = torch.tensor(y) - (torch.tensor(matrix) @ image().ravel().cfloat()).abs() ** 2
        variation = sum(image().diff(dim=axis).abs().sum() for axis in (0, 1))
        (misfit.square().sum() + 1000 * variation).backward()
        adam.step()
    np.testing.assert_allclose(x, image().detach().ravel(), atol=1e-3)


def test_deepinit_is_kaczmarz_from_the_generative_start(phantom):
    matrix, y = measured(phantom, 100)
    np.testing.assert_array_equal(
        thzcam.solve(matrix, y, "deepinit"), thzcam.solve(matrix, y, "rk", start="generative")
    )


@pytest.mark.parametrize("method", ["wf", "twf", "rk"])
def test_the_generative_start_rescues_each_solver_from_few_readings(phantom, method):
    matrix, y = measured(phantom, 196)
    assert ssim(abs(thzcam.solve(matrix, y, method, real=True)), phantom) < 0.3
    x = thzcam.solve(matrix, y, method, start="generative", prior="shepp-logan")
    assert ssim(x, phantom) > 0.75


def test_kaczmarz_removes_the_generators_error(phantom):
    matrix, y = measured(phantom, 2 * 784)
    drgd, deepinit = (thzcam.solve(matrix, y, m, prior="shepp-logan") for m in ("drgd", "deepinit"))
    assert abs(drgd - phantom.ravel()).max() > 0.05
    assert abs(deepinit - phantom.ravel()).max() < 1e-3


def test_clipping_at_every_step_helps_on_the_camera(optics):
    letter = np.zeros(optics.shape)
    letter[5:23, 8:11] = letter[20:23, 8:20] = 1
    matrix = optics.matrix(bernoulli(optics.shape, 392), np.float32)
    y = abs(matrix @ letter.ravel()) ** 2
    plain, clipped = (thzcam.solve(matrix, y, "deepinit", clip=clip) for clip in (False, True))
    assert plain.min() < 0 <= clipped.min() <= clipped.max() <= 1
    assert ssim(clipped, letter) > max(0.9, ssim(plain, letter))


def test_the_generative_start_allows_for_a_background(phantom):
    matrix, _ = measured(phantom, 196)
    background = 3 * matrix[:, :100].sum(axis=1)
    y = abs(matrix @ phantom.ravel() + background) ** 2
    x = thzcam.solve(matrix, y, "drgd", prior="shepp-logan", background=background)
    assert ssim(x, phantom) > 0.7


@pytest.mark.parametrize("method", ["deepinit-pnp", "tv"])
def test_the_methods_with_an_image_prior_take_any_matrix(phantom, method):
    matrix, y = measured(phantom, 784)
    assert ssim(thzcam.solve(matrix, y, method), phantom) > 0.9
    with pytest.raises(thzcam.InputError, match="only real images"):
        thzcam.solve(matrix, y, method, real=False)
