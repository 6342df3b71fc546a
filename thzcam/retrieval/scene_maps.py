"""How a scene is made of maps in [0, 1], which is what the prior knows."""

from abc import ABC, abstractmethod

import numpy as np

from thzcam.retrieval.operators import Array


class SceneMaps(ABC):
    """Each map has a scale, which starts at the map's peak and may move within its `bounds`."""

    def __init__(self, start: Array, bounds: list[tuple[float, float]]) -> None:
        self._bounds = np.array(bounds, np.float32).T[..., None, None]
        self.scales = start.max(axis=(1, 2), keepdims=True).astype(np.float32).clip(*self._bounds)
        self.start = (start / self.scales).clip(0, 1).astype(np.float32)

    def rescale(self, factors: Array) -> Array:
        """Change the scales, and return what the maps must be multiplied by to mean the same."""
        before, self.scales = self.scales, (self.scales * factors).clip(*self._bounds)
        return np.asarray(before / self.scales)

    @abstractmethod
    def scenes(self, maps: Array) -> tuple[Array, Array]:
        """The scenes of (batch, maps, rows, cols), and their change with each map."""


class RealMaps(SceneMaps):
    """One map: the transmission. If that is `absolute`, full transmission is near 1."""

    def __init__(self, scene: Array, absolute: bool) -> None:
        super().__init__(scene[None], [(1.0, 1.1) if absolute else (1e-6, 1e6)])

    def scenes(self, maps: Array) -> tuple[Array, Array]:
        return (maps * self.scales)[:, 0], self.scales[None]


class ComplexMaps(SceneMaps):
    """Two maps that are 0 in the open beam: the loss of amplitude, and the phase delay."""

    def __init__(self, loss: Array, delay_rad: Array, open_level: complex) -> None:
        self.open_level = open_level
        super().__init__(np.stack([loss, delay_rad]), [(0.2, 1.0), (0.2, 30.0)])

    def scenes(self, maps: Array) -> tuple[Array, Array]:
        loss, delay_rad = (maps * self.scales).swapaxes(0, 1)
        phasor = self.open_level * np.exp(1j * delay_rad)
        scenes = (1 - loss) * phasor
        return scenes, np.stack([-phasor, 1j * scenes], axis=1) * self.scales
