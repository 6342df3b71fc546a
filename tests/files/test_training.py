import gzip
import struct

import numpy as np
import pytest
import torch
from PIL import Image

import thzcam
from thzcam.retrieval.priors.denoiser import Denoiser
from thzcam.retrieval.priors.files import SHIPPED, load_network, network_bytes
from thzcam.retrieval.priors.generator import LATENT_SIZE, Generator
from thzcam.storage.mnist import read_mnist
from thzcam.workflows.training import train

DIGITS = np.random.default_rng(0).integers(0, 256, (20, 28, 28), np.uint8)


@pytest.fixture
def pictures(tmp_path):
    """Of several sizes, each white in its upper half."""
    for shape in [(10, 10), (40, 130), (300, 200)]:
        picture = np.zeros(shape, np.uint8)
        picture[: shape[0] // 2] = 255
        Image.fromarray(picture).save(tmp_path / f"{shape[0]}.png")
    return tmp_path


@pytest.mark.parametrize("network", SHIPPED)
def test_each_shipped_network_can_be_made_and_a_seed_repeats_it(tmp_path, network):
    np.savez(tmp_path / "mnist.npz", x_train=DIGITS)
    mnist = None if network == "shepp-logan" else tmp_path / "mnist.npz"
    for name in "ab":
        train(network, tmp_path / name, mnist=mnist, steps=2)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert isinstance(load_network(tmp_path / "a", SHIPPED[network]), SHIPPED[network])


def test_a_generator_learns_the_labs_pictures(pictures):
    train("generator", pictures / "own", pictures=pictures, steps=150)
    drawn = load_network(pictures / "own", Generator)(torch.randn(50, LATENT_SIZE)).mean(0)
    assert drawn[:12].mean() > 0.7 > 0.3 > drawn[16:].mean()


def test_a_denoiser_goes_on_from_a_copy_of_the_shipped_one(pictures):
    shipped = load_network("general", Denoiser)
    before = network_bytes(shipped)
    train("denoiser", pictures / "own", pictures=pictures, steps=3)
    own = load_network(pictures / "own", Denoiser)
    assert network_bytes(shipped) == before != network_bytes(own)
    torch.testing.assert_close(own.head.weight, shipped.head.weight, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        ("general", {}, "needs --mnist"),
        ("mnist", {"pictures": "."}, "takes no --pictures"),
        ("denoisr", {}, "Did you mean 'denoiser'"),
        ("shepp-logan", {"steps": 0}, "steps cannot be 0"),
        ("shepp-logan", {}, "exists already"),
    ],
)
def test_mistakes_are_refused_before_the_work(tmp_path, network, options, message):
    (tmp_path / "taken").touch()
    with pytest.raises(thzcam.Error, match=message):
        train(network, tmp_path / "taken", **options)


def test_mnist_is_read_from_its_original_files(tmp_path):
    content = struct.pack(">4I", 2051, *DIGITS.shape) + DIGITS.tobytes()
    (tmp_path / "images.gz").write_bytes(gzip.compress(content))
    np.testing.assert_allclose(read_mnist(tmp_path / "images.gz", "train") * 255, DIGITS, atol=1e-4)
    (tmp_path / "short").write_bytes(content[:-5])
    with pytest.raises(thzcam.InputError, match="not MNIST"):
        read_mnist(tmp_path / "short", "train")
