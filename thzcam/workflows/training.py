"""Makes a shipped network again, or trains one on a lab's own pictures."""

import math
from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from thzcam.control import Control, OnProgress, Stop
from thzcam.errors import InputError, require_choice
from thzcam.retrieval.priors.denoiser import Denoiser
from thzcam.retrieval.priors.files import load_network, network_bytes
from thzcam.retrieval.priors.generator import SIDE, Generator
from thzcam.retrieval.training import denoiser, generator
from thzcam.retrieval.training.canvas import FINE_SIDE
from thzcam.retrieval.training.phantoms import shepp_logan_phantoms
from thzcam.retrieval.training.scenes import generated_scenes
from thzcam.storage.files import StrPath, check_new, new_file
from thzcam.storage.mnist import read_mnist
from thzcam.storage.pictures import list_pictures, read_picture
from thzcam.validation import Count, Whole, checked

Pictures = NDArray[np.float32]

# Each network, and the argument that it learns from.
SOURCES = {
    "general": "mnist",
    "mnist": "mnist",
    "shepp-logan": None,
    "denoiser": "pictures",
    "generator": "pictures",
}
MAX_PICTURES = 20_000
_PHANTOM_COUNT = 250_000
_OWN_SHARE = 0.6  # The generated rest keeps the denoiser honest on what the lab has not shown it.
_OWN_DENOISER_STEPS, _OWN_GENERATOR_STEPS = 2_000, 10_000


@checked()
def train(
    network: str,
    output: StrPath,
    *,
    pictures: StrPath | None = None,
    mnist: StrPath | None = None,
    steps: Count | None = None,
    seed: Whole = 0,
    on_progress: OnProgress = None,
    stop: Stop = None,
) -> None:
    """Train one of `SOURCES` into a new file, which `reconstruct` takes as `prior`.

    `pictures` is a folder and `mnist` a file. `steps` counts batches.
    """
    require_choice("network", network, SOURCES)
    for name, given in (("pictures", pictures), ("mnist", mnist)):
        if (needed := SOURCES[network] == name) == (given is None):
            raise InputError(f"Training {network} {'needs' if needed else 'takes no'} --{name}.")
    check_new(output)
    torch.set_flush_denormal(True)  # Decayed weights otherwise slow the CPU down severalfold.
    try:
        with Control(stop, on_progress).in_force():
            if pictures is not None:
                trained = _from_pictures(network, pictures, steps, seed)
            else:
                trained = _shipped(network, mnist, steps, seed)
    finally:
        torch.set_flush_denormal(False)
    with new_file(output) as content:
        content.write(network_bytes(trained))


def _shipped(
    network: str, mnist: StrPath | None, steps: int | None, seed: int
) -> Denoiser | Generator:
    if mnist is None:
        count = min(_PHANTOM_COUNT, steps * generator.BATCH_SIZE if steps else _PHANTOM_COUNT)
        return _train_generator(shepp_logan_phantoms(count, seed), steps, seed)
    digits = read_mnist(mnist, "train")
    if network == "mnist":
        return _train_generator(digits, steps, seed)
    scenes = generated_scenes(np.random.default_rng(seed), digits)
    return denoiser.train_denoiser(scenes, steps or denoiser.STEPS, seed)


def _from_pictures(
    network: str, folder: StrPath, steps: int | None, seed: int
) -> Denoiser | Generator:
    files = list_pictures(folder)
    if len(files) > MAX_PICTURES:
        raise InputError(f"{len(files):,} pictures are beyond the limit of {MAX_PICTURES:,}.")
    if network == "generator":  # It is stretched to the grid when used, and so is what it learns.
        whole = np.stack([_resized(read_picture(file), SIDE) for file in files])
        return _train_generator(whole, steps or _OWN_GENERATOR_STEPS, seed)
    squares = np.stack([square for file in files for square in _squares(read_picture(file))])
    scenes = generated_scenes(np.random.default_rng(seed), squares, _OWN_SHARE)
    start = deepcopy(load_network("general", Denoiser))
    return denoiser.train_denoiser(scenes, steps or _OWN_DENOISER_STEPS, seed, start)


def _train_generator(pictures: Pictures, steps: int | None, seed: int) -> Generator:
    batches = math.ceil(len(pictures) / generator.BATCH_SIZE)
    epochs = math.ceil(steps / batches) if steps else generator.EPOCHS
    return generator.train_generator(pictures, epochs, seed)


def _squares(picture: Pictures) -> list[Pictures]:
    """Up to four squares along a picture, so that nothing in it is distorted."""
    side, length = sorted(picture.shape)
    starts = np.linspace(
        0, length - side, min(4, round(length / side) + (length > side)), dtype=int
    )
    axis = int(np.argmax(picture.shape))
    return [_resized(picture.take(range(at, at + side), axis), FINE_SIDE) for at in starts]


def _resized(picture: Pictures, side: int) -> Pictures:
    resized = Image.fromarray(picture).resize((side, side), Image.Resampling.BILINEAR)
    return np.asarray(np.nan_to_num(np.asarray(resized)).clip(0, 1), np.float32)
