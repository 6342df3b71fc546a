"""Runs the general prior on NumPy arrays."""

import copy
from functools import lru_cache
from typing import Any

import torch

from thzcam.errors import InputError
from thzcam.retrieval.operators import Array
from thzcam.retrieval.priors.denoiser import Denoiser
from thzcam.retrieval.priors.files import Prior, load_network

_MIN_PIXELS_FOR_GPU = 128 * 128  # Below, starting the GPU takes longer than the whole job.


class LearnedPrior:
    def __init__(self, prior: Prior | None, device: str, pixels: int) -> None:
        if device == "auto":
            device = (
                "cuda" if pixels >= _MIN_PIXELS_FOR_GPU and torch.cuda.is_available() else "cpu"
            )
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError('This PyTorch finds no CUDA GPU. Use device="auto" or "cpu".')
        network = load_network("general" if prior is None else prior, Denoiser)
        self._device, self._network = device, _placed(network, device)

    @torch.inference_mode()
    def __call__(self, noisy: Array, sigma: float) -> Array:
        """The maps (..., rows, cols) that lie under noise of `sigma`, within [0, 1]."""
        batch = torch.from_numpy(noisy).flatten(end_dim=-3).to(self._device)
        clean: Array = self._network(batch, batch.new_full((1,), sigma)).clamp(0, 1).cpu().numpy()
        return clean.reshape(noisy.shape)


@lru_cache(maxsize=4)
def _placed(network: Denoiser, device: str) -> Denoiser:
    """bfloat16 rounds far less than the sampler's own noise, but is slow where it is emulated."""
    # Older versions of PyTorch cannot tell.
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
    halved = device == "cpu" and capabilities.get("avx512_bf16")
    return copy.deepcopy(network).to(device, torch.bfloat16 if halved else torch.float32)
