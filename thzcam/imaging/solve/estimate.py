"""Runs a method on corrected readings."""

import math
from dataclasses import dataclass, replace

import numpy as np

from thzcam.imaging.correct.faults import Corrected
from thzcam.imaging.request import Request
from thzcam.imaging.solve.doubt import structure_in_doubt
from thzcam.imaging.solve.phase import loss_and_delay, open_level
from thzcam.notes import Note
from thzcam.optics.echo import transfer_near
from thzcam.results.data import Image
from thzcam.retrieval.levels import plateau
from thzcam.retrieval.problem import at_best_level
from thzcam.retrieval.published import DIFFRACTION_OPTIONS
from thzcam.retrieval.sampler import Annealing, Denoise, Sampler
from thzcam.retrieval.scene_maps import ComplexMaps, RealMaps, SceneMaps
from thzcam.retrieval.solving import solve
from thzcam.retrieval.tv import solve_tv


@dataclass(frozen=True)
class Effort:
    annealing: Annealing
    chains: int


_REAL = Effort(Annealing(0.4, 0.045, steps=20, averaged_steps=5), chains=2)
_IN_DOUBT = Annealing(0.85, 0.06, steps=30, averaged_steps=8, inner_steps=3)
# Chains leave an error that goes as the doubt over their count, and each costs as its pixels, so
# the best count goes as the root of doubt over pixels. At this rate, a pair gains 0.001 in SSIM.
_CHAINS_PER_ROOT = 450
# A phase converges more slowly, since each step turns the fields that it was linearised about.
_COMPLEX = Effort(Annealing(0.6, 0.035, steps=60, averaged_steps=10, inner_steps=6), chains=4)
_COMPLEX_TV_STEPS = 200
# Over this range of doubt, the draws come to share more of their error: benchmarks/weak_sources.py.
_HAZY, _HAZY_ERROR_PER_SD = (0.25, 0.55), 1.5
_DARK = 0.35  # The prior has seen few scenes that peak below this, so it gets them brightened.


@dataclass(frozen=True)
class Estimate:
    """In the units of the observations."""

    amplitude: Image
    amplitude_sd: Image | None = None
    phase: Image | None = None
    phase_sd: Image | None = None
    sampler: Sampler | None = None  # Its `draws` are scenes that fit the readings.
    sampler_readings: int = 0  # How many readings there were when it started.
    notes: tuple[Note, ...] = ()


def first_estimate(
    corrected: Corrected,
    request: Request,
    preview: Effort | None = None,
    last: Estimate | None = None,
) -> Estimate:
    if request.published:
        return Estimate(_published(corrected, request))
    if request.method == "tv":
        return _tv(corrected)
    effort = preview or (_COMPLEX if corrected.quick.is_complex else _REAL)
    sampled = _sample(corrected, request, effort, last)
    return _bounded(sampled, corrected) if preview else sampled


def final_estimate(corrected: Corrected, request: Request, sampled: Estimate) -> Estimate:
    """The first estimate, with more effort where it is in doubt, and with all of that doubt."""
    if sampled.amplitude_sd is None:
        return sampled
    if corrected.quick.is_complex:
        return sampled if explains(sampled, corrected) else _as_tv(sampled, corrected)
    sampled = _with_more_chains(sampled, corrected, request)
    assert sampled.amplitude_sd is not None
    doubt = structure_in_doubt(sampled.amplitude, sampled.amplitude_sd)
    sd = sampled.amplitude_sd * np.interp(doubt, _HAZY, (1, _HAZY_ERROR_PER_SD))
    return _bounded(replace(sampled, amplitude_sd=np.hypot(sd, corrected.doubt)), corrected)


def _with_more_chains(first: Estimate, corrected: Corrected, request: Request) -> Estimate:
    assert first.amplitude_sd is not None
    doubt = structure_in_doubt(first.amplitude, first.amplitude_sd)
    chains = 2 * int(_CHAINS_PER_ROOT / 2 * math.sqrt(doubt / first.amplitude.size))
    if chains <= _REAL.chains:
        return first
    reseeded = replace(request, seed=request.seed + 1)
    more = _sample(corrected, reseeded, Effort(_IN_DOUBT, chains - _REAL.chains), None)
    assert more.amplitude_sd is not None
    variances = np.array([first.amplitude_sd, more.amplitude_sd]) ** 2
    # The first pair counts for less if it scatters more. If it scatters less, it may just be stuck.
    scatters = variances.mean(axis=(1, 2)).clip(min=variances[1].mean() + 1e-30)
    weights = np.array([_REAL.chains, chains - _REAL.chains]) / scatters
    means = np.array([first.amplitude, more.amplitude])
    mean = np.average(means, 0, weights)
    sd = np.sqrt(np.average(variances + (means - mean) ** 2, 0, weights))
    return replace(more, amplitude=mean, amplitude_sd=sd)


