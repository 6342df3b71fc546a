"""Stores networks as safetensors, which hold numbers and no code."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import nn

from thzcam.errors import InputError, StorageError, unknown_name
from thzcam.retrieval.priors.denoiser import Denoiser
from thzcam.retrieval.priors.generator import Generator

Network = TypeVar("Network", Denoiser, Generator)
Prior = str | os.PathLike[str]  # The name of a shipped network, or a file from `thzcam train`.

SHIPPED = {"general": Denoiser, "mnist": Generator, "shepp-logan": Generator}
_USERS = {Denoiser: "deepinit-pnp", Generator: "deepinit and drgd"}


def load_network(prior: Prior, kind: type[Network]) -> Network:
    """The network, ready for inference. It is shared, so copy it before changing it."""
    path = Path(prior)
    if prior in SHIPPED:
        path = Path(__file__).with_name("weights") / f"{prior}.safetensors"
    elif not path.is_file():
        if path.suffix:
            raise StorageError(f"There is no prior file {path}.")
        raise unknown_name("prior", prior, SHIPPED)
    network = _load(path.absolute(), path.stat().st_mtime_ns)
    if not isinstance(network, kind):
        suited = " or ".join(name for name, shipped in SHIPPED.items() if shipped is kind)
        raise InputError(
            f"The prior {prior} is for {_USERS[type(network)]}. For {_USERS[kind]}, use {suited}."
        )
    return network


@lru_cache(maxsize=4)
def _load(path: Path, modified_ns: int) -> Denoiser | Generator:
    try:
        weights = safetensors.torch.load_file(path)
        network = Denoiser() if "head.weight" in weights else Generator()
        network.load_state_dict(weights)
    except (safetensors.SafetensorError, RuntimeError, OSError) as error:
        raise StorageError(f"{path} is not a network that `thzcam train` wrote.") from error
    return network.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def network_bytes(network: nn.Module) -> bytes:
    """The content of a prior file. Half precision halves it, and changes no image."""
    weights = network.state_dict()
    return safetensors.torch.save({name: w.half().contiguous() for name, w in weights.items()})
