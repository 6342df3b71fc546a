"""The spectrum of J Jᵀ, which lets a solver treat strong and weak directions alike.

Masks of 0 and 1 all see the scene's mean, so one direction is hundreds of times stronger than
the rest, and plain gradient steps stall. Coarse masks or a long stand-off add dozens more.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from thzcam.retrieval.operators import Array
from thzcam.retrieval.probes import fixed_noise
from thzcam.retrieval.problem import TINY, Jacobian, Problem

# Enough vectors for the coarse masks of a long run, and the most that one is weighted down by.
_STEEP_RANK, _MAX_DEPTH = 48, 30
_BRIGHT = np.float32(1e4)  # Any factor that lifts every field above the dim ones.


@dataclass(frozen=True)
class Spectrum:
    """The leading eigenvectors of J Jᵀ, and the mean and variance of its other eigenvalues."""

    vectors: Array  # (rank, count)
    maps: Array  # (rank, unknowns): the unit changes of the scene that they stand for.
    values: Array
    rest_mean: float
    rest_variance: float
    rest_count: int
    steep: bool

    @classmethod
    def of(
        cls, problem: Problem, fields: Array, tangents: Array, steep: bool | None = None
    ) -> Self:
        """With one or two leading vectors a run, or more if the rest is `steep`; None finds out."""
        # As if every field were bright: dim ones count for less, but may brighten later.
        jacobian = Jacobian(problem, fields * _BRIGHT, tangents)
        count, unknowns = problem.degrees_of_freedom, problem.pixels
        if not steep:
            spectrum = cls._estimate(jacobian, extra_rank=0)
            # For Bernoulli masks the relative variance is the count over the modes that pass.
            usual_variance = (1 + 8 * count / unknowns) * spectrum.rest_mean**2
            if steep is False or spectrum.rest_variance <= usual_variance:
                return spectrum
        return cls._estimate(jacobian, min(_STEEP_RANK, count // 3, unknowns // 3))

    @classmethod
    def _estimate(cls, jacobian: Jacobian, extra_rank: int) -> Self:
        """One round of subspace iteration, and one random probe of what that leaves."""
        problem, sizes = jacobian.problem, jacobian.problem.operator.block_sizes
        random = fixed_noise(1 + extra_rank, sum(sizes))
        means = np.repeat(np.eye(len(sizes), dtype=np.float32), sizes, axis=1)
        if extra_rank:
            probes = problem.relevant(np.vstack([means, random[1:]]))
            images = jacobian.push(jacobian.pull(probes))
        else:
            fields = means * problem.operator.leading_fields
            images = jacobian.push_fields(
                fields if problem.linear else np.vstack([fields, 1j * fields])
            )
        basis = problem.relevant(np.linalg.qr(images.T)[0].T)

        probe = problem.relevant(random[:1])
        probe -= probe @ basis.T @ basis
        probe /= np.linalg.norm(probe) + TINY
        pulled = jacobian.pull(np.vstack([basis, probe]))
        leading = pulled[:-1].reshape(len(basis), -1)
        values, turn = np.linalg.eigh(leading @ leading.T)
        image = jacobian.push(pulled[-1:])
        image -= image @ basis.T @ basis
        mean = max(float(np.sum(pulled[-1] ** 2)), 1e-7 * float(values[-1]), 1e-12)
        variance = max(0.0, float(np.sum(image.astype(float) ** 2)) - mean**2)
        if extra_rank:  # The vectors turn as the image forms, so deeper whitening would not hold.
            mean = max(mean, float(values[-1 - len(sizes)]) / _MAX_DEPTH)
        rest_count = max(1, problem.degrees_of_freedom - len(values))
        values = values.clip(min=mean)
        maps = turn.T @ leading / np.sqrt(values)[:, None]
        return cls(turn.T @ basis, maps, values, mean, variance, rest_count, extra_rank > 0)

    @property
    def rest_edge(self) -> float:
        """The largest of the other eigenvalues, if they follow the Marchenko-Pastur law."""
        return (math.sqrt(self.rest_mean) + math.sqrt(self.rest_variance / self.rest_mean)) ** 2

    def scaled(self, misfit: Array, factors: Array, rest_factor: float = 1.0) -> Array:
        """Multiply each eigendirection of a misfit by its factor."""
        excess = (misfit @ self.vectors.T) * (factors - rest_factor)
        return np.asarray(misfit * rest_factor + excess @ self.vectors)

    def damped(self, changes: Array, factors: Array) -> Array:
        """Multiply each leading direction of a batch of changes of the scene by its factor."""
        excess = changes.reshape(len(changes), -1) @ self.maps.T * (factors - 1)
        return np.asarray(changes + (excess @ self.maps).reshape(changes.shape))

    def solve(self, misfit: Array, ridge: float) -> Array:
        """About (J Jᵀ + ridge)⁻¹ misfit."""
        return self.scaled(misfit, 1 / (self.values + ridge), 1 / (self.rest_mean + ridge))

    def left_over(self, ridge: float, power: int = 1) -> float:
        """The share of a misfit that a step with `ridge` leaves, summed over the directions."""
        leading = float(np.sum((ridge / (self.values.astype(float) + ridge)) ** power))
        return leading + self.rest_count * (ridge / (self.rest_mean + ridge)) ** power
