"""Runs a method on corrected readings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from thzcam.imaging.correct.faults import Faults
from thzcam.imaging.solve.doubt import structure_in_doubt
from thzcam.imaging.solve.phase import loss_and_delay, open_level
from thzcam.results.result import Image
from thzcam.retrieval.charts import Chart, ComplexChart, RealChart
from thzcam.retrieval.methods import DEFAULT_METHOD, PUBLISHED_METHODS
from thzcam.retrieval.operators import Array
from thzcam.retrieval.published import DIFFRACTION_OPTIONS
from thzcam.retrieval.sampler import Sampler, Schedule
from thzcam.retrieval.solving import solve
from thzcam.retrieval.tv import solve_tv

if TYPE_CHECKING:
    from thzcam.retrieval.priors.files import Prior

OnProgress = Callable[[int, int], object] | None

_CHAINS = 4
_REAL, _COMPLEX = Schedule(), Schedule(steps=60, averaged_steps=10, inner_steps=6)
_GUESSWORK = (0.45, 0.55)  # Of the structure in doubt.
_DARK = 0.35  # Below this peak, the prior works on the scene brightened.
_COMPLEX_TV_STEPS = 200


@dataclass(frozen=True)
class Recipe:
    method: str = DEFAULT_METHOD
    prior: "Prior | None" = None
    seed: int = 0
    device: str = "auto"


@dataclass(frozen=True)
class Estimate:
    """In the units of the observations."""

    amplitude: Image
    amplitude_sd: Image | None = None
    phase: Image | None = None
    phase_sd: Image | None = None


def estimate(faults: Faults, recipe: Recipe, on_progress: OnProgress = None) -> Estimate:
    if recipe.method in PUBLISHED_METHODS:
        return Estimate(_published(faults, recipe))
    if recipe.method == "tv":
        return _tv(faults)
    if faults.pilot.is_complex:
        return sample(new_sampler(faults, recipe), faults, _COMPLEX, on_progress)
    sampled = sample(new_sampler(faults, recipe), faults, _REAL, on_progress)
    assert sampled.amplitude_sd is not None
    # Where the readings hardly bind the prior it would invent structure, so it yields to tv.
    doubt = structure_in_doubt(sampled.amplitude, sampled.amplitude_sd)
    if share := float(np.interp(doubt, _GUESSWORK, (0, 1))):
        amplitude = (1 - share) * sampled.amplitude + share * _tv(faults).amplitude
        return replace(sampled, amplitude=amplitude)
    return sampled


def _tv(faults: Faults) -> Estimate:
    if faults.pilot.is_complex:
        scene = solve_tv(faults.problem(), is_complex=True, steps=_COMPLEX_TV_STEPS).scene
        return Estimate(abs(scene).astype(float), phase=loss_and_delay(scene)[1].astype(float))
    ceiling = 1.0 if faults.observations.absolute else np.inf
    return Estimate(solve_tv(faults.problem(), ceiling=ceiling).scene.astype(float))


def new_sampler(faults: Faults, recipe: Recipe, chains: int = _CHAINS) -> Sampler:
    from thzcam.retrieval.priors.inference import LearnedPrior  # PyTorch takes seconds to load.

    scene, absolute = faults.pilot.fit.scene, faults.observations.absolute
    chart: Chart
    if faults.pilot.is_complex:
        level = 1.0 if absolute else open_level(scene)
        chart = ComplexChart(*loss_and_delay(scene / level), level)
    else:
        chart = RealChart(scene, absolute and scene.max() > _DARK)
    return Sampler(
        chart, LearnedPrior(recipe.prior, recipe.device, scene.size), recipe.seed, chains
    )


def sample(
    sampler: Sampler, faults: Faults, schedule: Schedule, on_progress: OnProgress = None
) -> Estimate:
    posterior = sampler.run(faults.problem(), schedule, on_progress)
    mean, sd = posterior.mean.astype(float), posterior.sd.astype(float)
    if not isinstance(sampler.chart, ComplexChart):
        return Estimate(mean[0], sd[0])
    level = sampler.chart.open_level
    return Estimate(level * (1 - mean[0]), level * sd[0], mean[1], sd[1])


def _published(faults: Faults, recipe: Recipe) -> Image:
    observations, problem = faults.observations, faults.problem()
    shape, used = observations.optics.shape, problem.used
    matrix = np.concatenate([optics.matrix(m, np.float32) for optics, m in observations.benches])
    # The generators draw scenes that peak at 1.
    unit = 1.0 if observations.absolute else plateau(faults.pilot.fit.scene) or 1.0
    background = problem.operator.background[used] / unit
    scene = solve(
        matrix[used],
        problem.readings[used] / unit**2,
        recipe.method,
        shape=shape,
        prior=recipe.prior,
        seed=recipe.seed,
        real=True,
        background=background if background.any() else None,
        **DIFFRACTION_OPTIONS.get(recipe.method, {}),
    ).reshape(shape)
    return np.asarray(unit * (-scene if scene.sum() < 0 else scene).clip(min=0), float)


def plateau(image: Array) -> float:
    """The level of the brightest area, which a few overshooting pixels do not move."""
    bright = image[image >= 0.7 * np.quantile(image[image >= 0.3 * image.max()], 0.95)]
    return float(np.median(bright))
