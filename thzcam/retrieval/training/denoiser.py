"""Trains the general prior."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thzcam.control import checkpoint
from thzcam.retrieval.priors.denoiser import Denoiser

STEPS, BATCH_SIZE = 54_000, 32
_SIGMA_RANGE = (0.02, 0.75)  # A little more than the sampler uses.
_POOL_SIZE, _FRESH_PER_STEP = 4096, 8  # Drawing a scene costs a tenth of learning from it.


def train_denoiser(
    scenes: Iterator[NDArray[np.float32]],
    steps: int = STEPS,
    seed: int = 0,
    start: Denoiser | None = None,
) -> Denoiser:
    """Train on endless equal-sized `scenes` in [0, 1], from scratch or on from `start`."""
    torch.manual_seed(seed)
    network = (start or Denoiser()).requires_grad_().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim == 4 and min(p.shape[:2]) > 8]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    pool = _take(scenes, min(_POOL_SIZE, steps * BATCH_SIZE))
    for step in range(steps):
        pool[torch.randint(len(pool), (_FRESH_PER_STEP,))] = _take(scenes, _FRESH_PER_STEP)
        network.zero_grad()
        _loss(network, pool[torch.randint(len(pool), (BATCH_SIZE,))]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        pace = min((step + 1) / 100, 1 - step / steps)
        adam.param_groups[0]["lr"] = 1.5e-3 * pace
        adam.step()
        _muon_step(kernels, momenta, 6e-3 * pace)
        checkpoint((step + 1, steps))
    return network  # type: ignore[no-any-return]


def _take(scenes: Iterator[NDArray[np.float32]], count: int) -> Tensor:
    return torch.from_numpy(np.stack(list(islice(scenes, count))))


def _loss(network: Denoiser, clean: Tensor) -> Tensor:
    sigma = torch.empty(len(clean)).uniform_(*np.log(_SIGMA_RANGE)).exp()
    mean = network(clean + sigma[:, None, None] * torch.randn_like(clean), sigma)
    # The solver clips, so overshooting a pixel that is exactly 0 or 1 costs nothing.
    overshoots = ((clean == 0) & (mean < 0)) | ((clean == 1) & (mean > 1))
    squared_error = (mean - clean).masked_fill(overshoots, 0) ** 2
    usual_error = 0.03 * sigma[:, None, None] ** 1.35  # So that every noise level counts alike.
    # The root keeps the few hard scenes from taking all of so small a network.
    return ((squared_error / usual_error).mean(dim=(1, 2)) + 0.05).sqrt().mean()  # type: ignore[no-any-return]


@torch.no_grad()
def _muon_step(kernels: list[Tensor], momenta: list[Tensor], rate: float) -> None:
    """Momentum with orthogonalised updates (Jordan et al., 2024).

    torch.optim.Muon takes no convolution kernels and computes in bfloat16, which most CPUs emulate.
    """
    for kernel, momentum in zip(kernels, momenta, strict=True):
        assert kernel.grad is not None
        momentum.lerp_(kernel.grad, 0.05)
        update = kernel.grad.lerp(momentum, 0.95).flatten(1)
        update /= update.norm() + 1e-12
        for _ in range(5):
            gram = update @ update.T
            update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
        kernel.mul_(1 - 0.02 * rate).sub_(update.view(kernel.shape), alpha=rate)
