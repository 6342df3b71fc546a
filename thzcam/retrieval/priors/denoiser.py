"""The general prior: a small noise-conditioned U-Net that serves every grid."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_SCENE_MEAN, _SCENE_SD = 0.25, 0.35
_NOISE_FEATURES = 8


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.gain = nn.Linear(_NOISE_FEATURES, width, bias=False)
        nn.init.zeros_(self.second.weight)
        nn.init.zeros_(self.gain.weight)

    def forward(self, features: Tensor, noise: Tensor) -> Tensor:
        hidden = self.first(features).relu_() * (1 + self.gain(noise))[:, :, None, None]
        return features + self.second(hidden)  # type: ignore[no-any-return]


class Denoiser(nn.Module):
    """Estimates a scene in [0, 1] under white Gaussian noise.

    It works at a half and a quarter of the resolution, where a CPU's convolutions are efficient.
    """

    def __init__(self, fine_width: int = 48, coarse_width: int = 80) -> None:
        super().__init__()
        self.head = nn.Conv2d(8, fine_width, 3, padding=1)
        self.encode = _Block(fine_width)
        self.down = nn.Conv2d(fine_width, coarse_width, 2, stride=2)
        self.middle = nn.ModuleList(_Block(coarse_width) for _ in range(2))
        self.overview = nn.Conv2d(coarse_width, coarse_width, 1)
        self.up = nn.ConvTranspose2d(coarse_width, fine_width, 2, stride=2)
        self.decode = _Block(fine_width)
        self.tail = nn.Conv2d(fine_width, 4, 3, padding=1)
        nn.init.zeros_(self.tail.weight)

    def forward(self, noisy: Tensor, sigma: Tensor) -> Tensor:
        """The unclipped estimate of (batch, rows, cols). `sigma` is (batch,) or (1,)."""
        rows, cols = noisy.shape[1:]
        level = sigma.log()[:, None] / 2 + 1
        noise = torch.cos((level + 1.5) * torch.arange(_NOISE_FEATURES, device=noisy.device))
        # Input and output are scaled to unit variance at every noise level (Karras et al., 2022).
        sigma = sigma[:, None, None]
        spread = (sigma**2 + _SCENE_SD**2).sqrt()
        scaled, error_sd = (noisy - _SCENE_MEAN) / spread, sigma * _SCENE_SD / spread
        planes = scaled[:, None]
        if rows % 4 or cols % 4:
            planes = functional.pad(planes, (0, -cols % 4, 0, -rows % 4), mode="replicate")
        planes = functional.pixel_unshuffle(planes, 2)
        planes, noise = planes.to(self.head.weight), noise.to(self.head.weight)
        context = noise[:, :4, None, None].expand_as(planes)
        planes = torch.cat([planes, context], 1).contiguous(memory_format=torch.channels_last)

        fine = self.encode(self.head(planes), noise)
        coarse = self.middle[0](self.down(fine), noise)
        surroundings = functional.avg_pool2d(coarse.relu(), 7, ceil_mode=True)
        coarse = coarse + functional.interpolate(self.overview(surroundings), coarse.shape[2:])
        fine = self.decode(fine + self.up(self.middle[1](coarse, noise)), noise)
        output = functional.pixel_shuffle(self.tail(fine), 2)[:, 0, :rows, :cols]
        return _SCENE_MEAN + scaled * (_SCENE_SD**2 / spread) + error_sd * output
