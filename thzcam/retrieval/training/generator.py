"""Trains a generator as Reiche and Jung do: a VAE on the l2-regularised ELBO."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from thzcam.control import checkpoint
from thzcam.retrieval.priors.generator import HIDDEN_SIZE, LATENT_SIZE, SIDE, Generator

EPOCHS, BATCH_SIZE = 50, 128


def train_generator(
    pictures: NDArray[np.float32],
    epochs: int = EPOCHS,
    seed: int = 0,
) -> Generator:
    """Fit a VAE to (count, 28, 28) pictures in [0, 1], and return its decoder."""
    torch.manual_seed(seed)
    generator = Generator()
    encoder = nn.Sequential(
        nn.Linear(SIDE * SIDE, HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, 2 * LATENT_SIZE)
    )
    parameters = [*encoder.parameters(), *generator.parameters()]
    optimiser = torch.optim.Adam(parameters, lr=1e-3, weight_decay=1e-3, fused=True)
    flat = torch.from_numpy(pictures).flatten(1)
    for epoch in range(epochs):
        for batch in torch.randperm(len(flat)).split(BATCH_SIZE):
            mean, log_variance = encoder(flat[batch]).chunk(2, dim=1)
            logits = generator.logits(mean + torch.randn_like(mean) * (log_variance / 2).exp())
            misfit = functional.binary_cross_entropy_with_logits(
                logits, flat[batch], reduction="sum"
            )
            divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2
            optimiser.zero_grad()
            ((misfit + divergence) / len(batch)).backward()
            optimiser.step()
            checkpoint()
        checkpoint((epoch + 1, epochs))
    return generator