def _bounded(sampled: Estimate, corrected: Corrected) -> Estimate:
    """Nothing between 0 and 1 scatters by more than a half."""
    assert sampled.amplitude_sd is not None
    full = 1.0 if corrected.observations.absolute else plateau(sampled.amplitude) or 1.0
    return replace(sampled, amplitude_sd=sampled.amplitude_sd.clip(max=full / 2))


def explains(sampled: Estimate, corrected: Corrected) -> bool:
    """Whether the prior's scenes fit the readings as well as the quick fit would fit new ones."""
    assert sampled.sampler is not None
    form, quick = sampled.sampler.form, corrected.quick
    scene = form.scenes((sampled.sampler.draws / form.scales).mean(axis=0, keepdims=True))[0][0]
    return quick.relative_misfit_of(scene) < quick.relative_error


def _as_tv(sampled: Estimate, corrected: Corrected) -> Estimate:
    """The prior knows parts in an open beam, and not every field."""
    plain, text = _tv(corrected), "The prior cannot draw this scene, so the image is that of tv."
    notes = (Note(text, "faded-to-tv"),)
    return replace(sampled, amplitude=plain.amplitude, phase=plain.phase, notes=notes)


def _tv(corrected: Corrected) -> Estimate:
    if corrected.quick.is_complex:
        scene = solve_tv(corrected.problem(), is_complex=True, steps=_COMPLEX_TV_STEPS).scene
        return Estimate(abs(scene).astype(float), phase=loss_and_delay(scene)[1].astype(float))
    ceiling = 1.0 if corrected.observations.absolute else np.inf
    return Estimate(solve_tv(corrected.problem(), ceiling=ceiling).scene.astype(float))


def _sample(
    corrected: Corrected, request: Request, effort: Effort, last: Estimate | None
) -> Estimate:
    count = len(corrected.observations)
    # The chains start afresh as the readings double, so that no early guess sticks.
    if last and last.sampler and count <= 2 * last.sampler_readings:
        sampler, count = last.sampler, last.sampler_readings
    else:
        sampler = _new_sampler(corrected, request, effort.chains)
    mean, sd = sampler.run(problem := corrected.problem(), effort.annealing)
    if not isinstance(sampler.form, ComplexMaps):
        amplitude = at_best_level(problem, mean[0])[0]
        return Estimate(amplitude.astype(float), sd[0].astype(float), None, None, sampler, count)
    mean, sd = mean.astype(float), sd.astype(float)
    level = abs(sampler.form.open_level)
    return Estimate(level * (1 - mean[0]), level * sd[0], mean[1], sd[1], sampler, count)


def learned_prior(request: Request, pixels: int) -> Denoise:
    from thzcam.retrieval.priors.inference import LearnedPrior  # PyTorch takes seconds to load.

    return LearnedPrior(request.prior, request.device, pixels)


def _new_sampler(corrected: Corrected, request: Request, chains: int) -> Sampler:
    scene, absolute = corrected.quick.scene, corrected.observations.absolute
    form: SceneMaps
    if corrected.quick.is_complex:
        level = 1.0 if absolute else open_level(scene)
        loss, delay_rad = loss_and_delay(scene / level)
        # A field detector sees the phase of the open beam too.
        lead = np.sign(np.vdot((1 - loss) * np.exp(1j * delay_rad), scene))
        form = ComplexMaps(loss, delay_rad, level * complex(lead or 1))
    else:
        form = RealMaps(scene, absolute and scene.max() > _DARK)
    return Sampler(form, learned_prior(request, scene.size), request.seed, chains)


def _published(corrected: Corrected, request: Request) -> Image:
    observations, problem = corrected.observations, corrected.problem()
    shape, used = observations.optics.shape, problem.used
    benches = zip(observations.benches, observations.readings.runs, strict=True)
    rows = (transfer_near(o, observations.near).rows(run.masks, np.float32) for o, run in benches)
    matrix = np.concatenate(list(rows)).reshape(len(used), -1)
    # The generators draw scenes that peak at 1.
    unit = 1.0 if observations.absolute else plateau(corrected.quick.scene) or 1.0
    background = problem.operator.background[used] / unit
    scene = solve(
        matrix[used],
        problem.readings[used] / unit**2,
        request.method,
        shape=shape,
        prior=request.prior,
        seed=request.seed,
        real=True,
        background=background if background.any() else None,
        **DIFFRACTION_OPTIONS.get(request.method, {}),
    ).reshape(shape)
    return np.asarray(unit * (-scene if scene.sum() < 0 else scene).clip(min=0), float)
