"""The generator of the published methods: the decoder of a variational autoencoder."""

from torch import Tensor, nn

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
        return self.logits(latent).sigmoid().unflatten(-1, (SIDE, SIDE))
