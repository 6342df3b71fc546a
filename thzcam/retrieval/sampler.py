"""`deepinit-pnp`: a learned prior proposes and the readings correct, at ever lower noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from thzcam.control import checkpoint
from thzcam.retrieval.operators import Array
from thzcam.retrieval.problem import Jacobian, Problem
from thzcam.retrieval.scene_maps import SceneMaps
from thzcam.retrieval.whitening import Spectrum

Denoise = Callable[[Array, float], Array]

# These were searched for the best SSIM on the scenes of benchmarks/masks.py, which judges a change.
_RIDGE_PER_NOISE, _NOISY_RIDGE_PER_NOISE = (2.0, 4.5), 4.0  # It offsets memory and overshoot,
_SMALL_AND_LARGE = (32 * 32, 64 * 64)  # which grow blots in the wide dark areas of larger grids.
_USUAL_ERROR = 0.3  # Of a first image. Readings are noisy if they cannot show so much.
_STEEP_RIDGE_SHARE, _STEEP_INNER_STEPS = 0.55, 5
_MOST_NOISE = 10.0  # Over the median squared misfit of the start.
# The draws agree more than they should, most where the prior decides: benchmarks/rough_benches.py.
_ERROR_PER_SPREAD = (2.0, 1.45)
_MEMORY = 0.5  # How much of a correction is applied again in the next step.
_GAIN, _LEADING_GAIN = 0.75, 0.8  # Of the overshoot,
_MOST_GAIN, _MOST_GAIN_IF_FEW = 2.3, 3.0  # which may be larger if a few quiet readings are all.
_SATURATED, _HEADROOM_RATE = 0.88, 3.0  # From which level, and how fast, a map's scale follows.


@dataclass(frozen=True)
class Annealing:
    first_sigma: float = 0.5
    last_sigma: float = 0.04
    steps: int = 22
    averaged_steps: int = 8
    inner_steps: int = 2  # Of conjugate gradients.


class Sampler:
    """Several chains, which a further `run` continues, for instance on more readings."""

    def __init__(self, form: SceneMaps, denoise: Denoise, seed: int, chains: int) -> None:
        self.form, self._denoise, self._rng = form, denoise, np.random.default_rng(seed)
        self._maps = np.repeat(form.start[None], chains, axis=0)
        self.noise_variance = 0.0  # Of a misfit, as the last run found it.

    @property
    def draws(self) -> Array:
        """The maps of each chain, (chains, maps, rows, cols), in their physical units."""
        return np.asarray(self._maps * self.form.scales)

    def run(self, problem: Problem, annealing: Annealing) -> tuple[Array, Array]:
        """The mean and the standard deviation of the maps, (maps, rows, cols)."""
        form, correction, history = self.form, np.zeros_like(self._maps), list[Array]()
        scene, tangents = form.scenes(self._maps.mean(axis=0, keepdims=True))
        fields = problem.fields(scene)
        spectrum = Spectrum.of(problem, fields, tangents)
        misfit = Jacobian(problem, fields, tangents).misfit
        noise_variance = float(np.median(misfit[:, problem.used] ** 2))
        # Without this cap, a scene that the prior rejects would pass for noise.
        most_noise, least_ridge = _MOST_NOISE * noise_variance, 1e-5 * spectrum.rest_mean
        ridge_share, inner_steps = 1.0, annealing.inner_steps
        if spectrum.steep:  # There is less overshoot to offset, and the steps converge more slowly.
            ridge_share, inner_steps = _STEEP_RIDGE_SHARE, max(inner_steps, _STEEP_INNER_STEPS)
        quiet_ridge = float(np.interp(problem.pixels, _SMALL_AND_LARGE, _RIDGE_PER_NOISE))
        few = _GAIN * math.sqrt(self._maps[0].size / problem.degrees_of_freedom)
        most_gains = (min(max(few, _MOST_GAIN), _MOST_GAIN_IF_FEW), _MOST_GAIN)
        coarse = 1 - np.sqrt(spectrum.rest_mean / spectrum.values)
        sigmas = np.geomspace(annealing.first_sigma, annealing.last_sigma, annealing.steps).tolist()
        for done, sigma in enumerate(sigmas, 1):
            noise = min(noise_variance, most_noise)
            noisiness = noise / (noise + _USUAL_ERROR**2 * spectrum.rest_mean)
            ridge = _between((quiet_ridge, _NOISY_RIDGE_PER_NOISE), noisiness) * noise / sigma**2
            ridge = ridge * ridge_share + least_ridge
            # The prior keeps little of a change that lies in few of all directions, so overshoot.
            seen = (problem.degrees_of_freedom - spectrum.left_over(ridge)) / self._maps[0].size
            gain = min(max(_GAIN / math.sqrt(max(seen, 1e-6)), 1), _between(most_gains, noisiness))
            scenes, tangents = form.scenes(self._maps)
            jacobian = Jacobian(problem, problem.fields(scenes), tangents)
            change, left = _ridge_step(jacobian, spectrum, ridge, inner_steps)
            # But it keeps all of the coarse changes that the readings see best: those would ring.
            allowed = (1 - coarse * (1 - _LEADING_GAIN / gain)) * (1 + ridge / spectrum.values)
            change = spectrum.damped(change, allowed.clip(max=1))
            # What even the step cannot explain is noise, so nobody has to state its level.
            noise_variance = float(np.sum(left.mean(axis=0) ** 2)) / spectrum.left_over(ridge, 2)
            factors = form.rescale(self._headroom(change))
            correction = (_MEMORY * correction + gain * change) * factors
            noisy = self._maps * factors + correction + self._noise(sigma, correction)
            # Each step shows the prior the scene from another side, which evens out its errors.
            clean = self._denoise(np.rot90(noisy, done, (2, 3)).copy(), sigma)
            self._maps = np.rot90(clean, -done, (2, 3))
            history = [*history, self.draws][-annealing.averaged_steps :]
            checkpoint((done, annealing.steps))
        draws, self.noise_variance = np.concatenate(history), noise
        return draws.mean(axis=0), _between(_ERROR_PER_SPREAD, noisiness) * draws.std(axis=0)

    def _headroom(self, change: Array) -> Array:
        """How much each scale should grow, since the readings want its brightest parts brighter."""
        saturated = self._maps.mean(axis=0) >= _SATURATED
        push = (change.mean(axis=0) * saturated).sum(axis=(1, 2), keepdims=True)
        area = saturated.sum(axis=(1, 2), keepdims=True, dtype=np.float32) + 1
        return np.asarray(1 + _HEADROOM_RATE * push / area).clip(0.85, 1.2)

    def _noise(self, sigma: float, correction: Array) -> Array:
        """Noise that adds up with the correction to `sigma`. Pairs of chains get opposite signs."""
        chains, *shape = self._maps.shape
        draws = self._rng.standard_normal(((chains + 1) // 2, *shape), np.float32)
        room = sigma**2 - np.mean(correction**2, axis=(2, 3), keepdims=True)
        sd = np.sqrt(room.clip(min=0.1 * sigma**2))
        return np.asarray(sd * np.concatenate([draws, -draws])[:chains])


def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + share * (ends[1] - ends[0])


def _ridge_step(
    jacobian: Jacobian, spectrum: Spectrum, ridge: float, steps: int
) -> tuple[Array, Array]:
    """Jᵀ (J Jᵀ + ridge)⁻¹ misfit by preconditioned conjugate gradients, and the misfit left."""
    residual = left = jacobian.misfit
    change = direction = np.zeros(1, np.float32)
    energy = np.ones(1, np.float32)
    for _ in range(steps):
        checkpoint()
        downhill = spectrum.solve(residual, ridge)
        previous, energy = energy, np.vecdot(downhill, residual)[:, None] + 1e-30
        direction = downhill + energy / previous * direction
        pulled = jacobian.pull(direction)
        pushed = jacobian.push(pulled)
        curved = pushed + ridge * direction
        length = energy / (np.vecdot(direction, curved)[:, None] + 1e-30)
        change = change + length[..., None, None] * pulled
        residual, left = residual - length * curved, left - length * pushed
    return change, left
