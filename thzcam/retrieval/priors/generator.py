"""The generator of the published methods: the decoder of a variational autoencoder."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

Array = NDArray[Any]

SIDE, LATENT_SIZE, HIDDEN_SIZE = 28, 24, 256


class Generator(nn.Module):
    """Maps latent vectors (batch, 24) to images (batch, 28, 28) in (0, 1)."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(LATENT_SIZE, HIDDEN_SIZE)
        self.output = nn.Linear(HIDDEN_SIZE, SIDE * SIDE)

    def logits(self, latent: Tensor) -> Tensor:
        return self.output(self.hidden(latent).relu())  # type: ignore[no-any-return]

    def forward(self, latent: Tensor) -> Tensor:
        return self.logits(latent).sigmoid().reshape(*latent.shape[:-1], SIDE, SIDE)

    def differentiable(
        self, shape: tuple[int, int]
    ) -> Callable[[Array], tuple[Array, Callable[[Array], Array]]]:
        """One latent vector to its image, resampled to `shape`, and to the chain rule back.

        It is in NumPy because, at this size, autograd's overhead is most of a step of DRGD.
        """
        (w1, b1), (w2, b2) = (
            (layer.weight.detach().numpy(), layer.bias.detach().numpy())
            for layer in (self.hidden, self.output)
        )
        down, across = map(_resampling, shape)

        def generate(latent: Array) -> tuple[Array, Callable[[Array], Array]]:
            hidden = np.maximum(w1 @ latent + b1, 0).astype(np.float32)
            pixels = expit(w2 @ hidden + b2, dtype=np.float64)

            def to_latent(gradient: Array) -> Array:
                of_logits = (down.T @ gradient @ across).ravel() * pixels * (1 - pixels)
                size = np.linalg.norm(of_logits) or np.float64(1)  # Keeps it in float32's range.
                of_hidden = (of_logits / size).astype(np.float32) @ w2 * (hidden > 0)
                return np.asarray(of_hidden @ w1 * size)

            return down @ pixels.reshape(SIDE, SIDE) @ across.T, to_latent

        return generate


def _resampling(side: int) -> Array:
    """The matrix (side, 28) that interpolates linearly, and averages where it shrinks."""
    identity = torch.eye(SIDE, dtype=torch.float64)[None, None]
    resampled = functional.interpolate(identity, (side, SIDE), mode="bilinear", antialias=True)
    return np.asarray(resampled[0, 0].numpy())
