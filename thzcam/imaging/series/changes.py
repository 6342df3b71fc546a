"""Finds what changes in a film: when, and where."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from thzcam.control import checkpoint
from thzcam.imaging.series.courses import Course, CourseFit
from thzcam.imaging.series.model import CHANGE_BEND, Film, LayerOperator
from thzcam.retrieval.problem import Jacobian
from thzcam.retrieval.tv_denoising import denoise, new_dual
from thzcam.retrieval.whitening import Spectrum

_KNOTS_PER_BEAT = 8  # A change shows in the sum that every mask sees, and so is timed finely.
_STEPS, _MOMENTUM = 30, 0.8
# The penalties on a change's edges and on its area, over the noise in each pixel.
_EDGES, _AREA, _WIDE_AREA = 0.8, 0.8, 0.1
_FAINT = 0.25  # Of the peak: what is fainter pays for its area, and what is stronger hardly does.
_NOTHING = 0.1  # Of the peak: a haze below this would falsify the sum of the change.
_BLURS_PX = (1.0, 2.0, 3.5)
_REAL = np.ones((1, 1, 1, 1), np.float32)


def likely_courses(film: Film) -> Iterator[Course]:
    """Of a change that the film lacks: as the total signal goes, and as the misfit's image does."""
    used, (misfit, slopes) = film.footage.used, film.compared
    times, brighter = film.footage.times[used], film.responses[:1, used]
    fine = Course.flat(film.footage.times, CHANGE_BEND / 4, _KNOTS_PER_BEAT)
    [total] = CourseFit(
        [fine], times, brighter, misfit[used] + film.level(times) * brighter[0]
    ).courses

    shares = film.level.shares(film.footage.times) * (used * misfit)
    rows = film.rows.reshape(len(used), -1)
    images = ((shares * slopes).astype(rows.dtype) @ rows).real.reshape(-1, *film.canvas.shape)
    images = gaussian_filter(images - images.mean(axis=(1, 2), keepdims=True), 1.0)
    images = (images - images.mean(axis=0)).reshape(len(images), -1)
    leading = np.linalg.eigh(images @ images.T)[1][:, -1]
    for values in (total.values, np.interp(fine.knots, film.level.knots, leading)):
        yield Course(fine.knots, values - np.interp(times, fine.knots, values).mean(), CHANGE_BEND)


def evidence_for(course: Course, film: Film) -> float:
    """By how many standard deviations some patch of the canvas changes as the course does."""
    times, (misfit, slopes) = film.footage.times, film.compared
    pulls = film.problem(nuisance=film.nuisance()).relevant(misfit) * course(times)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (32, len(times)))
    factors = (np.vstack([pulls, signs * pulls]) * slopes).astype(film.rows.dtype)
    rows = film.rows.reshape(len(times), -1)
    images = (factors @ (rows - rows.mean(axis=0))).real.reshape(-1, *film.canvas.shape)
    blurred = np.array([gaussian_filter(images, blur, axes=(1, 2)) for blur in _BLURS_PX])
    chance = gaussian_filter(np.mean(blurred[:, 1:] ** 2, axis=1), 2, axes=(1, 2))
    return float(np.max(abs(blurred[:, 0]) / np.sqrt(chance + 1e-30)))


def with_changes_fitted(film: Film, wide: bool = False) -> Film:
    """With the simplest changes that explain the misfit: small in area, and with few edges.

    Unlike `solve_tv`, this penalises by the noise alone, as a change is faint beside the scene.
    A `wide` change hardly pays for its area, and the level then may not stand in for it.
    """
    footage, weights = film.footage, film.weights(film.footage.times)[1:]
    sizes = np.sqrt(np.mean(weights**2, axis=1, keepdims=True)) + 1e-9
    misfit, slopes = film.compared
    rows = np.ascontiguousarray((film.rows * slopes[:, None, None]).real)
    operator = LayerOperator(rows, weights / sizes, np.zeros(len(footage), np.float32))
    maps = ahead = (film.maps[1:] * sizes[..., None]).astype(np.float32)
    problem = replace(
        film.problem(),
        operator=operator,
        readings=misfit + operator.forward(maps[None])[0],
        linear=True,
        nuisance=None if wide else film.level.shares(footage.times) * film.responses[0],
    )
    spectrum = Spectrum.of(problem, problem.flat_fields(1.0), _REAL, steep=wide and len(maps) > 1)
    factors, step = np.minimum(1, spectrum.rest_mean / spectrum.values), 0.8 / spectrum.rest_edge
    duals, last = [new_dual(each[None]) for each in maps], None
    for done in range(_STEPS):
        checkpoint()
        jacobian = Jacobian(problem, problem.fields(ahead[None]), _REAL)
        weighted = spectrum.scaled(jacobian.misfit, factors)
        if last is not None:  # Changes may be alike, so check the curvature along the last move.
            moved, bend = ahead - last[0], np.vdot(jacobian.misfit - last[1], weighted - last[2])
            step = min(step, (float(np.vdot(moved, moved)) + 1e-9) / (float(bend) + 1e-20))
        last = ahead, jacobian.misfit, weighted
        noise = (
            step * np.linalg.norm(weighted) * np.sqrt(spectrum.rest_mean / problem.pixels) + 1e-12
        )
        noisy = ahead + step * jacobian.pull(weighted).reshape(maps.shape)
        smooth = np.concatenate(
            [
                denoise(each[None], dual, _EDGES * noise, -np.inf, np.inf)
                for each, dual in zip(noisy, duals, strict=True)
            ]
        )
        near = gaussian_filter(abs(maps), 0.7, axes=(1, 2))
        faint = _FAINT * near.max(axis=(1, 2), keepdims=True) + 1e-12
        cut = (
            (_WIDE_AREA if wide else _AREA)
            * noise
            * (faint / (faint + near) if done > _STEPS / 4 else 0.3)
        )
        previous, maps = maps, (smooth - smooth.clip(-cut, cut)).astype(np.float32)
        ahead = maps + _MOMENTUM * (maps - previous)
    near = gaussian_filter(abs(maps), 0.7, axes=(1, 2))
    maps = maps * (near > _NOTHING * near.max(axis=(1, 2), keepdims=True))
    layers = np.concatenate([film.maps[:1], maps / sizes[..., None]], dtype=np.float32)
    return replace(film, layers=layers)
